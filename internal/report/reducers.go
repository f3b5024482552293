package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report/stats"
)

// A reducer turns the verdicts of a sample's epochs into one value from 0 to 1.
type reducer struct {
	name   string
	reduce func(passed []bool) float64
}

// CheckReducers refuses names that are unknown or need more epochs than there are.
func CheckReducers(names []string, epochs int) error {
	for _, name := range names {
		if _, err := parseReducer(name, epochs); err != nil {
			return err
		}
	}
	return nil
}

func parseReducer(name string, epochs int) (reducer, error) {
	spelled := strings.NewReplacer("-", "_", "@", "_at_", "^", "_k_").Replace(strings.ToLower(strings.TrimSpace(name)))
	if reduce, ok := plainReducer(spelled); ok {
		return reducer{spelled, reduce}, nil
	}
	cut := strings.LastIndex(spelled, "_")
	k, err := strconv.Atoi(spelled[cut+1:])
	family := spelled[:max(0, cut)]
	reduce, ok := countedReducer(family, k)
	switch {
	case err != nil || !ok:
		return reducer{}, steelyard.Unknown("reducer", name,
			[]string{"mean", "max", "majority", "mode", "median", "pass_at_K", "pass_k_K", "at_least_K"})
	case k < 1:
		return reducer{}, steelyard.Invalidf("reducer %q needs a number of at least 1", name)
	case k > epochs:
		return reducer{}, steelyard.Invalidf("reducer %q needs --epochs %d or more, and there are %d", name, k, max(1, epochs))
	}
	return reducer{fmt.Sprintf("%s_%d", family, k), reduce}, nil
}

func plainReducer(name string) (func([]bool) float64, bool) {
	half := func(tie func([]bool) float64) func([]bool) float64 {
		return func(passed []bool) float64 {
			if 2*countTrue(passed) == len(passed) {
				return tie(passed)
			}
			return point(2*countTrue(passed) > len(passed))
		}
	}
	reduce, ok := map[string]func([]bool) float64{
		"mean":     func(passed []bool) float64 { return float64(countTrue(passed)) / float64(len(passed)) },
		"max":      func(passed []bool) float64 { return point(slices.Contains(passed, true)) },
		"majority": half(func([]bool) float64 { return 0 }),
		"median":   half(func([]bool) float64 { return 0.5 }),
		"mode":     half(func(passed []bool) float64 { return point(passed[0]) }),
	}[name]
	return reduce, ok
}

func countedReducer(family string, k int) (func([]bool) float64, bool) {
	reduce, ok := map[string]func([]bool) float64{
		"pass_at":  func(passed []bool) float64 { return stats.PassAtK(len(passed), countTrue(passed), k) },
		"pass_k":   func(passed []bool) float64 { return stats.AllOfK(len(passed), countTrue(passed), k) },
		"at_least": func(passed []bool) float64 { return point(countTrue(passed) >= k) },
	}[family]
	return reduce, ok
}

// reducersFor returns the reducers asked for and, given several epochs, the usual ones.
func reducersFor(asked []string, epochs int) []reducer {
	var names []string
	if epochs > 1 {
		for _, k := range []int{1, 2, 5, 10, 100, epochs} {
			names = append(names, "pass_at_"+strconv.Itoa(k))
		}
		names = append(names, "mean", "majority", "max")
	}
	var reducers []reducer
	for _, name := range append(names, asked...) {
		// An imported run may name a reducer that only its own tool has.
		r, err := parseReducer(name, epochs)
		if err == nil && !slices.ContainsFunc(reducers, func(other reducer) bool { return other.name == r.name }) {
			reducers = append(reducers, r)
		}
	}
	return reducers
}

func countTrue(values []bool) (n int) {
	for _, value := range values {
		if value {
			n++
		}
	}
	return n
}

func point(passed bool) float64 {
	if passed {
		return 1
	}
	return 0
}
