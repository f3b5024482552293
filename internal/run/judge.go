package run

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// Judge turns responses into verdicts.
type Judge struct {
	Scorer steelyard.Scorer
	// Reference, if set, gives the reply that must pass before a failure in the
	// sandbox is held against the model.
	Reference func(steelyard.Sample) string
	// Sandbox is nil for a scorer that runs no program.
	Sandbox *Executor
	// Backlog is how many responses may be with the scorer at once.
	Backlog func() int
	// NoCache reuses no verdict on an answer.
	NoCache bool
	// Maintenance marks a check of the installation, whose responses are all empty.
	Maintenance bool

	// references holds, by sample key, a func() (steelyard.Score, error) that
	// scores the reference once for all epochs.
	references sync.Map
}

func (p *pipeline) judgeAll(ctx context.Context) {
	scorers := newPool(p.Judge.Backlog)
	defer scorers.wait()
	for row, err := range p.queue.rows(ctx) {
		if err != nil {
			p.abandon(err)
			return
		}
		if !scorers.start(ctx, func() { p.judge(ctx, row) }) {
			return
		}
	}
}

func (p *pipeline) judge(ctx context.Context, row *store.Row) {
	verdict, err := p.Judge.verdict(ctx, *row)
	if err != nil {
		p.fail(ctx, *row, store.CauseScorer, err)
		return
	}
	p.settle(*row, verdict)
}

// verdict scores a response without its reasoning.
func (j *Judge) verdict(ctx context.Context, row store.Row) (store.Verdict, error) {
	_, answer := row.Response.Parts()
	verdict, err := j.scoreAnswer(ctx, row, answer)
	if j.Maintenance {
		return verdict, err
	}
	return WithReply(verdict, *row.Response), err
}

// WithReply adds to a scorer's verdict what the scorer cannot see: the reply's
// reasoning, and the way in which it ended.
func WithReply(verdict store.Verdict, response store.Response) store.Verdict {
	thinking, answer := response.Parts()
	blank := strings.TrimSpace(answer) == ""
	switch {
	case blank && thinking != "":
		verdict.Reasoning = store.ReasoningOnly
	case answer != response.Text:
		verdict.Reasoning = store.ReasoningInline
	}
	if verdict.Outcome == steelyard.Correct || verdict.Outcome == steelyard.Error {
		return verdict
	}
	if verdict.Reasoning == store.ReasoningOnly {
		verdict.Cause, verdict.Explanation = store.CauseOnlyReasoning, "The reply holds reasoning and no answer."
	} else if blank {
		verdict.Cause, verdict.Explanation = store.CauseEmpty, "The reply is empty."
	}
	verdict.Score = withStop(verdict.Score, response.Stop)
	return verdict
}

func (j *Judge) scoreAnswer(ctx context.Context, row store.Row, answer string) (store.Verdict, error) {
	request := steelyard.ScoreRequest{Sample: row.Sample, Response: answer}
	if j.Sandbox == nil {
		score, err := j.score(ctx, request)
		return store.Verdict{Score: score}, err
	}

	policy := reuseAll
	if j.NoCache {
		policy = reuseNothing
	}
	session := j.Sandbox.session(row.ID, policy)
	request.Sandbox = session
	score, err := j.score(ctx, request)
	if err != nil {
		return store.Verdict{}, err
	}
	verdict := store.Verdict{Score: score, ExecTime: session.elapsed, Where: session.where}
	if score.Outcome != steelyard.Correct && session.ran {
		reference, err := j.scoreReference(ctx, row)
		if err != nil {
			return store.Verdict{}, fmt.Errorf("check the reference solution: %w", err)
		}
		if reference.Outcome != steelyard.Correct {
			verdict.Score = steelyard.Score{
				Outcome: steelyard.Error, Cause: store.CauseReference, Answer: score.Answer,
				Explanation: "The reference solution fails here too, so the environment is at fault, not the answer. " + reference.Explanation,
			}
			return verdict, nil
		}
	}
	session.remember()
	return verdict, nil
}

func (j *Judge) score(ctx context.Context, request steelyard.ScoreRequest) (steelyard.Score, error) {
	score, err := j.Scorer.Score(ctx, request)
	if err != nil {
		return score, err
	}
	switch score.Outcome {
	case steelyard.Correct, steelyard.Wrong, steelyard.Unparsed, steelyard.Timeout:
		return score, nil
	default:
		return score, fmt.Errorf("the scorer gave the outcome %q, not correct, wrong, unparsed or timeout", score.Outcome)
	}
}

func (j *Judge) scoreReference(ctx context.Context, row store.Row) (steelyard.Score, error) {
	sample, reply := row.Sample, ""
	if j.Reference != nil {
		reply = j.Reference(sample)
	}
	if reply == "" {
		return steelyard.Score{Outcome: steelyard.Correct}, nil
	}
	once, _ := j.references.LoadOrStore(row.Key.Sample, sync.OnceValues(func() (steelyard.Score, error) {
		session := j.Sandbox.session(sample.ID, reusePasses)
		score, err := j.score(ctx, steelyard.ScoreRequest{Sample: sample, Response: reply, Sandbox: session})
		if err == nil && score.Outcome == steelyard.Correct {
			session.remember()
			return steelyard.Score{Outcome: steelyard.Correct}, nil
		}
		return score, err
	}))
	return once.(func() (steelyard.Score, error))()
}

// withStop lets the way in which a reply ended explain why it is not correct.
func withStop(score steelyard.Score, stop steelyard.StopReason) steelyard.Score {
	switch {
	case stop == steelyard.StopFiltered:
		score.Outcome, score.Cause = steelyard.Refused, string(steelyard.Refused)
		score.Explanation = "The provider filtered the request or the reply. " + score.Explanation
	case stop == steelyard.StopMaxTokens:
		score.Outcome, score.Cause = steelyard.Truncated, string(steelyard.Truncated)
		score.Explanation = "The reply was cut at the token cap. " + score.Explanation
	}
	return score
}
