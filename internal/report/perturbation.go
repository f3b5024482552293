package report

import (
	"maps"
	"slices"

	"github.com/steelyard-eval/steelyard/internal/report/stats"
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

func (o *originPairs) add(cluster int, epochs []Entry) {
	kind := epochs[0].Class.Groups[perturbationKey]
	if kind == "" {
		return
	}
	if o.scores == nil {
		o.scores, o.pairs = map[string][]float64{}, map[string]*pairedMeans{}
	}
	if cluster != o.cluster {
		o.closeCluster()
		o.cluster = cluster
	}
	if score, judged := judgedScore(epochs); judged {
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
		p := o.pairs[kind].paired()
		drops = append(drops, Perturbation{kind, p.ScoreA, p.ScoreB, p.Difference})
	}
	return drops
}
