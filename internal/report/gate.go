package report

import (
	"fmt"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
)

// Regressed reports whether B is significantly worse, by more than these points.
func (p Paired) Regressed(points float64) bool {
	const rounding = 1e-9
	return p.Significant() && p.Delta < 0 && -100*p.Delta > points+rounding
}

// CheckGate returns an error if some benchmark of A could not have regressed by
// more than these points, whatever B had answered.
func (c Comparison) CheckGate(points float64) error {
	var reasons []string
	for _, verdicts := range c.A.benchmarks {
		if name := verdicts.Task.Benchmark; c.B.verdictsOn(name) == nil {
			reasons = append(reasons, fmt.Sprintf("B lacks %s; run it too, or compare with a baseline that leaves it out", name))
		}
	}
	for _, contrast := range c.Results {
		// A weak baseline has little to lose, but a gain over all of it rules a loss out.
		improved := contrast.Coverage == 1 && contrast.Significant() && contrast.Delta > 0
		if contrast.worst.Regressed(points) || improved {
			continue
		}
		remedy := "use more samples, or a better baseline"
		if contrast.Coverage < 1 {
			remedy = "run B on A's data and selection"
		} else if contrast.worst.Regressed(0) {
			remedy = fmt.Sprintf("allow fewer than %g points", points)
		}
		reasons = append(reasons, fmt.Sprintf("%s would pass even with every answer of B wrong, since the runs share %s and A scores %s on them; %s",
			contrast.Benchmark, contrast.Share(), phrase.Percent(contrast.ScoreA), remedy))
	}
	if len(reasons) > 0 {
		return steelyard.Invalidf("the gate could not have failed, so it does not pass: %s", strings.Join(reasons, ". "))
	}
	return nil
}

// Share says how much of A is paired, as in "50 of A's 200 samples (25.00%)".
func (c Contrast) Share() string {
	return fmt.Sprintf("%s of A's %s (%s)", phrase.Count(c.N), phrase.Plural(c.samplesOfA, "sample", "samples"), phrase.Percent(c.Coverage))
}
