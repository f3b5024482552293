package custom

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// This file has what the rules that give partial credit share.

// A measure gives an answer's credit against one target, from 0 to 1, and says why.
type measure func(answer, target string) (credit float64, why string)

// creditBy makes p give an answer its best credit against any of a sample's targets.
func (p *protocol) creditBy(m measure) {
	p.scoreAnswer = func(_ context.Context, req steelyard.ScoreRequest, answer string) (steelyard.Score, error) {
		return m.best(req.Sample, answer), nil
	}
}

func (m measure) best(sample steelyard.Sample, answer string) steelyard.Score {
	targets, best, explanation := targetsOf(sample), -1.0, ""
	for _, target := range targets {
		if listsOthers(target, targets) {
			continue
		}
		if credit, why := m(answer, target); credit > best {
			best, explanation = credit, why
		}
	}
	score := steelyard.Score{Outcome: steelyard.Wrong, Value: &best, Answer: answer, Cause: "wrong_answer", Explanation: explanation}
	if best == 1 {
		score.Outcome, score.Cause = steelyard.Correct, ""
	} else if best > 0 {
		score.Cause = "partly_right"
	}
	return score
}

func (m measure) accepts(sample steelyard.Sample, answer string) bool {
	return m.best(sample, answer).Outcome == steelyard.Correct
}

// listsOthers recognises the cell that the other targets came from. Its words are
// those of them all, so it would earn a reply credit for naming several.
func listsOthers(target string, targets []string) bool {
	items, _ := dataset.SplitCell(target)
	return len(items) > 1 && target != targets[0] && slices.ContainsFunc(items, func(item string) bool { return asItLooks(item) == asItLooks(targets[0]) })
}

// creditUnlessOff is creditBy for the rules that scorer.partial_credit can make all or nothing.
func (d *definition) creditUnlessOff(p *protocol, metric string, m measure) error {
	partial, err := d.yesOrNo("scorer.partial_credit", cmp.Or(d.Scorer.PartialCredit, "true"))
	if partial {
		p.task.Metric = metric
	}
	p.creditBy(func(answer, target string) (float64, string) {
		credit, why := m(answer, target)
		if !partial && credit < 1 {
			return 0, why
		}
		return credit, why
	})
	return err
}

// f1 is the harmonic mean of precision and recall. Nothing matches nothing in full.
func f1(shared, given, wanted int) float64 {
	if given+wanted == 0 {
		return 1
	}
	return float64(2*shared) / float64(given+wanted)
}

// someOf quotes the first few of many texts.
func someOf(texts []string) string {
	const most = 5
	if len(texts) > most {
		return fmt.Sprintf("%.60q and %d more", texts[:most], len(texts)-most)
	}
	return fmt.Sprintf("%.60q", texts)
}
