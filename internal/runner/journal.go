package runner

import (
	"context"
	"sync"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// journal is the Model that a solver sees. It stores every call, and answers
// from the store those that an earlier attempt paid for.
type journal struct {
	model    steelyard.Model
	store    *store.Writer
	budget   *Budget
	asking   context.Context
	key      store.Key
	sampleID string
	// plain means that the only call's input is the sample's stored prompt.
	plain   bool
	earlier []store.Call

	// mu makes a solver's calls take turns, so that each has a number.
	mu         sync.Mutex
	turns      int
	seen       int // messages of the conversation that are already stored
	usage      steelyard.Usage
	unreported bool
	latency    time.Duration
}

func (j *journal) Generate(ctx context.Context, req steelyard.GenerateRequest) (steelyard.Reply, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var call store.Call
	if j.turns < len(j.earlier) {
		call = j.earlier[j.turns]
	} else {
		var err error
		if call, err = j.call(ctx, req); err != nil {
			return steelyard.Reply{}, err
		}
	}
	j.turns++
	j.seen = len(req.Messages) + 1
	j.latency += call.Latency
	if usage := call.Reply.Usage; usage != nil {
		j.usage.Input += usage.Input
		j.usage.Output += usage.Output
	} else {
		j.unreported = true
	}
	return call.Reply, nil
}

func (j *journal) call(ctx context.Context, req steelyard.GenerateRequest) (store.Call, error) {
	if j.turns > 0 {
		if err := j.store.Flush(); err != nil {
			return store.Call{}, err
		}
	}
	if err := context.Cause(j.asking); err != nil {
		return store.Call{}, err
	}
	if err := j.budget.check(); err != nil {
		return store.Call{}, err
	}
	req.SampleID, req.Epoch = j.sampleID, j.key.Epoch
	start := time.Now()
	reply, err := j.model.Generate(ctx, req)
	if err != nil {
		return store.Call{}, err
	}
	call := store.Call{Turn: j.turns, Reply: reply, Latency: time.Since(start)}
	if !j.plain {
		call.Input = req.Messages[min(j.seen, len(req.Messages)):]
	}
	j.store.PutCall(j.key, call)
	j.budget.spend(reply.Usage)
	return call, nil
}

func (j *journal) response(solution steelyard.Solution) store.Response {
	j.mu.Lock()
	defer j.mu.Unlock()
	response := store.Response{Text: solution.Response, Stop: solution.Stop, Turns: j.turns, Latency: j.latency}
	if usage := j.usage; !j.unreported {
		response.Usage = &usage
	}
	return response
}
