package eval

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/run"
	"github.com/steelyard-eval/steelyard/internal/sandbox/cache"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/sandbox/temporal"
	"github.com/steelyard-eval/steelyard/internal/solver/react"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// dockerHandling is the one benchmark parameter that the harness reads: Inspect's
// users choose a container with it.
const dockerHandling = "docker_handling"

func (a *attempt) backendConfig(p *plan) open.Config {
	c, s := a.config, a.config.Sandbox
	config := open.Config{
		Kind: s.Kind, Python: s.Python, Image: s.Image, BaseImage: s.BaseImage, RecipeDir: s.RecipeDir,
		BuildImage: p.record.Scoring().Params[dockerHandling] == "build_locally",
		Workers:    s.Workers, Seed: p.record.Seed, CacheDir: c.CacheDir, Getenv: c.Getenv, Notify: a.notify,
		Limits: local.Limits{MemoryBytes: s.MemoryBytes, Processes: s.Processes, DiskBytes: s.DiskBytes, OutputBytes: s.OutputBytes},
	}
	if c.Mode != Rescore {
		config.BuildImage = p.record.Params[dockerHandling] == "build_locally"
	}
	if config.Environment = react.Environment(); p.scoring.Environment != nil {
		config.Environment = *p.scoring.Environment
	}
	if earlier := p.record.Scoring().Sandbox; earlier != nil {
		config.HeldImage = earlier.Image
	}
	return config
}

func (a *attempt) checkSandboxSettings() error {
	s := a.config.Sandbox
	if s.Temporal == "" && (s.TemporalNamespace != "" || s.TemporalTaskQueue != "") {
		return steelyard.Invalidf("--temporal-namespace and --temporal-task-queue need --temporal HOST:PORT")
	}
	for _, p := range a.plans {
		config := a.backendConfig(p)
		local := config.Python != "" || config.Image != "" || config.BaseImage != "" || config.RecipeDir != "" || config.BuildImage || config.Workers > 0
		if s.Temporal != "" && local {
			return steelyard.Invalidf("with --temporal, each worker has its own interpreter, image and number of slots; give those flags to steelyard worker")
		}
		if err := config.Check(); err != nil {
			return err
		}
	}
	runsCode := slices.ContainsFunc(a.plans, func(p *plan) bool { return p.scoring.Environment != nil })
	if s != (Sandbox{Kind: s.Kind, Confirmed: s.Confirmed}) && !runsCode && a.solver.Solver == nil {
		a.infof("the sandbox settings have no effect, because this run executes no code")
	}
	return nil
}

func (a *attempt) startSandbox(ctx context.Context, config open.Config) (local.Runner, error) {
	s := a.config.Sandbox
	if err := a.checkPrograms(); err != nil {
		return nil, err
	}
	if s.Temporal == "" {
		return open.Open(ctx, config)
	}
	return temporal.Open(ctx, temporal.Config{
		Address: s.Temporal, Namespace: s.TemporalNamespace, TaskQueue: s.TemporalTaskQueue,
		Environment: config.Environment, Isolation: s.Kind, Limits: config.Limits, Seed: config.Seed,
		RunID: a.updateMeta(func(*store.Meta) {}).ID, Getenv: config.Getenv, Notify: config.Notify,
	})
}

// openSandbox opens the sandbox that a task's scorer needs, and records it.
func (a *attempt) openSandbox(ctx context.Context, p *plan) error {
	config := a.backendConfig(p)
	if p.scoring.Environment == nil || a.config.NoScore || p.settled {
		p.tools = &lazySandbox{open: func() (local.Runner, error) { return a.startSandbox(ctx, config) }}
		return nil
	}
	opened, err := a.startSandbox(ctx, config)
	if err != nil {
		return err
	}
	p.sandbox = opened
	info, scoring, timeout := opened.Info(), p.record.Scoring(), a.config.Sandbox.Timeout
	if timeout > 0 {
		scoring.Overrides = appendNew(scoring.Overrides, "exec-timeout="+timeout.String())
	}
	if earlier := scoring.Sandbox; earlier != nil && (earlier.Fingerprint != info.Fingerprint || earlier.Timeout != timeout) {
		steelyard.Notify(a.notify).Warnf("%s: the sandbox (now %s, %s), its version, its packages or its limits changed during the run (before: %s, %s); steelyard score judges every reply in one",
			p.record.Benchmark, info.Isolation, info.Environment, earlier.Isolation, earlier.Environment)
	}
	scoring.Sandbox = &store.Sandbox{
		Isolation: info.Isolation, Environment: info.Environment, Image: info.Image, Workers: info.Workers, Fingerprint: info.Fingerprint,
		Timeout: timeout,
	}
	return nil
}

func (a *attempt) judge(p *plan) *run.Judge {
	if a.config.NoScore || p.settled {
		return nil
	}
	judge := &run.Judge{Scorer: p.scoring.Scorer, Maintenance: p.benchmark.Maintenance, Backlog: func() int { return 4 * runtime.GOMAXPROCS(0) }}
	if p.sandbox == nil {
		return judge
	}
	judge.Backlog = p.sandbox.Backlog
	judge.Sandbox = &run.Executor{Sandbox: p.sandbox, Seed: p.record.Seed, Timeout: a.config.Sandbox.Timeout}
	// A check of the installation must look at it every time.
	if !p.benchmark.Maintenance {
		judge.Reference, judge.NoCache = p.scoring.Reference, a.config.NoCache
		judge.Sandbox.Cache = cache.New(a.config.CacheDir, p.sandbox.Info().Fingerprint)
	}
	return judge
}

// solverSandbox leaves each program its own time limit: the user's is for answers.
func (a *attempt) solverSandbox(p *plan) *run.Executor {
	if p.sandbox != nil {
		return &run.Executor{Sandbox: p.sandbox, Seed: p.record.Seed}
	}
	return &run.Executor{Sandbox: p.tools, Seed: p.record.Seed}
}

func (p *plan) sandboxStatus() string {
	if p.sandbox == nil {
		return ""
	}
	return p.sandbox.Status()
}

// lazySandbox opens when a solver first runs a program, which many never do.
type lazySandbox struct {
	open   func() (local.Runner, error)
	once   sync.Once
	runner local.Runner
	err    error
}

func (l *lazySandbox) Run(ctx context.Context, program steelyard.Program) (steelyard.Execution, error) {
	l.once.Do(func() {
		var opened local.Runner
		if opened, l.err = l.open(); l.err == nil {
			l.runner = opened
		}
	})
	if l.err != nil {
		return steelyard.Execution{}, steelyard.Fatalf("open a sandbox for the solver's programs: %w", l.err)
	}
	return l.runner.Run(ctx, program)
}

func (l *lazySandbox) close() error {
	if l.runner == nil {
		return nil
	}
	return l.runner.Close()
}
