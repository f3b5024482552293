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
	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/store"
)

type compareCmd struct {
	A                string         `arg:"" name:"a" help:"The run to compare with, or a baseline that export wrote."`
	B                string         `arg:"" name:"b" help:"The new run."`
	JSON             bool           `name:"json" help:"Print the comparison as JSON."`
	Format           string         `placeholder:"FORMAT" help:"table (the default), json or markdown."`
	FailOnRegression regressionGate `placeholder:"[POINTS]" help:"Exit 3 if B is significantly worse, by more than this many points out of 100 (default 0)."`
	scoringFlag
}

func (*compareCmd) Help() string {
	return `Examples:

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
	comparison, err := c.compare(ctx, c.Scoring, a.notify)
	if err != nil {
		return err
	}
	if err := a.show(comparison, format); err != nil {
		return err
	}
	if err := comparison.Shortfall(); err != nil {
		return err
	}
	var drops []string
	for _, contrast := range comparison.Results {
		if c.FailOnRegression.set && contrast.Regressed(c.FailOnRegression.points) {
			drops = append(drops, fmt.Sprintf("%s fell by %.2f points (p %s)", contrast.Benchmark, -100*contrast.Delta, report.PValue(contrast.PValue)))
		}
	}
	if len(drops) > 0 {
		return fmt.Errorf("%w: %s", errGate, strings.Join(drops, "; "))
	}
	return nil
}

func (c *compareCmd) compare(ctx context.Context, scoring string, notify steelyard.Notify) (report.Comparison, error) {
	a, errA := readSide(ctx, c.A, scoring)
	b, errB := readSide(ctx, c.B, scoring)
	if err := cmp.Or(errA, errB); err != nil {
		return report.Comparison{}, err
	}
	if shared := report.SharedProtocol(a, b); scoring == "" && shared != "" {
		notify.Infof("Using the imported run's scoring under the protocol %s.", shared)
		return c.compare(ctx, shared, notify)
	}
	return report.Compare(a, b)
}

func readSide(ctx context.Context, path, scoring string) (report.Side, error) {
	info, err := os.Stat(path)
	isFile := err == nil && !info.IsDir() || err != nil && strings.HasSuffix(path, ".json")
	if isFile && !store.Holds(path) {
		return report.ReadBaseline(path)
	}
	summary, err := summarize(ctx, path, scoring)
	return summary.Side(), err
}
