package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Percent writes a score from 0 to 1 as "87.84%".
func Percent(score float64) string { return fmt.Sprintf("%.2f%%", 100*score) }

// Interval writes the bounds of a score, in percent.
func Interval(bounds [2]float64) string {
	return fmt.Sprintf("%.1f to %.1f", 100*bounds[0], 100*bounds[1])
}

// Points writes a difference of scores as "+1.20".
func Points(delta float64) string {
	text := fmt.Sprintf("%+.2f", 100*delta)
	if text[1:] == "0.00" {
		return text[1:]
	}
	return text
}

// PointsInterval writes the bounds of a difference, in points.
func PointsInterval(bounds [2]float64) string { return Points(bounds[0]) + " to " + Points(bounds[1]) }

// PValue writes a p-value to the precision that means something.
func PValue(p float64) string {
	if p < 0.001 {
		return "<0.001"
	}
	return fmt.Sprintf("%.3f", p)
}

// Count writes a whole number with commas between the thousands.
func Count[N int | int64](n N) string {
	text := strconv.FormatInt(int64(n), 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Count(n) + " " + many
}

// Duration writes seconds to about three digits.
func Duration(seconds float64) string {
	switch {
	case seconds < 0.001:
		return "<1 ms"
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	case seconds < 100:
		return fmt.Sprintf("%.1f s", seconds)
	default:
		return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
	}
}

// Dollars writes the cost, or says that it is unknown.
func (u Usage) Dollars() string {
	if u.Cost == nil {
		return "unknown"
	}
	text := fmt.Sprintf("$%.2f", *u.Cost)
	if 0 < *u.Cost && *u.Cost < 0.1 {
		text = fmt.Sprintf("$%.4f", *u.Cost)
	}
	if u.Unreported > 0 {
		return "at least " + text
	}
	return text
}

// Abridge cuts the middle out of a text of more than limit characters: replies
// and tracebacks both end in what matters.
func Abridge(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	runes := []rune(text)
	return string(runes[:limit/2]) + "…" + string(runes[len(runes)-(limit-1)/2:])
}

// Words makes a name such as "answer_kind" fit for a heading.
func Words(name string) string {
	if k, ok := strings.CutPrefix(name, "pass_at_"); ok {
		return "pass@" + k
	}
	if k, ok := strings.CutPrefix(name, "pass_k_"); ok {
		return "pass^" + k
	}
	return strings.ReplaceAll(name, "_", " ")
}

// NaturalOrder compares texts with their runs of digits as numbers, so that
// "step-900" comes before "step-1000".
func NaturalOrder(a, b string) int {
	const digits = "0123456789"
	for x, y := a, b; x != "" && y != ""; {
		restX, restY := strings.TrimLeft(x, digits), strings.TrimLeft(y, digits)
		if restX == x || restY == y {
			if x[0] != y[0] {
				return int(x[0]) - int(y[0])
			}
			x, y = x[1:], y[1:]
			continue
		}
		m, n := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
		if len(m) != len(n) {
			return len(m) - len(n)
		} else if m != n {
			return strings.Compare(m, n)
		}
		x, y = restX, restY
	}
	return strings.Compare(a, b)
}

// counted is empty for none.
func counted(n int, what string) string {
	if n == 0 {
		return ""
	}
	return Count(n) + " " + what
}
