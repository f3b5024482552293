package eval

import (
	"context"
	"fmt"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/replay"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// pairReplies settles which line of a replay file answers each selected sample.
func (p *plan) pairReplies(ctx context.Context, t *task) (err error) {
	if !t.callsModel() || p.model.replies == nil {
		return nil
	}
	if t.replies, err = pair(ctx, p.model.replies, t); err != nil {
		return fmt.Errorf("%s: %w", t.benchmark.Name, err)
	}
	if err := p.checkSameReplay(ctx, t); err != nil {
		return err
	}
	notify := steelyard.Notify(p.record.notify)
	if t.replies.Moved > 0 {
		notify.Warnf("%s: rows have moved since the replay file was written, so replies were paired by their questions; %d of them stand under another id there",
			t.benchmark.Name, t.replies.Moved)
	}
	if ids := t.replies.Unanswered; len(ids) > 0 {
		notify.Warnf("%s: the replay file has no reply to the question of sample %s (%d in all): the line with its id answers another question, and is not used for it",
			t.benchmark.Name, ids[0], len(ids))
	}
	return nil
}

func pair(ctx context.Context, file *replay.File, t *task) (*replay.Pairing, error) {
	if !file.NamesQuestions() {
		return file.ByID(t.benchmark.Name), nil
	}
	var samples []replay.Sample
	err := t.selected.Each(ctx, t.data, func(_ int, sample steelyard.Sample) error {
		samples = append(samples, replay.SampleOf(sample, t.prompt(sample)))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return file.Pair(t.benchmark.Name, samples)
}

// checkSameReplay refuses a replay file that says something else than the run's
// stored replies, which would be scored in place of the new ones.
func (p *plan) checkSameReplay(ctx context.Context, t *task) error {
	stored, held := p.earlier.task(t.stored.ID)
	if !held || p.solver.Solver != nil {
		return nil
	}
	for row, err := range p.record.store.Rows(ctx, store.Query{Task: stored, Full: true, NoPrompt: true}) {
		if err != nil {
			return err
		}
		reply, found, err := t.replies.Reply(row.ID, row.Key.Epoch)
		if err != nil {
			return err
		}
		if found && row.Response != nil && reply.Text != row.Response.Text {
			return p.refuse([]string{difference("the replay file's reply to sample "+row.ID, row.Response.Text, reply.Text)})
		}
	}
	return nil
}
