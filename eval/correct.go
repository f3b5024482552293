package eval

import (
	"cmp"
	"context"
	"errors"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/run"
)

// correctTargets gives the task's new scoring the targets that its data has now.
func (p *plan) correctTargets(ctx context.Context, t *task, since int) error {
	data, err := t.scoring.Load(ctx)
	if errors.Is(err, steelyard.ErrInvalid) && t.scoring.Prefetch != nil && isFolder(t.target.Data) {
		steelyard.Notify(p.record.notify).Warnf("%s: the stored targets stand, and %s gives only the files that the tests read: %v", t.benchmark.Name, t.target.Data, err)
		return nil
	} else if err != nil {
		return err
	}
	t.data = data
	corrections, err := run.Correct(ctx, run.Rereading{Store: p.record.store.Run, Task: t.stored, Data: data, Prompt: t.scoring.Prompt})
	corrections.Since = since
	t.stored.Scoring().Corrections = corrections
	return err
}

// warnIfDataChanged looks only at data on this machine's disk, and gives up quietly:
// scoring again needs no data.
func (p *plan) warnIfDataChanged(ctx context.Context, t *task) {
	scoring, target := t.stored.Scoring(), t.target
	target.Data = cmp.Or(scoring.Corrections.Source.Location, target.Data)
	location := cmp.Or(target.Data, t.stored.Source.Location)
	if !exists(location) {
		return
	}
	configured, err := p.configure(ctx, target, scoring.Params)
	if err != nil {
		return
	}
	data, err := configured.Load(ctx)
	if err != nil {
		return
	}
	if data.Close != nil {
		defer func() { _ = data.Close() }() // it was only read
	}
	now, _ := run.Correct(ctx, run.Rereading{Store: p.record.store.Run, Task: t.stored, Data: data, Prompt: configured.Prompt, TrustImages: true})
	if n := len(now.Changed) + len(now.Dropped) - len(scoring.Corrections.Dropped); n > 0 {
		// It is not stored, since it would outlive the correction.
		p.config.Notify.Warnf("%s: %s no longer matches the run in %d of its samples, and the run's own targets were used; "+
			"to score against the data as it is now, add eval.Task.Data %[2]s", t.benchmark.Name, location, n)
	}
}
