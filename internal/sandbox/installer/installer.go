// Package installer runs the slow external commands that make an environment or
// an image: one process at a time, with progress, and with the log kept on failure.
package installer

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/term"
)

const progressInterval = 10 * time.Second

// Step is one command.
type Step struct {
	// Title starts each progress line, as in "Building the image".
	Title string
	// Command is the program and its arguments. Variables are added to the process's own.
	Command   []string
	Variables []string
	// Stage says how far the step is; the default is the last line of its log.
	Stage func() string
	// Log, if set, gets the lines that a successful command printed.
	Log    *[]string
	Notify steelyard.Notify
}

// Run runs the step to its end. Its error quotes the end of the log.
func (s Step) Run(ctx context.Context) error {
	log, err := os.CreateTemp("", "steelyard-build-*.log")
	if err != nil {
		return err
	}
	if s.Stage == nil {
		s.Stage = func() string { return term.Line(strings.Join(last(lines(log.Name()), 1), ""), 60) }
	}
	cmd := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), s.Variables...), log, log
	// An interrupted engine removes its half-made containers; a killed one cannot.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 3 * time.Second

	err = s.watch(cmd)
	log.Close()
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w\n%s\nThe whole log is in %s", filepath.Base(cmd.Path), err, excerpt(log.Name()), log.Name())
	}
	if s.Log != nil {
		*s.Log = lines(log.Name())
	}
	os.Remove(log.Name())
	return context.Cause(ctx)
}

func (s Step) watch(cmd *exec.Cmd) error {
	done := make(chan error)
	go func() {
		// The signal for a parent's death follows the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		dieWithParent(cmd)
		done <- cmd.Run()
	}()
	start, ticker := time.Now(), time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			s.Notify.Infof("%s (%s): %s", s.Title, time.Since(start).Round(time.Second), s.Stage())
		}
	}
}

// excerpt quotes the end of a log. The output of a failed compiler can push the
// line that names the package out of that, so it comes first.
func excerpt(path string) string {
	all := lines(path)
	end := last(all, 12)
	before := all[:len(all)-len(end)]
	if i := slices.IndexFunc(before, regexp.MustCompile(`(?i)^\W*(error: )?failed to `).MatchString); i >= 0 {
		end = slices.Concat(before[i:min(i+3, len(before))], []string{"..."}, end)
	}
	return term.Block("  " + strings.Join(end, "\n  "))
}

func lines(path string) []string {
	raw, _ := os.ReadFile(path)
	all := strings.FieldsFunc(string(raw), func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.DeleteFunc(all, func(line string) bool { return strings.TrimSpace(line) == "" })
}

func last(lines []string, count int) []string { return lines[max(0, len(lines)-count):] }

// Lock takes the lock file at path, and says so if it must wait for another
// process to build what. The system releases a dead holder's lock.
func Lock(ctx context.Context, path, what string, notify steelyard.Notify) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	held, err := lock.TryLock()
	if err == nil && !held {
		notify.Infof("Waiting for another process to build %s", what)
		_, err = lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	return lock, err
}
