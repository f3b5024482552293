package viewer

import (
	"io"
	"math"
	"strconv"

	"github.com/steelyard-eval/steelyard/internal/report/stats"
)

// The plots are SVG in the templates, with places given as shares of the width
// and height, so that they fit any screen and their text keeps its size.

// mark is a point with its interval, and a line to read it against.
type mark struct {
	At, Low, High float64
	// Reference is negative where there is no line.
	Reference float64
	Tone      string
}

func scoreMark(e stats.Estimate) mark {
	return mark{At: e.Score, Low: e.CI95[0], High: e.CI95[1], Reference: -1}
}

func (a axis) differenceMark(d stats.Difference) mark {
	m := mark{At: a.place(d.Delta), Low: a.place(d.CI95[0]), High: a.place(d.CI95[1]), Reference: a.place(0), Tone: "even"}
	if d.Significant() && d.Delta > 0 {
		m.Tone = "better"
	} else if d.Significant() {
		m.Tone = "worse"
	}
	return m
}

// differenceAxis has zero in the middle, and room for every interval.
func differenceAxis(differences []stats.Difference) axis {
	reach := 0.01
	for _, d := range differences {
		reach = max(reach, -d.CI95[0], d.CI95[1])
	}
	return newAxis(-reach, reach, 4)
}

// axis runs between round numbers.
type axis struct{ low, high, step float64 }

func newAxis(low, high float64, steps int) axis {
	rough := (high - low) / float64(steps)
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	const rounding = 1e-9
	return axis{math.Floor(low/step+rounding) * step, math.Ceil(high/step-rounding) * step, step}
}

func (a axis) place(value float64) float64 { return (value - a.low) / (a.high - a.low) }

type tick struct {
	At   float64
	Text string
}

func (a axis) ticks(scale float64, unit string) []tick {
	var ticks []tick
	for i := range int(math.Round((a.high-a.low)/a.step)) + 1 {
		value := (math.Round(a.low/a.step) + float64(i)) * a.step
		ticks = append(ticks, tick{a.place(value), shortNumber(scale*value) + unit})
	}
	return ticks
}

func shortNumber(value float64) string {
	switch size := math.Abs(value); {
	case size >= 1e6 && size < 1e9:
		return shortNumber(value/1e6) + "M"
	case size >= 1e4 && size < 1e6:
		return shortNumber(value/1e3) + "k"
	}
	return strconv.FormatFloat(value, 'g', 6, 64)
}

// rowPlot has a row for each run or cause, on one axis.
type rowPlot struct {
	Subject, Title, Unit string
	Ticks                []tick
	Rows                 []plotRow
	Downloads            []download
}

// plotRow has either a mark or bars.
type plotRow struct {
	Label, Note, Value, Detail string
	Best                       bool
	Mark                       *mark
	Bars                       *bars
}

// bars are a loss, of width Left, that runs from Start to Zero, and a gain that runs on from there.
type bars struct{ Start, Zero, Left, Right float64 }

// of names the plot's subject, for the files that it can be saved as.
func (p rowPlot) of(subject string, table func(io.Writer) error) rowPlot {
	p.Subject = subject
	name := subject + " " + p.Title
	p.Downloads = []download{asSVG(name, "rows file", p), asCSV(name, table)}
	return p
}
