package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
	"github.com/steelyard-eval/steelyard/internal/report/render"
)

type compareCmd struct {
	A                string         `arg:"" name:"a" help:"The run to compare with, or a baseline that export wrote."`
	B                string         `arg:"" name:"b" help:"The new run."`
	JSON             bool           `name:"json" help:"Print the comparison as JSON."`
	Format           string         `placeholder:"FORMAT" help:"table (the default), json or markdown."`
	FailOnRegression regressionGate `placeholder:"[POINTS]" help:"Exit 3 if B is significantly worse, by more than this many points out of 100 (default 0). Exit 2 if that could not have been shown."`
	scoringFlags

	Judging judgingFlags `embed:"" group:"Sandbox"`
}

func (*compareCmd) Help() string {
	return `If one side's protocol is a later rule for the other's requests, a copy of one run is judged
again so that they compare. The sandbox flags apply to that.

Examples:

  steelyard compare runs/step-3000 runs/step-4000
  steelyard compare baseline.json runs/new --fail-on-regression 1.5`
}

// regressionGate is a flag whose value may be left out.
type regressionGate struct {
	set    bool
	points float64
}

func (g *regressionGate) Decode(ctx *kong.DecodeContext) error {
	g.set = true
	next := ctx.Scan.Peek()
	text := next.String()
	points, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	isNumber := err == nil
	if next.Type != kong.FlagValueToken && !isNumber {
		return nil
	}
	if !isNumber || !(0 <= points && points <= 100) {
		return fmt.Errorf("%q is not a number of points from 0 to 100", text)
	}
	ctx.Scan.Pop()
	g.points = points
	return nil
}

func (c *compareCmd) Run(ctx context.Context, a *app) error {
	format, err := textFormat(c.Format, c.JSON)
	if err != nil {
		return err
	}
	comparison, err := c.compare(ctx, a)
	if err != nil {
		return err
	}
	if err := a.show(format, comparison, render.Comparison(comparison)); err != nil {
		return err
	}
	if err := comparison.Shortfall(); err != nil || !c.FailOnRegression.set {
		return err
	}
	return c.FailOnRegression.check(comparison, a.notify)
}

func (g regressionGate) check(comparison report.Comparison, notify steelyard.Notify) error {
	var drops []string
	for _, contrast := range comparison.Results {
		if contrast.Coverage < 1 {
			notify.Warnf("%s: the gate judged only %s", contrast.Benchmark, contrast.Share())
		}
		if contrast.Regressed(g.points) {
			drops = append(drops, fmt.Sprintf("%s fell by %.2f points (p %s)", contrast.Benchmark, -100*contrast.Delta, phrase.PValue(contrast.PValue)))
		}
	}
	if len(drops) > 0 {
		return fmt.Errorf("%w: %s", errGate, strings.Join(drops, "; "))
	}
	a, errA := os.Stat(comparison.A.Run)
	b, errB := os.Stat(comparison.B.Run)
	if errA == nil && errB == nil && os.SameFile(a, b) {
		return steelyard.Invalidf("the gate could not have failed, so it does not pass: A and B are both %s; name the new run as B", comparison.B.Run)
	}
	return comparison.CheckGate(g.points)
}

func (c *compareCmd) compare(ctx context.Context, a *app) (report.Comparison, error) {
	sides, err := c.readSides(ctx, c.options(a))
	if err != nil {
		return report.Comparison{}, err
	}
	copies := rejudger{app: a, adjust: func(_ context.Context, config *eval.Config) error {
		c.Judging.apply(config)
		return nil
	}}
	defer copies.close()
	for i, rules := range report.RulesToMatch(sides[0], sides[1]) {
		if len(rules) == 0 {
			continue
		}
		dir, err := copies.judgeCopy(ctx, sides[i], rules)
		if err != nil {
			return report.Comparison{}, err
		}
		judged, err := report.SummarizeFolder(ctx, dir, report.Options{Exclude: c.ExcludeID})
		if err != nil {
			return report.Comparison{}, err
		}
		sides[i] = sides[i].Rejudged(judged, rules)
	}
	return report.Compare(sides[0], sides[1])
}

func (c *compareCmd) readSides(ctx context.Context, options report.Options) ([2]report.Side, error) {
	a, errA := report.ReadSide(ctx, c.A, options)
	b, errB := report.ReadSide(ctx, c.B, options)
	if shared := report.SharedProtocol(a, b); options.Scoring == "" && shared != "" {
		options.Notify.Infof("Using the stored scoring under the protocol %s, which both sides have.", shared)
		return c.readSides(ctx, report.Options{Scoring: shared, Exclude: options.Exclude})
	}
	return [2]report.Side{a, b}, cmp.Or(errA, errB)
}
