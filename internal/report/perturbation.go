package report

import (
	"maps"
	"slices"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/stats"
)

// Perturbation compares rewritten problems with the originals that they came from.
type Perturbation struct {
	Name string `json:"name"`
	// Original and Perturbed are the scores of the two sides of the pairs.
	Original  float64 `json:"original"`
	Perturbed float64 `json:"perturbed"`
	stats.Difference
}

// originPairs pairs each perturbed sample with the original in its cluster.
type originPairs struct {
	cluster int
	// scores holds those of the current cluster's samples, by perturbation.
	scores map[string][]float64
	pairs  map[string]*pairedMeans
}

// pairedMeans accumulates the two sides of a comparison and their difference.
type pairedMeans struct {
	before, after float64
	difference    stats.Mean
}

func (p *pairedMeans) add(cluster int, before, after float64) {
	p.before += before
	p.after += after
	p.difference.Add(cluster, after-before)
}

func (p *pairedMeans) result() (before, after float64, difference stats.Difference) {
	difference = p.difference.Difference()
	n := float64(max(1, difference.N))
	return p.before / n, p.after / n, difference
}

func (o *originPairs) add(epochs []Entry) {
	kind := epochs[0].Class.Groups[perturbationKey]
	if kind == "" {
		return
	}
	if o.scores == nil {
		o.scores, o.pairs = map[string][]float64{}, map[string]*pairedMeans{}
	}
	if epochs[0].cluster != o.cluster {
		o.closeCluster()
		o.cluster = epochs[0].cluster
	}
	outcomes := make([]steelyard.Outcome, len(epochs))
	for i, entry := range epochs {
		outcomes[i] = entry.Class.Outcome
	}
	if score, judged := judgedScore(outcomes); judged {
		o.scores[kind] = append(o.scores[kind], score)
	}
}

func (o *originPairs) closeCluster() {
	defer clear(o.scores)
	originals := o.scores[unperturbed]
	if len(originals) == 0 {
		return
	}
	original := 0.0
	for _, score := range originals {
		original += score / float64(len(originals))
	}
	for kind, scores := range o.scores {
		if kind == unperturbed {
			continue
		}
		if o.pairs[kind] == nil {
			o.pairs[kind] = new(pairedMeans)
		}
		for _, score := range scores {
			o.pairs[kind].add(o.cluster, original, score)
		}
	}
}

func (o *originPairs) drops() []Perturbation {
	o.closeCluster()
	var drops []Perturbation
	for _, kind := range slices.Sorted(maps.Keys(o.pairs)) {
		original, perturbed, difference := o.pairs[kind].result()
		drops = append(drops, Perturbation{kind, original, perturbed, difference})
	}
	return drops
}

// judgedScore is a sample's share of correct epochs, among those that were judged.
func judgedScore(outcomes []steelyard.Outcome) (score float64, judged bool) {
	n := 0
	for _, outcome := range outcomes {
		if outcome != steelyard.Error {
			n++
			score += point(outcome == steelyard.Correct)
		}
	}
	return score / float64(max(1, n)), n > 0
}
