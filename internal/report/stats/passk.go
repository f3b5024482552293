package stats

// PassAtK is the unbiased estimate of the chance that k tries hold a correct
// one, from n tries of which some were correct (Chen et al., 2021).
func PassAtK(n, correct, k int) float64 { return 1 - AllOfK(n, n-correct, k) }

// AllOfK is the unbiased estimate of the chance that k tries are all correct.
func AllOfK(n, correct, k int) float64 {
	chance := 1.0
	for i := range k {
		chance *= float64(max(0, correct-i)) / float64(n-i)
	}
	return chance
}
