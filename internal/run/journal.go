package run

import (
	"context"
	"slices"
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
	// plain means that there is one call, whose input is the sample's stored prompt.
	// It is stored with the response.
	plain   bool
	earlier []store.Call

	// mu makes a solver's calls take turns, so that each has a number.
	mu         sync.Mutex
	turns      int
	last       store.Call
	seen       int // messages of the conversation that are already stored
	usage      steelyard.Usage
	unreported bool
	latency    time.Duration
}

func (j *journal) Generate(ctx context.Context, req steelyard.GenerateRequest) (steelyard.Reply, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	digest, added := store.RequestDigest(req), req.Messages[min(j.seen, len(req.Messages)):]
	call, stored := j.earlierCall(digest, added)
	if !stored {
		var err error
		if call, err = j.call(ctx, req); err != nil {
			return steelyard.Reply{}, err
		}
		// Stored calls that were not asked for again keep their numbers: they were paid for.
		call.Turn, call.Request = j.turns+len(j.earlier), digest
		if !j.plain {
			call.Input = added
			j.store.PutCall(j.key, call)
		}
	}
	j.last = call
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

// earlierCall takes from the stored calls the first that asked the same.
func (j *journal) earlierCall(digest string, added []steelyard.Message) (store.Call, bool) {
	i := slices.IndexFunc(j.earlier, func(call store.Call) bool {
		if call.Request == "" { // format 1 kept only the messages that a call added
			return call.Turn == j.turns && (j.plain || store.PromptDigest(call.Input) == store.PromptDigest(added))
		}
		return call.Request == digest
	})
	if i < 0 {
		return store.Call{}, false
	}
	call := j.earlier[i]
	j.earlier = slices.Delete(j.earlier, i, i+1)
	return call, true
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
	j.budget.spend(reply.Usage)
	return store.Call{Reply: reply, Latency: time.Since(start)}, nil
}

// finish stores the solver's response.
func (j *journal) finish(solution steelyard.Solution) store.Response {
	j.mu.Lock()
	defer j.mu.Unlock()
	response := store.Response{Text: solution.Response, Reasoning: j.last.Reply.Message.Reasoning, Stop: solution.Stop, Turns: j.turns, Latency: j.latency}
	if usage := j.usage; !j.unreported {
		response.Usage = &usage
	}
	if j.plain {
		j.store.PutReply(j.key, j.last, response)
	} else {
		j.store.PutResponse(j.key, response)
	}
	return response
}
