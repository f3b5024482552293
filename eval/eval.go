// Package eval runs benchmarks. [Run] is the one way in, for the command line
// and for other programs.
package eval

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/run"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// Run carries out a run and returns its scores.
//
// Samples that could not be judged make the result incomplete, and are no error.
// An error that matches [steelyard.ErrInvalid] is a fault in the Config or its
// files. After any error, a Result whose Dir is set names a run that is intact
// and can be resumed. Cancelling ctx stops the run cleanly.
func Run(ctx context.Context, config Config) (Result, error) {
	config, err := config.withDefaults()
	if err != nil {
		return Result{}, err
	}
	if err := config.check(); err != nil {
		return Result{}, err
	}
	a := &attempt{config: config, began: time.Now()}
	err = a.prepare(ctx)
	if err == nil && config.DryRun != nil {
		err = a.describe(ctx)
	} else if err == nil {
		err = a.begin(ctx)
	}
	if !a.begun {
		return Result{}, errors.Join(err, a.abort())
	}

	if err == nil {
		err = a.work(ctx)
	}
	dir := a.store.Dir()
	if closing := a.finish(ctx, err); err == nil {
		err = closing
	}
	if err != nil {
		return Result{Dir: dir}, err
	}
	return summarize(ctx, dir)
}

// attempt is one process's work on a run.
type attempt struct {
	config Config
	began  time.Time
	plans  []*plan
	solver solver
	// model is nil when no row needs it.
	model *model

	store *store.Writer
	// earlier is nil unless the run existed before this attempt.
	earlier *earlierRun
	// begun is set once the run's record describes this attempt.
	begun bool

	mu   sync.Mutex
	meta store.Meta
	// closing is set once the record may no longer be written.
	closing bool
}

// prepare does all that can refuse the user's input, and writes nothing.
func (a *attempt) prepare(ctx context.Context) error {
	var err error
	if a.solver, err = newSolver(a.config.Solver); err != nil {
		return err
	}
	if err := a.openEarlier(ctx); err != nil {
		return err
	}
	a.chooseShuffleSeed()
	for i, task := range a.config.Tasks {
		plan, err := a.newPlan(ctx, i+1, task)
		if err != nil {
			return fmt.Errorf("%s: %w", task.Benchmark.Name, err)
		}
		a.plans = append(a.plans, plan)
	}
	if err := a.checkSandboxSettings(); err != nil {
		return err
	}
	if err := a.openModel(); err != nil {
		return err
	}
	if err := a.checkSameRun(); err != nil {
		return err
	}
	for _, plan := range a.plans {
		if err := plan.load(ctx); err != nil {
			return fmt.Errorf("%s: %w", plan.record.Benchmark, a.withMovedData(plan, err))
		}
	}
	return a.pairReplies(ctx)
}

// begin stores the selected samples and opens the sandboxes, so that whatever is
// missing is named before any model call.
func (a *attempt) begin(ctx context.Context) error {
	if err := a.createRun(ctx); err != nil {
		return err
	}
	for _, plan := range a.plans {
		if err := plan.ingest(ctx, a.store); err != nil {
			return fmt.Errorf("%s: %w", plan.record.Benchmark, err)
		}
		if err := a.openSandbox(ctx, plan); err != nil {
			return err
		}
	}
	for _, plan := range a.plans {
		if plan.keys != nil {
			a.store.PutSelection(plan.record.ID, plan.keys)
		}
		a.store.PutTask(plan.record)
	}
	a.recordAttempt()
	if err := a.store.Flush(); err != nil {
		return err
	}
	a.mu.Lock()
	a.begun = true
	a.mu.Unlock()
	a.rememberChoices()
	return a.keepDefinitions()
}

func (a *attempt) work(ctx context.Context) error {
	budget, err := a.budget(ctx)
	if err != nil {
		return err
	}
	var silent []error
	for _, plan := range a.plans {
		job := run.Job{
			Store: a.store, Record: plan.record, FailOnError: a.config.FailOnError,
			Answerer: a.answerer(plan, budget), Judge: a.judge(plan),
			Notify: a.notify, Progress: a.progress(plan),
		}
		if job.Tally, err = a.store.Count(ctx, plan.record); err != nil {
			return err
		}
		if a.earlier != nil && !a.earlier.blank && !plan.benchmark.Maintenance {
			a.infof("%s: reused %d stored replies of %d", plan.record.Benchmark, job.Tally.Answered, job.Tally.Total)
		}
		err := run.Run(ctx, job)
		if job.Judge != nil && job.Judge.Sandbox != nil && job.Judge.Sandbox.Reused() > 0 {
			a.infof("%s: reused %d cached verdicts (--no-cache runs every answer)", plan.record.Benchmark, job.Judge.Sandbox.Reused())
		}
		if err := errors.Join(err, plan.close()); err != nil {
			return err
		}
		silent = append(silent, a.checkSomeReply(ctx, plan))
	}
	return errors.Join(silent...)
}

// checkSomeReply fails a task in which a service said nothing at all: its 0% is no score of the model.
func (a *attempt) checkSomeReply(ctx context.Context, p *plan) error {
	const fewest = 5
	tally, err := a.store.Count(ctx, p.record)
	if err != nil || a.config.Model.builtIn() || tally.Blank < max(fewest, tally.Judged) {
		return err
	}
	return steelyard.Fatalf("%s: all %d replies were refused or empty, so the score says nothing of the model; "+
		"check the account, the model's name and the server's chat template, and start a new run", p.record.Benchmark, tally.Blank)
}

func (a *attempt) budget(ctx context.Context) (*run.Budget, error) {
	limits := a.config.Budget
	if limits.MaxCost == 0 && limits.MaxTokens == 0 {
		return nil, nil
	}
	spending, err := a.store.Spending(ctx)
	budget := &run.Budget{MaxCost: limits.MaxCost, MaxTokens: limits.MaxTokens, Spent: spending.Usage}
	if price := limits.price(); price != nil {
		budget.Price = *price
	}
	return budget, err
}

func (b Budget) price() *store.Price {
	if b.InputPrice == nil {
		return nil
	}
	return &store.Price{Input: *b.InputPrice, Output: *b.OutputPrice}
}

func (a *attempt) answerer(p *plan, budget *run.Budget) *run.Answerer {
	switch {
	case !p.asks:
		return nil
	case p.benchmark.Maintenance:
		return &run.Answerer{
			Model: func(steelyard.Sample) steelyard.Model { return recorded{} },
			Blind: true, Prompt: p.prompt, Connections: func() int { return localConcurrency },
		}
	}
	return &run.Answerer{
		Model: func(sample steelyard.Sample) steelyard.Model { return a.model.answering(p, sample) },
		Blind: a.model.client == nil && a.config.Model.Custom == nil,
		// A request that waits for a connection has passed the budget's check.
		Connections: func() int { return a.model.connections(budget == nil) },
		Prompt:      p.prompt, Images: p.images, Budget: budget,
		Solver: a.solver.Solver, Sandbox: a.solverSandbox(p),
	}
}

func (a *attempt) progress(p *plan) func(store.Tally, bool) {
	return func(tally store.Tally, finished bool) {
		if a.config.Progress == nil {
			return
		}
		done := tally.Judged
		if a.config.NoScore {
			done = tally.Answered
		}
		a.config.Progress(Progress{
			Dir: a.store.Dir(), Benchmark: p.record.Benchmark, Total: tally.Total, Done: done + tally.Errors,
			Errors: tally.Errors, Judged: tally.Judged, Correct: tally.Correct, Answered: tally.Answered,
			Detail: joinWords(a.model.status(), p.sandboxStatus()), Finished: finished,
		})
	}
}

// release closes all but the store.
func (a *attempt) release() error {
	var errs []error
	for _, plan := range a.plans {
		errs = append(errs, plan.close())
	}
	return errors.Join(append(errs, a.model.close())...)
}
