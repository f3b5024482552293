// Package eval runs benchmarks. [Run] is the one way in, for the command line
// and for other programs.
package eval

import (
	"context"
)

// Run carries out a run and returns its scores.
//
// Samples that could not be scored make the result incomplete, and are no error.
// An error that matches [steelyard.ErrInvalid] is a fault in the Config or its
// files. After any error, a Result whose Dir is set names a run that is intact
// and can be resumed. Cancelling ctx stops the run cleanly.
func Run(ctx context.Context, config Config) (Result, error) {
	p, err := newPlan(ctx, config)
	if err != nil {
		return Result{}, err
	}
	if config.DryRun != nil {
		return Result{}, p.abandon(p.describe(ctx))
	}
	if err := p.open(ctx); err != nil {
		return Result{}, p.abandon(err)
	}
	dir := p.record.store.Dir()
	if err := p.finish(ctx, p.settle(ctx)); err != nil {
		return Result{Dir: dir}, err
	}
	return summarize(ctx, dir)
}
