package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
	"github.com/steelyard-eval/steelyard/internal/report/render"
	"github.com/steelyard-eval/steelyard/internal/report/stats"
)

// againstFlags compare a run with a base as part of making it.
type againstFlags struct {
	Against          string         `placeholder:"BASE" help:"A run or baseline to compare the new run with."`
	StopWhenSettled  bool           `help:"Stop as soon as the run is shown to be worse than BASE, better, or within the margin."`
	Margin           *float64       `placeholder:"POINTS" help:"The difference that does not matter, in points out of 100 (default: 2)."`
	FailOnRegression regressionGate `placeholder:"[POINTS]" help:"Exit 3 if the run is significantly worse than BASE, as compare does."`
}

func (f againstFlags) apply(ctx context.Context, config *eval.Config, summary *summaryFlags) error {
	switch {
	case f.Against == "" && f != againstFlags{}:
		return steelyard.Invalidf("--stop-when-settled, --margin and --fail-on-regression need --against BASE")
	case f.Against == "":
		return nil
	case config.NoScore:
		return steelyard.Invalidf("--against needs a score, and --no-score makes none; keep one")
	case !f.StopWhenSettled && f.Margin != nil:
		return steelyard.Invalidf("--margin needs --stop-when-settled; a whole run's gate takes its points as --fail-on-regression POINTS")
	case !f.StopWhenSettled:
		_, err := report.ReadSide(ctx, f.Against, report.Options{}) // a typo should not cost a run
		return err
	case summary.FailUnder.set || f.FailOnRegression.points > 0:
		return steelyard.Invalidf("a run that stops early knows the direction of a difference and not its size, " +
			"so --stop-when-settled cannot go with --fail-under, or with points for --fail-on-regression")
	}
	config.EarlyStop, summary.allowStoppedEarly = &eval.EarlyStop{Against: f.Against}, true
	if f.Margin != nil {
		config.EarlyStop.Margin = new(*f.Margin / 100)
	}
	return nil
}

// check compares the benchmarks that ran to their end, and applies the gate to all.
func (f againstFlags) check(ctx context.Context, a *app, summary report.Summary, judging judgingFlags, quiet bool) error {
	comparison, err := (&compareCmd{A: f.Against, B: summary.Run, Judging: judging}).compare(ctx, a)
	if err != nil {
		return err
	}
	var worse error
	for _, result := range summary.Results {
		if result.Status != report.StoppedEarly {
			continue
		}
		comparison.Results = slices.DeleteFunc(comparison.Results, func(c report.Contrast) bool { return c.Benchmark == result.Benchmark })
		if s := result.Settled; s.Conclusion == string(stats.Worse) {
			worse = fmt.Errorf("%w: %s is worse than in %s (%s points over %s)",
				errGate, result.Benchmark, f.Against, phrase.Points(s.Delta), phrase.Plural(s.Pairs, "sample", "samples"))
		}
	}
	if len(comparison.Results) > 0 && !quiet {
		fmt.Fprintln(a.stdout)
		if err := a.show("table", comparison, render.Comparison(comparison)); err != nil {
			return err
		}
	}
	switch {
	case !f.FailOnRegression.set:
		return nil
	case worse != nil:
		return worse
	}
	return f.FailOnRegression.check(comparison, a.notify)
}
