package temporal

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
)

// setUpTime allows for a worker to open a sandbox and warm an interpreter.
const setUpTime = 15 * time.Minute

// flight is a batch on its way. A call is nil once it has its result.
type flight struct {
	care    care
	calls   []*call
	outages int // the fleet's count when it left
	payload []byte
	longest time.Duration // of its programs' time limits
}

func (f *flight) load(cfg open.Config) {
	work := batch{Limits: cfg.Limits(), Seed: cfg.Seed, Care: f.care}
	for _, call := range f.calls {
		work.Programs = append(work.Programs, call.program)
		f.longest = max(f.longest, call.program.Timeout)
	}
	f.payload = pack(work)
}

// convoy is the batches of one workflow.
type convoy []*flight

// splitConvoy takes as many flights as one workflow can carry, and at least one.
func splitConvoy(flights []*flight) (first convoy, rest []*flight) {
	bytes, programs := 0, 0
	for i, f := range flights {
		bytes, programs = bytes+len(f.payload), programs+len(f.calls)
		if i > 0 && (bytes > mostPayloadBytes || programs > mostConvoyPrograms || i == mostConvoyBatches) {
			return flights[:i], flights[i:]
		}
	}
	return flights, nil
}

// fly runs a convoy's workflow, and sees that every call in it gets a result.
func (c *coordinator) fly(flights convoy) {
	c.mu.Lock()
	c.sent++
	id := fmt.Sprintf("%s/%d", c.home, c.sent)
	c.convoys[id] = flights
	c.mu.Unlock()

	rest := result{Fate: returned}
	if len(flights[0].payload) > mostPayloadBytes {
		rest = result{Fate: refused, Error: "the program is too large to be sent to a worker"}
	} else if err := c.runWorkflow(id, flights); err != nil {
		rest = c.serverFailure(err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range flights {
		for i := range f.calls {
			c.settle(f, i, rest)
		}
	}
	delete(c.convoys, id)
}

func (c *coordinator) runWorkflow(id string, flights convoy) error {
	to := route{Queue: c.server.queueOf(c.pool), LostAfter: lostAfter}
	var payloads [][]byte
	for _, f := range flights {
		payloads, to.RunTime = append(payloads, f.payload), max(to.RunTime, setUpTime+local.MostTimeouts*f.longest)
	}
	// A start that was cancelled could still arrive, after the attempt to end it.
	steady := context.WithoutCancel(c.ctx)
	start, cancel := context.WithTimeout(steady, callTime)
	defer cancel()
	run, err := c.server.client.ExecuteWorkflow(start, client.StartWorkflowOptions{
		ID: id, TaskQueue: c.home, EnableEagerStart: true, WorkflowExecutionTimeout: queueTime + to.RunTime + outagePatience,
	}, convoyWorkflow, to, payloads)
	if err == nil {
		err = run.Get(c.ctx, nil)
	}
	if err != nil {
		end, cancel := context.WithTimeout(steady, closeTime)
		defer cancel()
		// If this fails too, the batches run for nobody and then time out.
		_ = c.server.client.TerminateWorkflow(end, id, "", "the run no longer waits for these batches")
	}
	return err
}

// receive passes a workflow's news on to the calls. The same news may come twice.
func (c *coordinator) receive(_ context.Context, id string, n news) error {
	results, err := unpack[[]result](n.Report)
	if err != nil {
		results = nil // the end of the batch accounts for its programs
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if index, err := strconv.Atoi(n.Batch); err == nil && index >= 0 && index < len(c.convoys[id]) {
		f := c.convoys[id][index]
		for _, r := range results {
			c.settle(f, r.Index, r)
		}
		if n.Rest.Fate != "" {
			c.settleRest(f, n)
		}
	}
	return nil
}

func (c *coordinator) settleRest(f *flight, n news) {
	// When the server was away, the silence was not the worker's.
	outage := c.fleet.outages != f.outages
	for i := range f.calls {
		if n.Rest.Fate == lost && (outage || f.care != ordinary && !slices.Contains(n.Running, i)) {
			c.settle(f, i, result{Fate: returned})
		} else {
			c.settle(f, i, n.Rest)
		}
	}
}

// settle gives a call its result, unless it has had one from this flight.
func (c *coordinator) settle(f *flight, index int, r result) {
	if index < 0 || index >= len(f.calls) || f.calls[index] == nil {
		return
	}
	if r.Fate == executed {
		c.pace.add(r.Execution.Duration)
	}
	f.calls[index].result <- r
	f.calls[index] = nil
	c.inFlight--
	c.wakeDispatcher()
}
