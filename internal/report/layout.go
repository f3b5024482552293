package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/report/stats"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// The most rows that a table shows; the JSON has them all.
const (
	mostGroups  = 40
	mostCauses  = 12
	mostDetails = 5
)

// Document lays the summary out.
func (s Summary) Document() Document {
	var d Document
	for _, result := range s.Results {
		d = append(d, result.document()...)
	}
	return append(d, title("Run "+s.Run), facts(s.Facts()), bullets(s.Caveats()))
}

func (r Result) document() Document {
	name := strings.TrimSpace(r.Benchmark + " " + r.Version)
	d := Document{title(fmt.Sprintf("%s, protocol %s, model %s", name, r.Method(), r.Model))}
	if r.Maintenance {
		d[0] = title(name + ": a check of the installation, not a benchmark result")
	}
	if r.Judged() == 0 {
		return append(d, strong(r.Standing()), causeTable("not judged", r.Errors), facts(r.Facts()), bullets(r.Notes))
	}
	d = append(d, strong(r.headline()))
	if r.Status != Complete {
		d = append(d, strong(r.Standing()))
	}
	if r.Alarm != "" {
		d = append(d, strong(r.Alarm))
	}
	d = append(d, paragraph(r.Outcomes.String()))
	if r.Maintenance {
		return append(d, r.failedChecks(), facts(r.Facts()), bullets(r.Notes))
	}
	return append(d,
		causeTable("not judged", r.Errors), r.scoreTable(), r.alternateTable(), r.perturbationTable(),
		causeTable("points lost to", r.Diagnosis.Causes), bullets(r.Advice), r.scoringTable(), facts(r.Facts()), bullets(r.Notes))
}

func (r Result) headline() string {
	score := fmt.Sprintf("%s (%s of %s)", Percent(r.Score), Count(r.Outcomes.Correct), Count(r.N))
	switch {
	case r.Status != Complete:
		return r.Metric + " at least " + score
	case r.Maintenance:
		return r.Metric + " " + score
	}
	return fmt.Sprintf("%s %s, 95%% interval %s, standard error %.2f", r.Metric, score, Interval(r.CI95), 100*r.StdErr)
}

// Standing says how far an unfinished result has come, and where it could end.
func (r Result) Standing() string {
	switch {
	case r.Status == Complete:
		return ""
	case r.Status == Unscored && r.Judged() == 0:
		return "Not scored yet: " + plural(r.N, "reply is", "replies are") + " stored."
	case r.Judged() == 0:
		return fmt.Sprintf("No score: 0 of %s are judged.", Count(r.N))
	}
	return fmt.Sprintf("%s: %s of %s are judged (%.1f%%). The score can still end anywhere from %s to %s.",
		strings.ToUpper(string(r.Status[:1]))+string(r.Status[1:]), Count(r.Judged()), Count(r.N),
		100*r.Coverage, Percent(r.Bounds[0]), Percent(r.Bounds[1]))
}

func (o Outcomes) String() string {
	var counts []string
	for _, count := range o.All() {
		counts = append(counts, string(count.Outcome)+" "+Count(count.N))
	}
	return strings.Join(counts, ", ")
}

// SortedKeys returns a map's keys in [NaturalOrder].
func SortedKeys[V any](m map[string]V) []string { return slices.SortedFunc(maps.Keys(m), NaturalOrder) }

// Divided returns the groupings that have more than one group, in order: the
// others would only repeat the headline.
func Divided[V any](groupings map[string]map[string]V) []string {
	return slices.DeleteFunc(SortedKeys(groupings), func(name string) bool { return len(groupings[name]) < 2 })
}

// Shown returns the groups that a report has room for, in order.
func Shown[V any](groups map[string]V) []string {
	return SortedKeys(groups)[:min(len(groups), mostGroups)]
}

// addSection adds a heading to a table, and a row for each group under it.
func addSection[V any](t *table, heading string, groups map[string]V, add func(name string, value V)) {
	t.add(heading)
	for _, group := range Shown(groups) {
		add(nested+cmp.Or(group, "(none)"), groups[group])
	}
	if len(groups) > mostGroups {
		t.add(nested + Count(len(groups)-mostGroups) + " more")
	}
}

func (r Result) scoreTable() *table {
	t := newTable("lrrr", "group", "n", "score", "95% interval")
	add := func(name string, e stats.Estimate) { t.add(name, Count(e.N), Percent(e.Score), Interval(e.CI95)) }
	for _, breakdowns := range []Breakdowns{r.Groups, r.Diagnosis.Labels} {
		for _, grouping := range Divided(breakdowns) {
			addSection(t, Words(grouping), breakdowns[grouping], add)
		}
	}
	if len(r.Reducers) > 0 {
		t.add("over " + plural(r.Epochs, "epoch", "epochs"))
		for _, name := range SortedKeys(r.Reducers) {
			add(nested+Words(name), r.Reducers[name])
		}
	}
	return t
}

func (r Result) alternateTable() *table {
	t := newTable("lrrp", "other rule", "score", "points", "")
	for _, a := range r.Diagnosis.Alternates {
		t.add(Words(a.Name), Percent(a.Score), Points(a.Delta), a.Description)
	}
	return t
}

func (r Result) perturbationTable() *table {
	t := newTable("lrrrrr", "rewritten as", "pairs", "original", "rewritten", "points", "95% interval")
	for _, p := range r.Diagnosis.Perturbations {
		t.add(p.Name, Count(p.N), Percent(p.Original), Percent(p.Perturbed), Points(p.Delta), PointsInterval(p.CI95))
	}
	return t
}

// Chief returns the causes that a report has room for, each with its lesser details summed into one.
func Chief(causes []Cause) []Cause {
	causes = slices.Clone(causes[:min(len(causes), mostCauses)])
	for i, cause := range causes {
		if len(cause.Details) <= mostDetails+1 {
			continue
		}
		rest := Detail{Value: Count(len(cause.Details)-mostDetails) + " other kinds"}
		for _, detail := range cause.Details[mostDetails:] {
			rest.N, rest.Points = rest.N+detail.N, rest.Points+detail.Points
		}
		causes[i].Details = append(slices.Clone(cause.Details[:mostDetails]), rest)
	}
	return causes
}

func causeTable(heading string, causes []Cause) *table {
	t := newTable("lrrp", heading, "n", "points", "example")
	add := func(name string, loss Loss, example string) {
		t.add(name, Count(loss.N), fmt.Sprintf("%.2f", loss.Points), example)
	}
	for _, cause := range Chief(causes) {
		if len(cause.Details) == 0 {
			add(Words(cause.Cause), cause.Loss, cause.exampleLine(cause.Cause))
			continue
		}
		add(Words(cause.Cause), cause.Loss, "")
		for _, detail := range cause.Details {
			add(nested+detail.Value, detail.Loss, detail.exampleLine(cause.Cause))
		}
	}
	return t
}

func (l Loss) exampleLine(cause string) string {
	if gist := l.Gist(cause); gist != "" {
		return "id " + l.Examples[0].ID + ": " + gist
	}
	return ""
}

// Gist tells the first example in one line, or is empty if there is nothing to tell.
func (l Loss) Gist(cause string) string {
	if len(l.Examples) == 0 || cause == store.CauseNotRun || cause == store.CauseNotScored {
		return ""
	}
	e := l.Examples[0]
	if cause == formatCause {
		written := strings.TrimSpace(cmp.Or(e.Answer, e.Response))
		lastLine := written[strings.LastIndexByte(written, '\n')+1:]
		return fmt.Sprintf(`"%s" for "%s"`, Abridge(lastLine, 50), Abridge(e.Target, 30))
	}
	first, _, _ := strings.Cut(strings.TrimSpace(e.Explanation), "\n")
	return first
}

func (r Result) failedChecks() bullets {
	var lines bullets
	for _, cause := range slices.Concat(r.Errors, r.Diagnosis.Causes) {
		for _, example := range cause.Examples {
			lines = append(lines, example.ID+": "+example.Explanation)
		}
	}
	return lines
}

func (r Result) scoringTable() *table {
	t := newTable("lllrl", "other scoring", "protocol", "version", "score", "")
	for _, s := range r.OtherScorings {
		t.add(strconv.Itoa(s.Scoring), s.Protocol, s.Version, Percent(s.Score), s.Remark())
	}
	return t
}

// Remark flags a scoring that was not finished.
func (s OtherScoring) Remark() string {
	if s.Errors == 0 {
		return ""
	}
	return "incomplete: " + Count(s.Errors) + " not judged"
}
