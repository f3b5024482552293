package eval

import (
	"cmp"
	"context"
	"fmt"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/replay"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// pairReplies settles which line of a replay file answers each selected sample.
func (a *attempt) pairReplies(ctx context.Context) error {
	if a.model == nil || a.model.replies == nil {
		return nil
	}
	a.model.pairings = map[*plan]*replay.Pairing{}
	for _, p := range a.plans {
		if !p.asks || p.benchmark.Maintenance {
			continue
		}
		pairing, err := pair(ctx, a.model.replies, p)
		if err != nil {
			return fmt.Errorf("%s: %w", p.benchmark.Name, err)
		}
		if err := a.checkSameReplay(ctx, p, pairing); err != nil {
			return err
		}
		a.model.pairings[p] = pairing
		notify := steelyard.Notify(a.notify)
		if pairing.Moved > 0 {
			notify.Warnf("%s: rows have moved since the replay file was written, so replies were paired by their questions; %d of them stand under another id there",
				p.benchmark.Name, pairing.Moved)
		}
		if ids := pairing.Unanswered; len(ids) > 0 {
			notify.Warnf("%s: the replay file has no reply to the question of sample %s (%d in all): the line with its id answers another question, and is not used for it",
				p.benchmark.Name, ids[0], len(ids))
		}
	}
	return nil
}

func pair(ctx context.Context, file *replay.File, p *plan) (*replay.Pairing, error) {
	if !file.NamesQuestions() {
		return file.ByID(p.benchmark.Name), nil
	}
	var samples []replay.Sample
	err := p.selected.Each(ctx, p.data, func(_ int, sample steelyard.Sample) error {
		samples = append(samples, replay.SampleOf(sample, p.prompt(sample)))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return file.Pair(p.benchmark.Name, samples)
}

// checkSameReplay refuses a replay file that says something else than the run's
// stored replies, which would be scored in place of the new ones.
func (a *attempt) checkSameReplay(ctx context.Context, p *plan, pairing *replay.Pairing) error {
	if a.earlier == nil || a.earlier.blank || p.record.ID > len(a.earlier.tasks) || a.solver.Solver != nil {
		return nil
	}
	for row, err := range a.store.Rows(ctx, store.Query{Task: a.earlier.tasks[p.record.ID-1], Full: true, NoPrompt: true}) {
		if err != nil {
			return err
		}
		reply, found, err := pairing.Reply(row.ID, row.Key.Epoch)
		if err != nil {
			return err
		}
		if found && row.Response != nil && reply.Text != row.Response.Text {
			return a.refuse([]string{difference("the replay file's reply to sample "+row.ID, row.Response.Text, reply.Text)})
		}
	}
	return nil
}

// replayed is a model that says what a file says.
type replayed struct{ pairing *replay.Pairing }

func (r replayed) Generate(ctx context.Context, req steelyard.GenerateRequest) (steelyard.Reply, error) {
	stored, found, err := r.pairing.Reply(req.SampleID, req.Epoch)
	if err != nil {
		return steelyard.Reply{}, steelyard.Fatalf("%w", err)
	}
	if !found {
		return steelyard.Reply{}, fmt.Errorf("the replay file has no reply for sample %s, epoch %d", req.SampleID, req.Epoch)
	}
	reply, err := recorded{text: stored.Text, submits: true}.Generate(ctx, req)
	reply.Message.Reasoning, reply.Stop = stored.Reasoning, cmp.Or(stored.Stop, reply.Stop)
	return reply, err
}
