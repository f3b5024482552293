package cli

import (
	"cmp"
	"context"

	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
)

// sideReader reads runs and baselines, and brings pairs of them under one protocol.
// What it returns may rest on temporary copies, which last until close.
type sideReader struct {
	options report.Options
	copies  copyScorer
	// scored has the copies' summaries, by run and rules.
	scored map[[2]string]report.Summary
}

func newSideReader(a *app, options report.Options, judging judgingFlags) *sideReader {
	adjust := func(_ context.Context, config *eval.Config) error {
		judging.apply(config)
		return nil
	}
	return &sideReader{options, copyScorer{app: a, adjust: adjust}, map[[2]string]report.Summary{}}
}

func (r *sideReader) close() { r.copies.close() }

func (r *sideReader) compare(ctx context.Context, a, b string) (report.Comparison, error) {
	sides, err := readPair(ctx, a, b, r.options)
	if err == nil {
		sides, err = r.match(ctx, sides)
	}
	if err != nil {
		return report.Comparison{}, err
	}
	return report.Compare(sides[0], sides[1])
}

func readPair(ctx context.Context, pathA, pathB string, options report.Options) ([2]report.Side, error) {
	a, errA := report.ReadSide(ctx, pathA, options)
	b, errB := report.ReadSide(ctx, pathB, options)
	return [2]report.Side{a, b}, cmp.Or(errA, errB)
}

// match finds a stored scoring that both sides have, or else scores a copy under the other's rule.
func (r *sideReader) match(ctx context.Context, sides [2]report.Side) (_ [2]report.Side, err error) {
	if shared := report.SharedProtocol(sides[0], sides[1]); r.options.Scoring == "" && shared != "" {
		r.options.Notify.Infof("Using the stored scoring under the protocol %s, which both sides have.", shared)
		if sides, err = readPair(ctx, sides[0].Run, sides[1].Run, report.Options{Scoring: shared, Exclude: r.options.Exclude}); err != nil {
			return sides, err
		}
	}
	for i, rules := range report.RulesToMatch(sides[0], sides[1]) {
		if len(rules) == 0 {
			continue
		}
		key := [2]string{sides[i].Run, phrase.Pairs(rules)}
		if _, done := r.scored[key]; !done {
			dir, err := r.copies.scoreCopy(ctx, sides[i], rules)
			if err != nil {
				return sides, err
			}
			if r.scored[key], err = report.SummarizeFolder(ctx, dir, report.Options{Exclude: r.options.Exclude}); err != nil {
				return sides, err
			}
		}
		sides[i] = sides[i].Rejudged(r.scored[key], rules)
	}
	return sides, nil
}
