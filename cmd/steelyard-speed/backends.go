package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"

	"github.com/steelyard-eval/steelyard/cmd/steelyard-speed/meter"
	"github.com/steelyard-eval/steelyard/internal/sandbox/temporal/devserver"
)

// againstNative compares another back end with a plain run of the first answer
// set. A machine without the program that it needs skips the row, unless the
// user asked for it.
func (b *bench) againstNative(ctx context.Context, program, how string, factor float64, run func(*problems, string) (trial, error)) error {
	if _, err := exec.LookPath(program); err != nil {
		if len(b.Rows) > 0 {
			return err
		}
		b.table.note("The %s row was skipped: %s is not on PATH.", program, program)
		return nil
	}
	p, err := b.loadProblems()
	if err != nil {
		return err
	}
	set := p.answerSets[0]
	native, err := b.nativeRun(ctx, p, set)
	if err != nil {
		return err
	}
	other, err := run(p, set)
	if err != nil {
		return err
	}
	return b.table.print(comparison{
		work: answersOf(set, other) + ", " + how, against: "a plain native run", ours: other, theirs: native,
		targets: []target{within("wall", factor, other.Wall, native.Wall)},
	})
}

func (b *bench) podmanRow(ctx context.Context) error {
	return b.againstNative(ctx, "podman", "in Podman", 1.5, func(p *problems, set string) (trial, error) {
		flags := cpuFlags("podman")
		if b.BaseImage != "" {
			flags = append(flags, "--sandbox-base-image", b.BaseImage)
		}
		return b.warmEval(ctx, set+" in Podman", b.replayArgs(p, set, flags...)...)
	})
}

func (b *bench) temporalRow(ctx context.Context) error {
	return b.againstNative(ctx, "temporal", "on one local Temporal worker", 1.2, func(p *problems, set string) (trial, error) {
		server, err := devserver.Start(ctx, "temporal")
		if err != nil {
			return trial{}, err
		}
		defer server.Kill()
		b.table.note("The Temporal row counts the coordinator and a newly started worker. The server ran on the same CPUs, and is not counted.")
		args := b.replayArgs(p, set, "--temporal", server.Address)
		b.logf("DS-1000: %s on a worker, to warm up", set)
		if _, err := b.onNewWorker(ctx, server.Address, args); err != nil {
			return trial{}, err
		}
		b.logf("DS-1000: %s on a worker", set)
		return b.onNewWorker(ctx, server.Address, append(args, "--no-cache"))
	})
}

// onNewWorker starts a worker for one run, so that it has its imports still to
// do, as a plain run has.
func (b *bench) onNewWorker(ctx context.Context, address string, args []string) (trial, error) {
	m, err := meter.New()
	if err != nil {
		return trial{}, err
	}
	defer m.Close()
	worker := command(ctx, b.Steelyard, append([]string{"worker", "ds1000", "--temporal", address}, cpuFlags("native")...)...)
	said, err := worker.StderrPipe()
	if err == nil {
		err = m.Start(worker)
	}
	if err != nil {
		return trial{}, err
	}
	defer func() {
		_ = worker.Process.Signal(syscall.SIGTERM) // it may have ended already
		_ = worker.Wait()
	}()
	if err := awaitLine(said, "is ready"); err != nil {
		return trial{}, fmt.Errorf("start a worker: %w", err)
	}
	// A run would wait for ever for a worker that has died.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, said)
		cancel()
	}()
	return b.steelyardEval(ctx, m, args...)
}

func awaitLine(r io.Reader, text string) error {
	last := "it said nothing"
	for lines := bufio.NewScanner(r); lines.Scan(); {
		if last = lines.Text(); strings.Contains(last, text) {
			return nil
		}
	}
	return errors.New(last)
}
