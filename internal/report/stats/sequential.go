package stats

// Conclusion is what a [Sequential] test has shown. It is empty while that is nothing.
type Conclusion string

// The conclusions.
const (
	Worse        Conclusion = "worse"
	Better       Conclusion = "better"
	WithinMargin Conclusion = "within_margin"
)

// Sequential tests a paired difference after every cluster, and may be stopped at
// any of them. It is the test by betting of Waudby-Smith and Ramdas ("Estimating
// means of bounded random variables by betting", 2024).
//
// Clusters must come in a random order in which each has a chance in proportion to
// its size (Shekhar et al., "Risk-limiting financial audits via weighted sampling
// without replacement", 2023). A cluster's mean is then an unbiased estimate of
// the mean of all the samples that are left.
type Sequential struct {
	// Samples is how many the whole benchmark has.
	Samples int
	// Margin is the difference that does not matter, and Alpha the chance of an error.
	Margin, Alpha float64

	seen                                    int
	sum                                     float64
	worse, better, belowMargin, aboveMargin wealth
}

// Add counts a cluster, given its size and the sum of its differences.
func (s *Sequential) Add(size int, sum float64) Conclusion {
	mean := sum / float64(size)
	// rest is what the samples that are left must average for the whole to differ by delta.
	rest := func(delta float64) float64 { return (delta*float64(s.Samples) - s.sum) / float64(s.Samples-s.seen) }
	// Two equal models differ a little on any finite benchmark. So a direction has to
	// beat zero both as the benchmark's own difference and as the models'.
	s.worse.betBelow(min(0, rest(0)), mean)
	s.better.betBelow(-max(0, rest(0)), -mean)
	s.belowMargin.betBelow(rest(s.Margin), mean)
	s.aboveMargin.betBelow(-rest(-s.Margin), -mean)
	s.seen, s.sum = s.seen+size, s.sum+sum

	switch enough := 2 / s.Alpha; {
	case s.worse.highest >= enough:
		return Worse
	case s.better.highest >= enough:
		return Better
	case s.belowMargin.highest >= enough && s.aboveMargin.highest >= enough:
		return WithinMargin
	}
	return ""
}

// Delta is the mean difference so far.
func (s *Sequential) Delta() (delta float64, samples int) {
	return s.sum / float64(max(1, s.seen)), s.seen
}

// stakes are the shares of its wealth that each of several bettors risks on a cluster.
var stakes = [...]float64{0.1, 0.25, 0.45, 0.65, 0.85}

// wealth starts at 1. If the bets are fair or worse, the chance that it ever
// reaches k is at most 1/k (Ville's inequality).
type wealth struct {
	gains   [len(stakes)]float64
	highest float64
}

// betBelow bets that a value from -1 to 1 tends to lie below null.
func (w *wealth) betBelow(null, value float64) {
	null = max(null, -1)
	worstLoss := max(1-null, 1)
	total := 0.0
	for i, stake := range stakes {
		w.gains[i] += (1 + w.gains[i]) * stake * (null - value) / worstLoss
		total += 1 + w.gains[i]
	}
	w.highest = max(w.highest, total/float64(len(stakes)))
}

// InProportionToSize groups shuffled samples by cluster, in the order in which each
// cluster first appears. That is the order which [Sequential] needs.
func InProportionToSize[S any](shuffled []S, clusterOf func(S) int) (clusters [][]S) {
	place := map[int]int{}
	for _, sample := range shuffled {
		cluster := clusterOf(sample)
		if _, seen := place[cluster]; !seen {
			place[cluster], clusters = len(clusters), append(clusters, nil)
		}
		clusters[place[cluster]] = append(clusters[place[cluster]], sample)
	}
	return clusters
}
