package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/report/phrase"
	"github.com/steelyard-eval/steelyard/internal/report/stats"
)

// Trend is score against a tag, for complete runs whose scores compare.
type Trend struct {
	Title, Tag string
	// Values has the tag's distinct values, and Points the runs, both in the order of those values.
	Values []string
	Points []TrendPoint
}

// TrendPoint is one run on a trend.
type TrendPoint struct {
	Name string
	Tags map[string]string
	// Traits is what else may set the run apart, such as its model.
	Traits []string
	stats.Estimate
	// Series is set by [NewTrend], and is shared by the points that one line joins.
	Series string
}

// NewTrend orders the points that have the tag. It returns false if they all have one value.
func NewTrend(title, tag string, points []TrendPoint) (Trend, bool) {
	t := Trend{Title: title, Tag: tag, Points: slices.DeleteFunc(slices.Clone(points), func(p TrendPoint) bool { return p.Tags[tag] == "" })}
	slices.SortStableFunc(t.Points, func(a, b TrendPoint) int { return CompareValues(a.Tags[tag], b.Tags[tag]) })
	for _, point := range t.Points {
		t.Values = append(t.Values, point.Tags[tag])
	}
	t.Values = slices.Compact(t.Values)
	t.nameSeries()
	return t, len(t.Values) > 1
}

// nameSeries names each point by its traits and other tags, leaving out what all
// points share and what none does: checkpoints may each have a name of their own.
func (t Trend) nameSeries() {
	traits, counts := make([][]string, len(t.Points)), map[string]int{}
	for i, point := range t.Points {
		traits[i] = slices.Clone(point.Traits)
		for _, other := range phrase.SortedKeys(point.Tags) {
			if other != t.Tag {
				traits[i] = append(traits[i], other+"="+point.Tags[other])
			}
		}
		for _, trait := range traits[i] {
			counts[trait]++
		}
	}
	for i := range t.Points {
		t.Points[i].Series = strings.Join(slices.DeleteFunc(traits[i], func(trait string) bool {
			return counts[trait] == 1 || counts[trait] == len(t.Points)
		}), ", ")
	}
}

// CompareValues puts numbers, such as 1e-4 and 0.5, first and in order of size.
func CompareValues(a, b string) int {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	switch {
	case errA == nil && errB == nil:
		return cmp.Compare(x, y)
	case errA == nil:
		return -1
	case errB == nil:
		return 1
	}
	return phrase.NaturalOrder(a, b)
}

// Trends follows each column's ranked runs along every tag that differs among them.
func (g Grid) Trends() (trends []Trend) {
	for _, tag := range g.VaryingTags() {
		for _, column := range g.Columns {
			var points []TrendPoint
			for _, cell := range column.Ranked() {
				traits := []string{withoutFolders(cell.row.Model)}
				for _, name := range phrase.SortedKeys(cell.row.Settings) {
					if value := cell.row.Settings[name]; value != "" && name != tag {
						traits = append(traits, name+"="+value)
					}
				}
				points = append(points, TrendPoint{Name: cell.Name, Tags: cell.row.Tags, Traits: traits, Estimate: *cell.Estimate})
			}
			if trend, varies := NewTrend(column.Board(), tag, points); varies {
				trends = append(trends, trend)
			}
		}
	}
	return trends
}

// VaryingTags names the tags that are not the same for every run.
func (g Grid) VaryingTags() []string {
	names := map[string]bool{}
	for _, run := range g.Runs {
		for name, value := range run.Tags {
			if !names[name] && slices.ContainsFunc(g.Runs, func(other *GridRun) bool { return !other.baseline && other.Tags[name] != value }) {
				names[name] = true
			}
		}
	}
	return phrase.SortedKeys(names)
}
