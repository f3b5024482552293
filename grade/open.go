package grade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/internal/run"
	"github.com/steelyard-eval/steelyard/internal/sandbox/cache"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/settings"
	"github.com/steelyard-eval/steelyard/internal/userenv"
)

const (
	defaultQueue = 4096
	// recentBytes is the memory in which a benchmark keeps verdicts, for the
	// answers that a model repeats.
	recentBytes = 8 << 20
)

// Config describes a [Grader]. It needs Tasks, Environment or both. The fields that
// [eval.Config] also has mean the same, and have the same defaults.
type Config struct {
	// Tasks are judged sealed where their benchmarks can be, unless their Params say otherwise.
	Tasks []eval.Task
	// SealedOnly leaves out the coding problems that cannot be sealed.
	SealedOnly bool
	// Environment, if set, is where [Grader.Run] runs programs.
	Environment *steelyard.Environment
	// Queue is how many responses and programs may be waiting or running (default 4096).
	Queue int

	// Sandbox is on this machine, so its Temporal fields must be empty.
	Sandbox eval.Sandbox
	// Judges are asked anew for each response, and their cost is not counted.
	Judges   map[string]eval.Judge
	Seed     *int64
	Hub      string
	NoCache  bool
	CacheDir string
	Getenv   func(string) string
	Notify   steelyard.Notify
}

// Grader grades responses to the problems of its benchmarks. Its methods may be
// called from any goroutine.
type Grader struct {
	benchmarks []*benchmark
	sandboxes  []*sandbox
	// judges is by role.
	judges    map[string]*judge
	queue     queue
	timeout   time.Duration
	closeOnce func() error
}

// Open reads the benchmarks' problems, and returns once their sandboxes are warm.
// The Grader outlives ctx, until it is closed.
func Open(ctx context.Context, config Config) (*Grader, error) {
	config, err := config.resolve()
	if err != nil {
		return nil, err
	}
	g := &Grader{queue: queue{most: config.Queue}, timeout: config.Sandbox.Timeout}
	g.closeOnce = sync.OnceValue(g.close)
	if err := g.open(ctx, config); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (c Config) resolve() (_ Config, err error) {
	switch {
	case len(c.Tasks) == 0 && c.Environment == nil:
		return c, steelyard.Invalidf("a grader needs a benchmark or an environment")
	case c.Queue < 0:
		return c, steelyard.Invalidf("grade.Config.Queue must be at least 1")
	case cmp.Or(c.Sandbox.Temporal, c.Sandbox.TemporalNamespace, c.Sandbox.TemporalTaskQueue) != "":
		return c, steelyard.Invalidf("a grader runs answers on its own machine, so leave out eval.Sandbox.Temporal; for more machines, start more graders")
	}
	if c.Getenv == nil {
		if c.Getenv, err = userenv.Load(); err != nil {
			return c, err
		}
	}
	if c.CacheDir == "" {
		c.CacheDir, err = userenv.CacheDir(c.Getenv)
	}
	c.Seed, c.Queue = cmp.Or(c.Seed, new(int64(settings.DefaultSeed))), cmp.Or(c.Queue, defaultQueue)
	return c, err
}

// open reads all the data first, since that refuses bad input sooner than a sandbox starts.
func (g *Grader) open(ctx context.Context, config Config) error {
	for _, target := range config.Tasks {
		b := &benchmark{name: target.Benchmark.Name}
		if slices.Contains(g.Benchmarks(), b.name) {
			return steelyard.Invalidf("%s is named twice; keep one", b.name)
		}
		g.benchmarks = append(g.benchmarks, b)
		if err := b.load(ctx, config, target); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	if err := g.openJudges(config); err != nil {
		return err
	}
	if config.Environment != nil {
		if _, err := g.openSandbox(ctx, config, *config.Environment, ""); err != nil {
			return err
		}
	}
	for _, b := range g.benchmarks {
		b.scoring = &run.Scoring{Scorer: b.task.Scorer, Reference: b.task.Reference, Blocked: b.task.Blocked, NoCache: config.NoCache}
		if len(b.judges) > 0 { // a model's verdict on the reference says nothing of the environment
			b.scoring.Reference = nil
		}
		if b.task.Environment == nil {
			continue
		}
		box, err := g.openSandbox(ctx, config, *b.task.Environment, b.buildsImage)
		if err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
		b.scoring.Sandbox = &run.Executor{
			Sandbox: box, Seed: *config.Seed, Timeout: config.Sandbox.Timeout,
			Cache: cache.New(config.CacheDir, box.Info().Fingerprint), Recent: cache.NewRecent(recentBytes),
		}
	}
	return nil
}

func (g *Grader) openSandbox(ctx context.Context, config Config, environment steelyard.Environment, buildImage string) (*sandbox, error) {
	runner, err := open.Open(ctx, open.Config{
		Sandbox: settings.Sandbox(config.Sandbox), Environment: environment, BuildImage: buildImage, KeepWarm: true,
		Seed: *config.Seed, CacheDir: config.CacheDir, Getenv: config.Getenv, Notify: config.Notify,
	})
	if err != nil {
		return nil, err
	}
	box := &sandbox{Runner: runner, environment: environment}
	g.sandboxes = append(g.sandboxes, box)
	var warming errgroup.Group
	for name := range environment.Warmups {
		warming.Go(func() error { return box.warm(ctx, name) })
	}
	return box, warming.Wait()
}

// Close ends the sandboxes. What is still being graded becomes an error.
func (g *Grader) Close() error { return g.closeOnce() }

func (g *Grader) close() error {
	var errs []error
	for _, box := range g.sandboxes {
		errs = append(errs, box.Close())
	}
	for _, j := range g.judges {
		errs = append(errs, j.close())
	}
	for _, b := range g.benchmarks {
		if b.data.Close != nil {
			errs = append(errs, b.data.Close())
		}
	}
	return errors.Join(errs...)
}

// sandbox is an open environment that remembers whether its last program could start.
type sandbox struct {
	local.Runner
	environment steelyard.Environment
	failed      atomic.Bool
}

func (s *sandbox) Run(ctx context.Context, program steelyard.Program) (steelyard.Execution, error) {
	execution, err := s.Runner.Run(ctx, program)
	if err == nil || errors.Is(err, steelyard.ErrFatal) {
		s.failed.Store(err != nil)
	}
	return execution, err
}

// warm starts a warm interpreter, by running an empty program from it.
func (s *sandbox) warm(ctx context.Context, warmup string) error {
	_, err := s.Run(ctx, steelyard.Program{Warmup: warmup, Steps: []steelyard.Step{{Name: "empty"}}})
	return err
}
