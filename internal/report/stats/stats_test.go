package stats_test

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/steelyard-eval/steelyard/internal/report/stats"
)

func independent(counts map[float64]int) *stats.Mean {
	var mean stats.Mean
	cluster := 0
	for value, n := range counts {
		for range n {
			cluster++
			mean.Add(cluster, value)
		}
	}
	return &mean
}

func TestIndependentSamplesGetWilsonsInterval(t *testing.T) {
	// Newcombe (1998), "Two-sided confidence intervals for the single proportion".
	for _, c := range []struct {
		correct, n int
		low, high  float64
	}{{81, 263, 0.2553, 0.3662}, {15, 148, 0.0624, 0.1605}, {0, 20, 0, 0.1611}, {1, 29, 0.0061, 0.1718}, {20, 20, 0.8389, 1}} {
		got := independent(map[float64]int{1: c.correct, 0: c.n - c.correct}).Proportion().CI95
		if math.Abs(got[0]-c.low) > 5e-5 || math.Abs(got[1]-c.high) > 5e-5 {
			t.Errorf("%d of %d: %v, want [%v %v]", c.correct, c.n, got, c.low, c.high)
		}
	}
}

func TestCopiesAddNoPrecision(t *testing.T) {
	for _, correct := range []int{0, 12, 30} {
		var once, often stats.Mean
		for i := range 30 {
			value := float64(min(1, max(0, correct-i)))
			once.Add(i, value)
			often.AddTrials(i, value, 10)
		}
		a, b := once.Proportion(), often.Proportion()
		if math.Abs(a.StdErr-b.StdErr) > 1e-9 || math.Abs(a.CI95[0]-b.CI95[0]) > 1e-9 || math.Abs(a.CI95[1]-b.CI95[1]) > 1e-9 {
			t.Errorf("%d of 30: %+v once, but %+v ten times over", correct, a, b)
		}
	}
}

// population draws clusters of 1 to 5 samples. With the chance tie, a cluster's samples all agree.
type population struct {
	clusters int
	tie      float64
}

func (p population) draw(random *rand.Rand, value func() float64) *stats.Mean {
	var mean stats.Mean
	for cluster := range p.clusters {
		tied, shared := random.Float64() < p.tie, value()
		for range 1 + random.IntN(5) {
			if tied {
				mean.Add(cluster, shared)
			} else {
				mean.Add(cluster, value())
			}
		}
	}
	return &mean
}

// simulate gives the share of experiments in which something holds.
func simulate(holds func(*rand.Rand) bool) float64 {
	const experiments = 3000
	random, n := rand.New(rand.NewPCG(1, 2)), 0.0
	for range experiments {
		if holds(random) {
			n++
		}
	}
	return n / experiments
}

// trit is 1 with the chance up, -1 with the chance down, and else 0.
func trit(random *rand.Rand, up, down float64) func() float64 {
	return func() float64 {
		switch draw := random.Float64(); {
		case draw < up:
			return 1
		case draw < up+down:
			return -1
		}
		return 0
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	for _, p := range []population{{8, 0.5}, {25, 0}, {25, 0.5}, {25, 1}, {250, 0}, {250, 0.5}} {
		// Few clusters allow few outcomes, so no interval can hit 95% exactly there.
		least, most := 0.925, 0.999
		if p.clusters > 100 {
			least, most = 0.935, 0.97
		}
		check := func(what string, truth float64, interval func(*rand.Rand) [2]float64) {
			coverage := simulate(func(random *rand.Rand) bool {
				bounds := interval(random)
				return bounds[0] <= truth && truth <= bounds[1]
			})
			t.Logf("%+v, %s of %.2f: %.3f", p, what, truth, coverage)
			if coverage < least || coverage > most {
				t.Errorf("%+v: a %s of %.2f is covered %.3f of the time", p, what, truth, coverage)
			}
		}
		for _, score := range []float64{0.05, 0.5, 0.88} {
			check("score", score, func(r *rand.Rand) [2]float64 { return p.draw(r, trit(r, score, 0)).Proportion().CI95 })
		}
		for _, flips := range [][2]float64{{0.1, 0.1}, {0.2, 0.05}} {
			check("difference", flips[0]-flips[1], func(r *rand.Rand) [2]float64 { return p.draw(r, trit(r, flips[0], flips[1])).Difference().CI95 })
		}
	}
}

func TestAFewFlipsProveNothing(t *testing.T) {
	// The exact sign test also needs six flips one way.
	for lost := range 9 {
		for _, unchanged := range []int{0, 100, 5000} {
			d := independent(map[float64]int{-1: lost, 0: unchanged}).Difference()
			if lost <= 4 && d.Significant() || lost >= 6 && !d.Significant() {
				t.Errorf("%d lost and %d unchanged: p = %.3f", lost, unchanged, d.PValue)
			}
		}
	}
}

func TestTheSamplesNeededSettleIt(t *testing.T) {
	needed := independent(map[float64]int{1: 24, -1: 16, 0: 160}).Difference().SamplesNeeded()
	power := simulate(func(random *rand.Rand) bool {
		var mean stats.Mean
		value := trit(random, 0.12, 0.08)
		for i := range needed {
			mean.Add(i, value())
		}
		return mean.Difference().Significant()
	})
	if power < 0.75 || power > 0.88 {
		t.Errorf("%d samples show the difference %.2f of the time, want about 0.8", needed, power)
	}
}

func TestEstimatesAreCoherent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var score, change stats.Mean
		for cluster, values := range rapid.SliceOf(rapid.SliceOfN(rapid.IntRange(-3, 3), 1, 4)).Draw(t, "clusters") {
			for _, value := range values {
				score.Add(cluster, math.Abs(float64(value))/3)
				change.Add(cluster, float64(value)/3)
			}
		}
		within := func(least, value float64, bounds [2]float64) bool {
			return least <= bounds[0] && bounds[0] <= value && value <= bounds[1] && bounds[1] <= 1 && bounds[0] < bounds[1]
		}
		if e := score.Proportion(); !within(0, e.Score, e.CI95) || math.IsNaN(e.StdErr) {
			t.Errorf("%+v", e)
		}
		d := change.Difference()
		if !within(-1, d.Delta, d.CI95) || !(0 <= d.PValue && d.PValue <= 1) || d.Significant() != (d.CI95[0] > 0 || d.CI95[1] < 0) {
			t.Errorf("%+v", d)
		}
	})
}

func TestPassAtKCountsEveryChoiceOfTries(t *testing.T) {
	const n = 7
	for correct := range n + 1 {
		for k := 1; k <= n; k++ {
			var choices, some, all float64
			for chosen := range uint(1 << n) {
				if hits := bits.OnesCount(chosen & (1<<correct - 1)); bits.OnesCount(chosen) == k {
					choices, some, all = choices+1, some+float64(min(hits, 1)), all+float64(hits/k)
				}
			}
			if math.Abs(stats.PassAtK(n, correct, k)-some/choices) > 1e-12 || math.Abs(stats.AllOfK(n, correct, k)-all/choices) > 1e-12 {
				t.Errorf("%d of %d correct, k = %d", correct, n, k)
			}
		}
	}
}

func TestIntervalsCoverTheMeanOfPartialCredit(t *testing.T) {
	// Each is a bag of equally likely values.
	bags := map[string][]float64{
		"even":         {0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1},
		"like F1":      {0, 0, 0.4, 0.5, 0.67, 0.8, 1, 1, 1, 1},
		"rare zeros":   append(slices.Repeat([]float64{0.9}, 19), 0),
		"rare ones":    append(slices.Repeat([]float64{0.5}, 9), 1),
		"mostly right": append(slices.Repeat([]float64{1}, 17), 0.8, 0.6, 0),
	}
	for name, bag := range bags {
		truth := 0.0
		for _, value := range bag {
			truth += value / float64(len(bag))
		}
		for _, p := range []population{{8, 0.5}, {25, 0}, {25, 1}, {250, 0.5}} {
			draw := func(r *rand.Rand) float64 { return bag[r.IntN(len(bag))] }
			score := simulate(func(r *rand.Rand) bool {
				bounds := p.draw(r, func() float64 { return draw(r) }).Proportion().CI95
				return bounds[0] <= truth && truth <= bounds[1]
			})
			difference := simulate(func(r *rand.Rand) bool {
				bounds := p.draw(r, func() float64 { return draw(r) - 0.9*draw(r) }).Difference().CI95
				return bounds[0] <= 0.1*truth && 0.1*truth <= bounds[1]
			})
			t.Logf("%s, %+v: score %.3f, difference %.3f", name, p, score, difference)
			if min(score, difference) < 0.925 || p.clusters > 100 && max(score, difference) > 0.985 {
				t.Errorf("%s, %+v: the score is covered %.3f of the time, and the difference %.3f", name, p, score, difference)
			}
		}
	}
}
