package report

import (
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report/stats"
)

// A reducer turns the verdicts of a sample's epochs into one value from 0 to 1.
type reducer func(tries) float64

// tries is how a sample's n epochs went: how many were correct, and whether the first was.
type tries struct {
	n, correct int
	first      bool
}

func triesOf(epochs []Entry) tries {
	t := tries{n: len(epochs), first: epochs[0].Class.passed()}
	for _, entry := range epochs {
		t.correct += int(point(entry.Class.passed()))
	}
	return t
}

// vote gives the verdict of most epochs, or tie if they are evenly split.
func (t tries) vote(tie float64) float64 {
	if 2*t.correct == t.n {
		return tie
	}
	return point(2*t.correct > t.n)
}

// CheckReducers refuses names that are unknown or need more epochs than there are.
func CheckReducers(names []string, epochs int) error {
	for _, name := range names {
		if _, _, err := parseReducer(name, epochs); err != nil {
			return err
		}
	}
	return nil
}

// parseReducer also returns the name as reports spell it.
func parseReducer(name string, epochs int) (string, reducer, error) {
	spelled := strings.NewReplacer("-", "_", "@", "_at_", "^", "_k_").Replace(strings.ToLower(strings.TrimSpace(name)))
	cut := strings.LastIndex(spelled, "_") + 1
	family := spelled
	k, err := strconv.Atoi(spelled[cut:])
	if err == nil {
		family, spelled = spelled[:cut]+"K", spelled[:cut]+strconv.Itoa(k)
	}
	reduce := map[string]reducer{
		"mean":       func(t tries) float64 { return float64(t.correct) / float64(t.n) },
		"max":        func(t tries) float64 { return point(t.correct > 0) },
		"majority":   func(t tries) float64 { return t.vote(0) },
		"mode":       func(t tries) float64 { return t.vote(point(t.first)) },
		"median":     func(t tries) float64 { return t.vote(0.5) },
		"pass_at_K":  func(t tries) float64 { return stats.PassAtK(t.n, t.correct, k) },
		"pass_k_K":   func(t tries) float64 { return stats.AllOfK(t.n, t.correct, k) },
		"at_least_K": func(t tries) float64 { return point(t.correct >= k) },
	}[family]
	switch {
	case reduce == nil:
		return "", nil, steelyard.Unknown("reducer", name,
			[]string{"mean", "max", "majority", "mode", "median", "pass_at_K", "pass_k_K", "at_least_K"})
	case err == nil && k < 1:
		return "", nil, steelyard.Invalidf("reducer %q needs a number of at least 1", name)
	case err == nil && k > epochs:
		return "", nil, steelyard.Invalidf("reducer %q needs --epochs %d or more, and there are %d", name, k, max(1, epochs))
	}
	return spelled, reduce, nil
}

// reducersFor returns the reducers asked for and, given several epochs, the usual ones.
func reducersFor(asked []string, epochs int) map[string]reducer {
	var names []string
	if epochs > 1 {
		for _, k := range []int{1, 2, 5, 10, 100, epochs} {
			names = append(names, "pass_at_"+strconv.Itoa(k))
		}
		names = append(names, "mean", "majority", "max")
	}
	reducers := map[string]reducer{}
	for _, name := range append(names, asked...) {
		// An imported run may name a reducer that only its own tool has.
		if spelled, reduce, err := parseReducer(name, epochs); err == nil {
			reducers[spelled] = reduce
		}
	}
	return reducers
}

func point(passed bool) float64 {
	if passed {
		return 1
	}
	return 0
}
