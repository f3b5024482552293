package run

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// Answerer gets responses from a model.
type Answerer struct {
	// Model returns the model that answers a sample.
	Model func(steelyard.Sample) steelyard.Model
	// Blind marks a model that needs no image, such as a replay.
	Blind bool
	// Connections is how many samples may be in the model's hands at once.
	Connections func() int
	Prompt      func(steelyard.Sample) []steelyard.Message
	Images      Images
	// Solver is nil for one plain call.
	Solver steelyard.Solver
	// Sandbox runs the solver's programs.
	Sandbox *Executor
	Budget  *Budget
}

// unanswered is a row whose images are being read.
type unanswered struct {
	row    store.Row
	images func() ([][]byte, error)
}

func (p *pipeline) answerAll(ctx context.Context) {
	// Reading ahead keeps the connections from waiting for images.
	const readAhead = 64
	rows := make(chan unanswered, readAhead)
	var feeder sync.WaitGroup
	defer feeder.Wait()
	feeder.Go(func() {
		defer close(rows)
		if err := p.feed(ctx, rows); err != nil {
			p.abandon(err)
		}
	})
	if p.Answerer == nil {
		return
	}

	halfSolved, err := p.Store.HalfSolved(ctx)
	if err != nil {
		p.abandon(err)
	}
	calls := newPool(p.Answerer.Connections)
	defer calls.wait()
	for next := range rows {
		calls.start(p.asking, func() { p.answer(ctx, next, slices.Contains(halfSolved, next.row.Key)) })
	}
}

// feed sends each unsettled row to the stage that it needs.
func (p *pipeline) feed(ctx context.Context, rows chan<- unanswered) error {
	readers := newPool(func() int { return runtime.GOMAXPROCS(0) })
	defer readers.wait()
	var previous unanswered
	for row, err := range failedLast(p.Store.Rows(ctx, store.Query{Task: p.Record, Full: true, NoPrompt: true, Unsettled: true})) {
		switch {
		case err != nil:
			return err
		case row.Response != nil:
			p.enqueue(row)
		case p.Answerer != nil && p.asking.Err() == nil:
			if row.Digest.Images == "" || p.Record.NoImages {
				row.BindImages(p.Answerer.Images[row.Key.Sample])
			}
			next := unanswered{row: row, images: previous.images}
			if row.Key.Sample != previous.row.Key.Sample {
				next.images = sync.OnceValues(func() ([][]byte, error) { return p.loadImages(row) })
				if len(row.Sample.Images) > 0 {
					readers.start(p.asking, func() { _, _ = next.images() })
				}
			}
			rows <- next
			previous = next
		}
	}
	return nil
}

// failedLast holds back the rows that the model failed before. Asked first, they
// could make a row of rejections that stops every resumed run at the same place.
func failedLast(rows iter.Seq2[store.Row, error]) iter.Seq2[store.Row, error] {
	return func(yield func(store.Row, error) bool) {
		var failed []store.Row
		for row, err := range rows {
			if err == nil && row.Response == nil && row.Verdict.Cause != store.CauseNotRun {
				failed = append(failed, row)
			} else if !yield(row, err) {
				return
			}
		}
		for _, row := range failed {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// loadImages reads a sample's images, and stores any that the run lacks.
func (p *pipeline) loadImages(row store.Row) ([][]byte, error) {
	images, err := readImages(row.Sample.Images)
	switch {
	case err != nil || len(images) == 0 || row.Digest.Images != "":
	case p.Record.NoImages:
		p.Store.PutImageDigests(row.Key.Sample, images)
	default:
		p.Store.PutImages(row.Key.Sample, images)
	}
	return images, err
}

// answer keeps its place in the pool until the reply is on the disk, so a kill
// loses no more replies than there are connections.
func (p *pipeline) answer(ctx context.Context, next unanswered, halfSolved bool) {
	row := next.row
	images, err := next.images()
	if err != nil && !p.Answerer.Blind {
		p.fail(ctx, row, store.CauseData, err)
		return
	}
	sample := row.Sample
	sample.Images = slices.Clone(sample.Images)
	for i, content := range images {
		sample.Images[i].Read = func() ([]byte, error) { return content, nil }
	}

	response, err := p.solve(ctx, row.Key, sample, halfSolved)
	if err != nil {
		p.fail(ctx, row, store.CauseModel, err)
		return
	}
	if row.Verdict.Cause != store.CauseNotRun {
		p.Store.ClearVerdict(p.Record.Current, row.Key)
	}
	if err := p.Store.Flush(); err != nil {
		p.abandon(err)
		return
	}
	p.monitor.answered()
	row.Response = &response
	p.enqueue(row)
}

func (p *pipeline) enqueue(row store.Row) {
	if p.Judge != nil {
		p.queue.push(row)
	}
}

func (p *pipeline) solve(ctx context.Context, key store.Key, sample steelyard.Sample, halfSolved bool) (store.Response, error) {
	a := p.Answerer
	model := &journal{
		model: a.Model(sample), store: p.Store, budget: a.Budget, asking: p.asking,
		key: key, sampleID: sample.ID, plain: a.Solver == nil,
	}
	if halfSolved {
		var err error
		if model.earlier, err = p.Store.Calls(ctx, key); err != nil {
			return store.Response{}, err
		}
	}
	request := steelyard.SolveRequest{Messages: a.Prompt(sample), Generation: p.Record.Generation, Model: model}
	solver := steelyard.Solver(singleCall{})
	if a.Solver != nil {
		solver = a.Solver
		request.Sandbox = a.Sandbox.session(sample.ID, reuseNothing)
	}
	solution, err := solver.Solve(ctx, request)
	if err != nil {
		return store.Response{}, err
	}
	return model.finish(solution), nil
}

type singleCall struct{}

func (singleCall) Solve(ctx context.Context, req steelyard.SolveRequest) (steelyard.Solution, error) {
	reply, err := req.Model.Generate(ctx, steelyard.GenerateRequest{Messages: req.Messages, Generation: req.Generation})
	return steelyard.Solution{Response: reply.Message.Text(), Stop: reply.Stop}, err
}
