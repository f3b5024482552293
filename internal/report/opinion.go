package report

import (
	"context"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/reasoning"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// mostDisputes bounds a list whose rows must each be read in full.
const mostDisputes = 1000

// SecondOpinion is where a judge disagrees with the headline's rule. The judge's
// score is the alternate that Rule names.
type SecondOpinion struct {
	Rule string `json:"rule"`
	// Accepts counts the rows that only the judge accepts, and Rejects those that only the headline does.
	Accepts       int       `json:"accepts"`
	Rejects       int       `json:"rejects"`
	Disagreements []Dispute `json:"disagreements"`
}

// Dispute is a row on which two verdicts differ, with its texts cut short.
type Dispute struct {
	ID    string `json:"id"`
	Epoch int    `json:"epoch"`
	// Verdict is correct or wrong: the judge's, if it was asked.
	Verdict steelyard.Outcome `json:"verdict"`
	ByJudge bool              `json:"by_judge"`
	Answer  string            `json:"answer"`
	Target  string            `json:"target"`
	Reason  string            `json:"reason"`
}

func (r *Result) readSecondOpinion(ctx context.Context, run *store.Run) error {
	task := r.Verdicts.Task
	rule := task.Scoring().Opinion()
	if rule == "" {
		return nil
	}
	opinion := &SecondOpinion{Rule: rule, Disagreements: []Dispute{}}
	for _, entry := range r.Verdicts.Entries {
		accepted, given := entry.Class.Alternates[rule]
		switch {
		case !given || accepted == entry.Class.passed():
			continue
		case accepted:
			opinion.Accepts++
		default:
			opinion.Rejects++
		}
		if len(opinion.Disagreements) < mostDisputes {
			dispute, err := readDispute(ctx, run, task, entry.Key)
			if err != nil {
				return err
			}
			opinion.Disagreements = append(opinion.Disagreements, dispute)
		}
	}
	r.SecondOpinion = opinion
	return nil
}

func readDispute(ctx context.Context, run *store.Run, task store.Task, key store.Key) (Dispute, error) {
	const longest = 300
	row, err := run.Row(ctx, task, key)
	if err != nil {
		return Dispute{}, err
	}
	v := row.Verdict
	accepted, answer, reason := v.Outcome == steelyard.Correct, v.Answer, v.Explanation
	if row.Response != nil && (answer == "" || task.Scoring().SecondOpinion != "") { // a second opinion is of the whole reply
		_, answer = row.Response.Parts()
	}
	calls, err := run.CallsBehind(ctx, row)
	if opinion, given := v.Alternates[task.Scoring().Opinion()]; given && len(calls) > 0 {
		accepted = opinion
		_, reason = reasoning.Split(calls[0].Reply.Message.Text())
	}
	return Dispute{
		ID: row.ID, Epoch: key.Epoch, Verdict: outcomeOf(accepted), ByJudge: len(calls) > 0,
		Answer: phrase.Abridge(answer, longest), Target: phrase.Abridge(row.Sample.Target, longest), Reason: phrase.Abridge(reason, longest),
	}, err
}

func outcomeOf(accepted bool) steelyard.Outcome {
	if accepted {
		return steelyard.Correct
	}
	return steelyard.Wrong
}
