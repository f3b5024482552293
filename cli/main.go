// Package cli is Steelyard's command line. A program that lists its benchmarks
// and calls [Main] gets every command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/termtext"
)

// Config is one invocation of the command line.
type Config struct {
	// Benchmarks are the ones that users can name. The first is the default.
	Benchmarks []steelyard.Benchmark
	// Args follow the program's name; nil means the process's own.
	Args []string
	// Stdout and Stderr default to the process's own.
	Stdout, Stderr io.Writer
}

// The exit statuses.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitGate        = 3
	exitInterrupted = 130
)

// errGate marks a score that did not meet the bar that the user set.
var errGate = errors.New("gate not met")

// Main runs one command and returns its exit status: 0 complete, 1 failed or
// incomplete, 2 bad usage or input, 3 a gate was not met, 130 interrupted.
// An interrupt or SIGTERM stops the command cleanly, and a second one at once.
func Main(ctx context.Context, config Config) int {
	if config.Args == nil {
		config.Args = os.Args[1:]
	}
	if config.Stdout == nil {
		config.Stdout = os.Stdout
	}
	if config.Stderr == nil {
		config.Stderr = os.Stderr
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	err := run(ctx, config)
	status := exitStatus(ctx, err)
	if status == exitInterrupted {
		fmt.Fprintln(config.Stderr, "steelyard: interrupted")
	} else if err != nil {
		fmt.Fprintln(config.Stderr, "steelyard: error:", termtext.Block(err.Error()))
	}
	return status
}

func run(ctx context.Context, config Config) error {
	app, err := newApp(config)
	if err != nil {
		return err
	}
	command, err := parse(app, config.Args)
	if err != nil || command == nil {
		return err
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(app)
}

func exitStatus(ctx context.Context, err error) int {
	switch {
	case err == nil:
		return exitOK
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.Is(err, errGate):
		return exitGate
	case errors.Is(err, steelyard.ErrInvalid):
		return exitUsage
	default:
		return exitFailed
	}
}
