package report

import (
	"maps"
	"slices"

	"github.com/steelyard-eval/steelyard/internal/report/stats"
)

// grouped holds an accumulator for each grouping and group.
type grouped[A any] map[[2]string]*A

func (g grouped[A]) of(groups map[string]string) (accumulators []*A) {
	for grouping, group := range groups {
		key := [2]string{grouping, group}
		if g[key] == nil {
			g[key] = new(A)
		}
		accumulators = append(accumulators, g[key])
	}
	return accumulators
}

// regroup nests the results of accumulators by grouping, then group.
func regroup[A, R any](m grouped[A], result func(*A) R) map[string]map[string]R {
	groupings := map[string]map[string]R{}
	for key, accumulator := range m {
		if groupings[key[0]] == nil {
			groupings[key[0]] = map[string]R{}
		}
		groupings[key[0]][key[1]] = result(accumulator)
	}
	return groupings
}

// estimate fills in the headline and every score that stands beside it.
func (r *Result) estimate() {
	var (
		headline       stats.Mean
		groups, labels = grouped[stats.Mean]{}, grouped[stats.Mean]{}
		details        = r.Verdicts.failureLabels()
		rules          = r.Verdicts.Task.Scoring().Alternates
		underRule      = make([]stats.Mean, len(rules))
		reducers       = reducersFor(r.Verdicts.Task.Reducers, r.Epochs)
		reduced        = make([]stats.Mean, len(reducers))
		passed         []bool
		origins        originPairs
	)
	countsIn := map[*Class][]*stats.Mean{}
	for _, class := range r.Verdicts.Classes {
		kinds := maps.Clone(class.Labels)
		maps.DeleteFunc(kinds, func(label, _ string) bool { return details[label] })
		countsIn[class] = slices.Concat(groups.of(class.Groups), labels.of(kinds), []*stats.Mean{&headline})
	}

	for _, sample := range r.Verdicts.byCluster() {
		cluster, epochs := r.Verdicts.identities[sample].cluster, r.Verdicts.epochsOf(sample)
		passed = passed[:0]
		for _, entry := range epochs {
			passed = append(passed, entry.Class.passed())
			for _, mean := range countsIn[entry.Class] {
				mean.Add(cluster, point(entry.Class.passed()))
			}
			for i, rule := range rules {
				underRule[i].Add(cluster, point(entry.Class.PassedUnder(rule.Name)))
			}
		}
		for i, reducer := range reducers {
			reduced[i].AddTrials(cluster, reducer.reduce(passed), r.Epochs)
		}
		origins.add(cluster, epochs)
	}

	r.Estimate = headline.Proportion()
	r.Bounds = [2]float64{0, 1}
	if n := float64(r.N); n > 0 {
		r.Coverage = float64(r.Judged()) / n
		r.Bounds = [2]float64{r.Score, float64(r.Outcomes.Correct+r.Outcomes.Error) / n}
	}
	r.Groups = regroup(groups, (*stats.Mean).Proportion)
	r.Diagnosis.Labels = regroup(labels, (*stats.Mean).Proportion)
	r.Diagnosis.Perturbations = origins.drops()
	for i, rule := range rules {
		r.addAlternate(rule, underRule[i].Proportion())
	}
	r.Reducers = map[string]stats.Estimate{}
	for i, reducer := range reducers {
		estimate := reduced[i].Proportion()
		estimate.N = r.Samples
		r.Reducers[reducer.name] = estimate
	}
}
