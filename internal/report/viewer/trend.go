package viewer

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
	"github.com/steelyard-eval/steelyard/internal/term"
)

// trend is a plot of score against a tag, for runs whose scores compare.
type trend struct {
	Title, Tag     string
	XTicks, YTicks []tick
	Series         []series

	values int // distinct ones of the tag
}

type series struct {
	Name   string
	Color  int
	Points []trendPoint
}

// trendPoint is placed from the top left. Its line starts at FromX and FromY.
type trendPoint struct {
	X, Y, Low, High float64
	FromX, FromY    float64
	Label           string
	To              address
}

func trendsOver(tag string, rows []runRow) []trend {
	boards := map[string][]runRow{}
	for _, row := range rows {
		// An unfinished score would look like a dip.
		if row.Summary.Tags[tag] != "" && row.Result.Status == report.Complete && !row.Result.Maintenance {
			boards[row.Result.Board()] = append(boards[row.Result.Board()], row)
		}
	}
	var trends []trend
	for _, board := range phrase.SortedKeys(boards) {
		if t := newTrend(board, tag, boards[board]); t.values > 1 {
			trends = append(trends, t)
		}
	}
	return trends
}

func newTrend(title, tag string, rows []runRow) trend {
	slices.SortStableFunc(rows, func(a, b runRow) int { return compareValues(a.Summary.Tags[tag], b.Summary.Tags[tag]) })
	var values []string
	low, high := 1.0, 0.0
	for _, row := range rows {
		values = append(values, row.Summary.Tags[tag])
		low, high = min(low, row.Result.CI95[0]), max(high, row.Result.CI95[1])
	}
	values = slices.Compact(values)
	t := trend{Title: title, Tag: tag, values: len(values)}
	if len(values) < 2 {
		return t
	}
	y := newAxis(low, high, 5)
	for _, tick := range y.ticks(100, "%") {
		tick.At = 1 - tick.At
		t.YTicks = append(t.YTicks, tick)
	}
	x, numeric := t.placeValues(values)
	for i, name := range seriesNames(tag, rows) {
		at := slices.IndexFunc(t.Series, func(s series) bool { return s.Name == name })
		if at < 0 {
			const colors = 6
			at, t.Series = len(t.Series), append(t.Series, series{Name: name, Color: len(t.Series) % colors})
		}
		row, s := rows[i], &t.Series[at]
		value, result := row.Summary.Tags[tag], row.Result
		p := trendPoint{
			X: x[value], Y: 1 - y.place(result.Score), Low: 1 - y.place(result.CI95[0]), High: 1 - y.place(result.CI95[1]), To: row.To,
			Label: fmt.Sprintf("%s, %s %s: %s (%s)", row.Name, tag, value, phrase.Percent(result.Score), phrase.Interval(result.CI95)),
		}
		if p.FromX, p.FromY = p.X, p.Y; numeric && len(s.Points) > 0 {
			p.FromX, p.FromY = s.Points[len(s.Points)-1].X, s.Points[len(s.Points)-1].Y
		}
		s.Points = append(s.Points, p)
	}
	return t
}

// placeValues sets sorted values on a number line if they are all numbers, and else evenly.
func (t *trend) placeValues(values []string) (places map[string]float64, numeric bool) {
	places = map[string]float64{}
	for _, value := range values {
		if number, err := strconv.ParseFloat(value, 64); err == nil && math.Abs(number) < 1e100 {
			places[value] = number
		}
	}
	low, high := places[values[0]], places[values[len(values)-1]]
	if len(places) == len(values) && high-low > 1e-100 {
		x := newAxis(low, high, 6)
		t.XTicks = x.ticks(1, "")
		for value, number := range places {
			places[value] = x.place(number)
		}
		return places, true
	}
	const mostLabels = 6
	for i, value := range values {
		places[value] = (float64(i) + 0.5) / float64(len(values))
		if i%((len(values)+mostLabels-1)/mostLabels) == 0 {
			t.XTicks = append(t.XTicks, tick{places[value], term.Line(value, 14)})
		}
	}
	return places, false
}

// seriesNames names each row by its model and other tags, leaving out what all
// rows share and what none does: checkpoints may each have a name of their own.
func seriesNames(tag string, rows []runRow) []string {
	traits, counts := make([][]string, len(rows)), map[string]int{}
	for i, row := range rows {
		traits[i] = append([]string{row.Summary.Model}, row.Result.Overrides...)
		for _, other := range slices.Sorted(maps.Keys(row.Summary.Tags)) {
			if other != tag {
				traits[i] = append(traits[i], other+"="+row.Summary.Tags[other])
			}
		}
		for _, trait := range traits[i] {
			counts[trait]++
		}
	}
	names := make([]string, len(rows))
	for i := range rows {
		names[i] = strings.Join(slices.DeleteFunc(traits[i], func(trait string) bool {
			return counts[trait] == 1 || counts[trait] == len(rows)
		}), ", ")
	}
	return names
}
