package report

import (
	"fmt"
	"math"
	"strings"
)

// Document lays the comparison out.
func (c Comparison) Document() Document {
	d := Document{facts{{"A", c.A.describe()}, {"B", c.B.describe()}}}
	for _, contrast := range c.Results {
		d = append(d,
			title(contrast.Benchmark+", protocol "+contrast.Protocol),
			strong(contrast.Verdict()), contrast.table(),
			facts(present(Fact{"gained", someIDs(contrast.GainedIDs)}, Fact{"lost", someIDs(contrast.LostIDs)})),
			bullets(contrast.Caveats()))
	}
	return append(d, bullets(c.Notes))
}

func (s Side) describe() string {
	return fmt.Sprintf("%s (model %s, %s)", s.Run, s.Model, s.Status)
}

// Verdict says in a sentence what the comparison shows.
func (c Contrast) Verdict() string {
	size := fmt.Sprintf("%.2f points", 100*math.Abs(c.Delta))
	switch {
	case c.N == 0:
		return "No sample is judged in both runs."
	case c.Significant() && c.Delta > 0:
		return "B is better than A, by " + size + "."
	case c.Significant():
		return "B is worse than A, by " + size + "."
	case c.Gained+c.Lost == 0:
		return "The runs agree on every sample."
	case c.SamplesNeeded == 0:
		return "The runs score the same: gains and losses cancel out."
	}
	return fmt.Sprintf("Inconclusive: a difference of %s could be chance. If it is real, about %s samples would show it; these runs share %s.",
		size, Count(c.SamplesNeeded), Count(c.N))
}

// Caveats lists what to keep in mind when reading the comparison.
func (c Contrast) Caveats() []string {
	if c.Unpaired == (Unpaired{}) {
		return c.Notes
	}
	return append([]string{"Samples left out: " + c.Unpaired.String() + ". The comparison covers " + c.Share() + "."}, c.Notes...)
}

func (u Unpaired) String() string {
	return joinPresent(counted(u.Changed, "whose data changed"), counted(u.OnlyInA, "only in A"),
		counted(u.OnlyInB, "only in B"), counted(u.Unjudged, "not judged in both"))
}

func (c Contrast) table() *table {
	t := newTable("lrrrrrrrr", "group", "n", "A", "B", "B - A", "95% interval", "p", "gained", "lost")
	add := func(name string, p Paired) {
		t.add(name, Count(p.N), Percent(p.ScoreA), Percent(p.ScoreB), Points(p.Delta), PointsInterval(p.CI95),
			PValue(p.PValue), Count(p.Gained), Count(p.Lost))
	}
	if c.N > 0 {
		add("all", c.Paired)
	}
	for _, grouping := range Divided(c.Groups) {
		addSection(t, Words(grouping), c.Groups[grouping], add)
	}
	return t
}

func someIDs(ids []string) string {
	const most = 15
	if len(ids) > most {
		return strings.Join(ids[:most], ", ") + " and " + Count(len(ids)-most) + " more"
	}
	return strings.Join(ids, ", ")
}
