// Package run selects a task's samples and takes them through two stages that
// overlap: asking the model, and scoring its replies. Both work from the store, so
// a new run and a resumed one are the same thing: settle the unsettled rows.
package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// fatalGrace is how long replies in flight, which are paid for, may still
// arrive after a fault that ends the run.
const fatalGrace = 2 * time.Second

// Job is one task of a run, with the means to finish it.
type Job struct {
	Store *store.Writer
	Task  store.Task
	// Asking is nil to score stored replies only, and Scoring nil to collect
	// replies only.
	Asking  *Asking
	Scoring *Scoring
	// EarlyStop, if set, may end the asking before every row has had its turn.
	EarlyStop *EarlyStop
	// Tally is the state of the task's rows when the job starts.
	Tally store.Tally
	// FailOnError stops the job at that many errors, or, below 1, that fraction
	// of its rows. At 0 it never stops.
	FailOnError float64
	Notify      steelyard.Notify
	// Spell, if set, rewrites the names of settings in an explanation before it is stored.
	Spell func(string) string
	// Progress is called several times a second, and once more at the end.
	Progress func(tally store.Tally, finished bool)
}

type pipeline struct {
	Job
	monitor *monitor
	queue   *rowQueue
	// mayAsk ends when no more model calls may start, and its cause says why.
	mayAsk     context.Context
	stopAsking context.CancelCauseFunc
	// abandon gives up the work in hand too.
	abandon context.CancelCauseFunc
}

// Settle works until every row is settled or has failed once, or until the run must
// stop. A failed row is an outcome, not an error.
func Settle(ctx context.Context, job Job) error {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	mayAsk, stopAsking := context.WithCancelCause(ctx)
	defer stopAsking(nil)
	p := &pipeline{
		Job: job, monitor: newMonitor(job), queue: newRowQueue(job.Store.Run, job.Task),
		mayAsk: mayAsk, stopAsking: stopAsking, abandon: abandon,
	}

	if job.EarlyStop != nil {
		if settled, err := job.EarlyStop.begin(ctx, job.Store.Run, job.Task); err != nil {
			return err
		} else if settled {
			stopAsking(errSettled)
		}
	}

	stopWatching := p.watch()
	var stages sync.WaitGroup
	stages.Go(func() {
		defer p.queue.close()
		p.askAll(ctx)
	})
	if p.Scoring != nil {
		stages.Go(func() { p.scoreAll(ctx) })
	}
	stages.Wait()
	stopWatching()

	if err := p.Store.Flush(); err != nil {
		return err
	}
	if errors.Is(context.Cause(mayAsk), errSettled) {
		return context.Cause(ctx)
	}
	return context.Cause(mayAsk)
}

// watch reports progress, and ends the job if the store has failed.
func (p *pipeline) watch() (stop func()) {
	ticker := time.NewTicker(200 * time.Millisecond)
	quit := make(chan struct{})
	var watcher sync.WaitGroup
	p.Progress(p.Tally, false)
	watcher.Go(func() {
		for {
			select {
			case <-quit:
				return
			case <-ticker.C:
				if err := p.Store.Err(); err != nil {
					p.abandon(err)
				}
				p.Progress(p.monitor.snapshot(), false)
			}
		}
	})
	return func() {
		ticker.Stop()
		close(quit)
		watcher.Wait()
		p.Progress(p.monitor.snapshot(), true)
	}
}

// halt ends the job because of a fault that is not one sample's.
func (p *pipeline) halt(err error) {
	p.stopAsking(err)
	time.AfterFunc(fatalGrace, func() { p.abandon(err) })
}

// fail deals with an error from one row's work.
func (p *pipeline) fail(ctx context.Context, row store.Row, cause string, err error) {
	var spent *budgetError
	switch {
	case ctx.Err() != nil, errors.Is(err, context.Cause(p.mayAsk)): // the row stays as it was
	case errors.As(err, &spent):
		p.stopAsking(err)
	case errors.Is(err, steelyard.ErrFatal):
		p.halt(err)
	default:
		p.settle(row, store.Verdict{Score: steelyard.Score{Outcome: steelyard.Error, Cause: cause, Explanation: err.Error()}})
	}
}

func (p *pipeline) settle(row store.Row, verdict store.Verdict) {
	if row.Response != nil {
		verdict = verdict.Within(row.Response.Text)
	}
	if p.Spell != nil {
		verdict.Explanation = p.Spell(verdict.Explanation)
	}
	p.Store.PutVerdict(p.Task.Current, row.Key, verdict)
	if err := p.monitor.settled(row, verdict); err != nil {
		p.halt(err)
	}
	if p.EarlyStop != nil && p.EarlyStop.observe(row, verdict) {
		p.stopAsking(errSettled)
	}
}
