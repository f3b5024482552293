package stats

import (
	"cmp"
	"slices"
)

// Holm adjusts p-values for their number (Holm, 1979). However the tests depend
// on each other, the chance that any true null falls under a level is at most that level.
func Holm(pValues []float64) []float64 {
	order := make([]int, len(pValues))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(pValues[a], pValues[b]) })
	adjusted, floor := make([]float64, len(pValues)), 0.0
	for rank, i := range order {
		floor = min(1, max(floor, float64(len(order)-rank)*pValues[i]))
		adjusted[i] = floor
	}
	return adjusted
}
