package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/cmd/steelyard-speed/meter"
	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
	"github.com/steelyard-eval/steelyard/internal/store"
	"github.com/steelyard-eval/steelyard/internal/userenv"
)

// bench is one run of the command.
type bench struct {
	options
	table    table
	stderr   io.Writer
	scratch  string
	cacheDir string

	// What more than one row needs is made once.
	charts        *charts
	problems      *problems
	native        map[string]trial
	peerEnvs      map[peerenv.Peer]peerenv.Env
	evalscopeWarm bool
}

// trial is one tool's pass over some work. What was not measured is zero.
type trial struct {
	meter.Usage
	diskBytes int64
	// verdicts says of each sample whether it was correct.
	verdicts map[string]bool
	// programTime is the sum of the times that programs took, on workers at once.
	programTime time.Duration
	workers     int
}

func newBench(ctx context.Context, opts options, stdout, stderr io.Writer) (*bench, error) {
	b := &bench{options: opts, table: table{out: stdout}, stderr: stderr, native: map[string]trial{}, peerEnvs: map[peerenv.Peer]peerenv.Env{}}
	var err error
	if b.cacheDir, err = userenv.CacheDir(os.Getenv); err != nil {
		return nil, err
	}
	if b.scratch, err = os.MkdirTemp("", "steelyard-speed-"); err != nil {
		return nil, err
	}
	if b.Steelyard == "" {
		b.logf("building steelyard")
		b.Steelyard = filepath.Join(b.scratch, "steelyard")
		build := command(ctx, "go", "build", "-ldflags=-s -w", "-o", b.Steelyard, "github.com/steelyard-eval/steelyard/cmd/steelyard")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if _, err := output(build); err != nil {
			os.RemoveAll(b.scratch)
			return nil, err
		}
	}
	return b, nil
}

func (b *bench) logf(format string, args ...any) {
	fmt.Fprintf(b.stderr, time.Now().Format(time.TimeOnly)+" "+format+"\n", args...)
}

// command is stopped gently when ctx ends, so that it can stop what it started.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 15 * time.Second
	return cmd
}

// output runs a command that is not measured.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	return strings.TrimSpace(string(stdout)), explain(cmd, err, stderr.String())
}

func explain(cmd *exec.Cmd, err error, said string) error {
	const kept = 2000
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, said[max(0, len(said)-kept):])
}

// measure runs a command in a new folder, which it passes to read before it
// removes it. The disk figure is what the command left in "out" there. A nil
// meter means a new one.
func (b *bench) measure(m *meter.Meter, cmd *exec.Cmd, read func(dir string, t *trial) error) (t trial, err error) {
	if cmd.Dir == "" {
		if cmd.Dir, err = os.MkdirTemp(b.scratch, ""); err != nil {
			return t, err
		}
	}
	defer os.RemoveAll(cmd.Dir)
	// A file costs this process nothing while the command runs.
	log, err := os.Create(filepath.Join(cmd.Dir, "log"))
	if err != nil {
		return t, err
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if m == nil {
		if m, err = meter.New(); err != nil {
			return t, err
		}
		defer m.Close()
	}
	if t.Usage, err = m.Measure(cmd); err != nil {
		said, _ := os.ReadFile(log.Name()) // the exit status is still worth having
		return t, explain(cmd, err, string(said))
	}
	t.diskBytes = sizeOf(filepath.Join(cmd.Dir, "out"))
	return t, read(cmd.Dir, &t)
}

func sizeOf(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err // a baseline may write nothing
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total
}

// median repeats a short trial, whose time one hiccup would spoil.
func median(try func() (trial, error)) (trial, error) {
	const short, repeats = 5 * time.Second, 3
	var trials []trial
	for len(trials) == 0 || len(trials) < repeats && trials[0].Wall < short {
		t, err := try()
		if err != nil {
			return t, err
		}
		trials = append(trials, t)
	}
	slices.SortFunc(trials, func(a, b trial) int { return cmp.Compare(a.Wall, b.Wall) })
	return trials[len(trials)/2], nil
}

// steelyardEval measures steelyard eval.
func (b *bench) steelyardEval(ctx context.Context, m *meter.Meter, args ...string) (trial, error) {
	cmd := command(ctx, b.Steelyard, slices.Concat([]string{"eval", "--out", "out"}, args)...)
	return b.measure(m, cmd, func(dir string, t *trial) error { return readRun(ctx, filepath.Join(dir, "out"), t) })
}

// readRun reads the first epoch's verdicts. A ChartQA sample is named as
// evalscope names it, by its place in its subset.
func readRun(ctx context.Context, dir string, t *trial) error {
	run, err := store.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer run.Close()
	tasks, err := run.Tasks(ctx)
	if err != nil {
		return err
	}
	task := tasks[0]
	if sandbox := task.Scoring().Sandbox; sandbox != nil {
		t.workers = sandbox.Workers
	}
	t.verdicts = map[string]bool{}
	places := map[string]int{}
	for row, err := range run.Rows(ctx, store.Query{Task: task}) {
		if err != nil {
			return err
		}
		if t.programTime += row.Verdict.ExecTime; row.Key.Epoch > 1 {
			continue
		}
		name := row.ID
		if task.Benchmark == "chartqa" {
			name = placeName(row.Subset, places[row.Subset])
			places[row.Subset]++
		}
		t.verdicts[name] = row.Verdict.Outcome == steelyard.Correct
	}
	return nil
}

func placeName(subset string, index int) string { return fmt.Sprintf("%s/%d", subset, index) }
