package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
)

// Doubts lists the questions on which strong models agree with each other and
// not with the target. Its JSON is what doubts --json prints.
type Doubts struct {
	Results []BenchmarkDoubts `json:"results"`
}

// BenchmarkDoubts is one benchmark's part of [Doubts].
type BenchmarkDoubts struct {
	Benchmark string `json:"benchmark"`
	// Models names those whose answers count, and Questions is how many they were asked.
	Models    []string `json:"models"`
	Questions int      `json:"questions"`
	// Doubts begins with the strongest.
	Doubts []Doubt  `json:"doubts"`
	Notes  []string `json:"notes,omitempty"`
}

// Doubt is a question whose target may be wrong.
type Doubt struct {
	ID string `json:"id"`
	// ExcludeID is the ID, with its benchmark if the runs have several.
	ExcludeID string   `json:"exclude_id"`
	Question  string   `json:"question"`
	Images    []string `json:"images,omitempty"`
	Target    string   `json:"target"`
	Answer    string   `json:"answer"`
	// ForAnswer and ForTarget count the models that give each.
	ForAnswer int `json:"for_answer"`
	ForTarget int `json:"for_target"`

	// uses is how often the models give this answer, to any question.
	uses int
}

// DoubtOptions say whose answers count.
type DoubtOptions struct {
	Options
	// MinScore is the least score of a strong run. The default is a share of the best run's.
	MinScore *float64
	// EachRun counts runs apart even if they seem to be of one model.
	EachRun bool
}

// shareOfBest is how much of the best run's score a strong one has.
const shareOfBest = 0.75

// FindDoubts reads the runs in some folders.
func FindDoubts(ctx context.Context, dirs []string, options DoubtOptions) (Doubts, error) {
	byBenchmark := map[string][]runAnswers{}
	for _, dir := range dirs {
		all, err := readAnswers(ctx, dir, options.Options)
		if err != nil {
			return Doubts{}, err
		}
		for _, answers := range all {
			byBenchmark[answers.benchmark] = append(byBenchmark[answers.benchmark], answers)
		}
	}
	var (
		doubts Doubts
		notes  []string
		enough bool
	)
	for _, benchmark := range phrase.SortedKeys(byBenchmark) {
		b := BenchmarkDoubts{Benchmark: benchmark, Models: []string{}, Doubts: []Doubt{}}
		b.find(b.strong(byBenchmark[benchmark], options.MinScore), options.EachRun)
		for i, doubt := range b.Doubts {
			if b.Doubts[i].ExcludeID = doubt.ID; len(byBenchmark) > 1 {
				b.Doubts[i].ExcludeID = benchmark + ":" + doubt.ID
			}
		}
		doubts.Results, notes, enough = append(doubts.Results, b), append(notes, b.Notes...), enough || len(b.Models) > 1
	}
	if !enough {
		return Doubts{}, steelyard.Invalidf("it takes strong runs of at least two models on one benchmark to doubt a target.%s", phrase.Labelled(" ", strings.Join(notes, " ")))
	}
	return doubts, nil
}

func (b *BenchmarkDoubts) note(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

// strong leaves out the runs whose agreement would mean little.
func (b *BenchmarkDoubts) strong(runs []runAnswers, minScore *float64) []runAnswers {
	best := 0.0
	runs = slices.DeleteFunc(runs, func(r runAnswers) bool {
		if r.unfit != "" {
			b.note("%s is left out of %s, because %s.", r.run, b.Benchmark, r.unfit)
			return true
		}
		best = max(best, r.score)
		return false
	})
	least := *cmp.Or(minScore, new(shareOfBest*best))
	return slices.DeleteFunc(runs, func(r runAnswers) bool {
		if r.score < least {
			b.note("%s is left out, because it scores %s, which is under %s; --min-score changes that.", r.run, phrase.Percent(r.score), phrase.Percent(least))
		}
		return r.score < least
	})
}

// question holds what each model said to one question, in every run and epoch.
type question struct {
	*answered
	said map[string][]answer
}

// usualAnswer gives the answer that a model gave more often than not, if there is one.
func (q question) usualAnswer(model string) (answer, bool) {
	counts := map[string]int{}
	for _, a := range q.said[model] {
		if counts[a.key]++; 2*counts[a.key] > len(q.said[model]) {
			return a, a.key != noAnswer
		}
	}
	return answer{}, false
}

func (b *BenchmarkDoubts) find(runs []runAnswers, eachRun bool) {
	questions, uses := b.gather(runs, eachRun)
	b.Questions = len(questions)
	if !eachRun {
		b.dropTwins(questions)
	}
	for _, q := range questions {
		votes, texts := map[string]int{}, map[string]string{}
		for _, model := range b.Models {
			if a, ok := q.usualAnswer(model); ok {
				votes[a.key], texts[a.key] = votes[a.key]+1, cmp.Or(texts[a.key], a.text)
			}
		}
		doubt := Doubt{ID: q.id, Question: q.question, Images: q.images, Target: q.target, ForTarget: votes[theTarget]}
		delete(votes, theTarget)
		for _, key := range slices.Sorted(maps.Keys(votes)) {
			if votes[key] > doubt.ForAnswer {
				doubt.Answer, doubt.ForAnswer, doubt.uses = texts[key], votes[key], uses[key]
			}
		}
		if doubt.ForAnswer >= 2 && doubt.ForAnswer > doubt.ForTarget {
			b.Doubts = append(b.Doubts, doubt)
		}
	}
	// Two models may well both say "no" by chance, but hardly both 37.4.
	slices.SortStableFunc(b.Doubts, func(x, y Doubt) int {
		return cmp.Or((y.ForAnswer-y.ForTarget)-(x.ForAnswer-x.ForTarget), x.uses-y.uses)
	})
}

// gather pairs the runs' questions, and counts the uses of each answer.
func (b *BenchmarkDoubts) gather(runs []runAnswers, eachRun bool) (questions []question, uses map[string]int) {
	at, runsOf, uses := map[string]int{}, map[string]int{}, map[string]int{}
	for _, r := range runs {
		model, changed := r.model, 0
		if eachRun {
			model = r.run
		}
		if runsOf[model]++; runsOf[model] == 1 {
			b.Models = append(b.Models, model)
		} else if runsOf[model] == 2 {
			b.note("The runs of %s count as one model; if they are different models under one name, add --each-run.", model)
		}
		for _, own := range r.questions {
			if _, known := at[own.id]; !known {
				at[own.id], questions = len(questions), append(questions, question{own, map[string][]answer{}})
			}
			q := questions[at[own.id]]
			if !q.digest.same(own.digest) {
				changed++
				continue
			}
			q.said[model] = append(q.said[model], own.answers...)
			for _, a := range own.answers {
				uses[plainAnswer(a.text)]++
			}
		}
		if changed > 0 {
			b.note("In %s, %s left out for having another question or target than in an earlier run.", r.run, phrase.Plural(changed, "sample is", "samples are"))
		}
	}
	return questions, uses
}

// dropTwins keeps one model from counting under two names. It never leaves fewer
// than two, since different models also share their misses where the targets are at fault.
func (b *BenchmarkDoubts) dropTwins(questions []question) {
	const fewest, suspect = 20, 0.8
	for _, later := range slices.Clone(b.Models) {
		for _, earlier := range b.Models[:slices.Index(b.Models, later)] {
			same, missed := sharedMisses(questions, earlier, later)
			if missed < fewest || float64(same) < suspect*float64(missed) {
				continue
			}
			consequence := "If they are one model, their agreement shows nothing."
			if len(b.Models) > 2 {
				b.Models = slices.DeleteFunc(b.Models, func(model string) bool { return model == later })
				consequence = "They seem to be one model, so only the first counts; --each-run counts both."
			}
			b.note("%s and %s give the same answer to %d of the %d questions that either misses. %s", earlier, later, same, missed, consequence)
			break
		}
	}
}

// sharedMisses counts the questions that either model misses, and those of them to which both give the same answer.
func sharedMisses(questions []question, a, b string) (same, missed int) {
	for _, q := range questions {
		x, aAnswered := q.usualAnswer(a)
		y, bAnswered := q.usualAnswer(b)
		if aAnswered && bAnswered && (x.key != theTarget || y.key != theTarget) {
			if missed++; x.key == y.key {
				same++
			}
		}
	}
	return same, missed
}
