package eval

import (
	"context"
	"slices"
	"sync"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/run"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/sandbox/temporal"
	"github.com/steelyard-eval/steelyard/internal/settings"
	"github.com/steelyard-eval/steelyard/internal/solver/react"
	"github.com/steelyard-eval/steelyard/internal/store"
)

func (p *plan) sandboxConfig(t *task) open.Config {
	config := open.Config{
		Sandbox: settings.Sandbox(p.config.Sandbox), BuildImage: t.buildsImage, Seed: t.stored.Seed,
		CacheDir: p.config.CacheDir, Getenv: p.config.Getenv, Notify: p.record.notify,
	}
	if config.Environment = react.Environment(); t.scoring.Environment != nil {
		config.Environment = *t.scoring.Environment
	}
	if earlier := t.stored.Scoring().Sandbox; earlier != nil {
		config.HeldImage, config.HeldLock = earlier.Image, earlier.Lock
	}
	return config
}

func (p *plan) checkSandboxSettings() error {
	s := p.config.Sandbox
	if s.Temporal == "" && (s.TemporalNamespace != "" || s.TemporalTaskQueue != "") {
		return steelyard.Invalidf("eval.Sandbox.TemporalNamespace and eval.Sandbox.TemporalTaskQueue need eval.Sandbox.Temporal HOST:PORT")
	}
	for _, t := range p.tasks {
		config := p.sandboxConfig(t)
		onThisMachine := config.Python != "" || config.Image != "" || config.BaseImage != "" || config.RecipeDir != "" || config.BuildImage != "" || config.Workers > 0
		if s.Temporal != "" && onThisMachine {
			return steelyard.Invalidf("with eval.Sandbox.Temporal, each worker has its own interpreter, image and number of slots; give those flags to steelyard worker")
		}
		if err := config.Check(); err != nil {
			return err
		}
	}
	runsCode := slices.ContainsFunc(p.tasks, func(t *task) bool { return t.scoring.Environment != nil })
	if s != (Sandbox{Kind: s.Kind, Confirmed: s.Confirmed}) && !runsCode && p.solver.Solver == nil {
		p.config.Notify.Infof("the sandbox settings have no effect, because this run executes no code")
	}
	return nil
}

func (p *plan) startSandbox(ctx context.Context, config open.Config) (local.Runner, error) {
	if err := p.checkPrograms(); err != nil {
		return nil, err
	}
	start := func(config open.Config) (local.Runner, error) {
		if config.Temporal != "" {
			return temporal.Open(ctx, config, p.record.id())
		}
		return open.Open(ctx, config)
	}
	if p.config.sandboxes != nil {
		return p.config.sandboxes.borrow(config, start)
	}
	return start(config)
}

// openSandbox opens the sandbox that a task's scorer needs, and records it.
func (p *plan) openSandbox(ctx context.Context, t *task) error {
	config := p.sandboxConfig(t)
	if t.scoring.Environment == nil || p.config.NoScore || t.settled {
		t.tools = &lazySandbox{open: func() (local.Runner, error) { return p.startSandbox(ctx, config) }}
		return nil
	}
	opened, err := p.startSandbox(ctx, config)
	if err != nil {
		return err
	}
	t.sandbox = opened
	info, scoring, timeout := opened.Info(), t.stored.Scoring(), p.config.Sandbox.Timeout
	if timeout > 0 {
		scoring.Overrides = appendNew(scoring.Overrides, "exec-timeout="+timeout.String())
	}
	if earlier := scoring.Sandbox; earlier != nil && (earlier.Fingerprint != info.Fingerprint || earlier.Timeout != timeout) {
		steelyard.Notify(p.record.notify).Warnf("%s: the sandbox (now %s, %s), its version, its packages or its limits changed during the run (before: %s, %s); steelyard score runs every reply in one",
			t.stored.Benchmark, info.Isolation, info.Environment, earlier.Isolation, earlier.Environment)
	}
	scoring.Sandbox = &store.Sandbox{
		Isolation: info.Isolation, Environment: info.Environment, Image: info.Image, Workers: info.Workers, Fingerprint: info.Fingerprint,
		Timeout: timeout,
	}
	if t.benchmark.Path != "" || info.Lock != config.Environment.Lock {
		scoring.Sandbox.Lock = info.Lock
	}
	return nil
}

// solverSandbox leaves each program its own time limit: the user's is for answers.
func (t *task) solverSandbox() *run.Executor {
	if t.sandbox != nil {
		return &run.Executor{Sandbox: t.sandbox, Seed: t.stored.Seed}
	}
	return &run.Executor{Sandbox: t.tools, Seed: t.stored.Seed}
}

func (t *task) sandboxStatus() string {
	if t.sandbox == nil {
		return ""
	}
	return t.sandbox.Status()
}

// lazySandbox opens when a solver first runs a program, which many never do.
type lazySandbox struct {
	open   func() (local.Runner, error)
	once   sync.Once
	runner local.Runner
	err    error
}

func (l *lazySandbox) Run(ctx context.Context, program steelyard.Program) (steelyard.Execution, error) {
	l.once.Do(func() { l.runner, l.err = l.open() })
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
