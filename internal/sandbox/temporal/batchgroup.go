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

// sentBatch is a batch on its way to a worker. A call is nil once it has its result.
type sentBatch struct {
	care    care
	calls   []*call
	outages int // the fleet's count when it left
	payload []byte
	longest time.Duration // of its programs' time limits
}

func (b *sentBatch) load(cfg open.Config) {
	work := batch{Limits: cfg.Limits(), Seed: cfg.Seed, Care: b.care}
	for _, call := range b.calls {
		work.Programs = append(work.Programs, call.program)
		b.longest = max(b.longest, call.program.Timeout)
	}
	b.payload = pack(work)
}

// batchGroup is the batches of one workflow.
type batchGroup []*sentBatch

// splitGroup takes as many batches as one workflow can carry, and at least one.
func splitGroup(batches []*sentBatch) (first batchGroup, rest []*sentBatch) {
	bytes, programs := 0, 0
	for i, b := range batches {
		bytes, programs = bytes+len(b.payload), programs+len(b.calls)
		if i > 0 && (bytes > mostPayloadBytes || programs > mostGroupPrograms || i == mostGroupBatches) {
			return batches[:i], batches[i:]
		}
	}
	return batches, nil
}

// send runs a group's workflow, and sees that every call in it gets a result.
func (c *coordinator) send(batches batchGroup) {
	c.mu.Lock()
	c.sent++
	id := fmt.Sprintf("%s/%d", c.home, c.sent)
	c.groups[id] = batches
	c.mu.Unlock()

	rest := result{Fate: returned}
	if len(batches[0].payload) > mostPayloadBytes {
		rest = result{Fate: refused, Error: "the program is too large to be sent to a worker"}
	} else if err := c.runWorkflow(id, batches); err != nil {
		rest = c.serverFailure(err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range batches {
		for i := range b.calls {
			c.settle(b, i, rest)
		}
	}
	delete(c.groups, id)
}

func (c *coordinator) runWorkflow(id string, batches batchGroup) error {
	to := route{Queue: c.server.queueOf(c.pool), LostAfter: lostAfter}
	var payloads [][]byte
	for _, b := range batches {
		payloads, to.RunTime = append(payloads, b.payload), max(to.RunTime, setUpTime+local.MostTimeouts*b.longest)
	}
	// A start that was cancelled could still arrive, after the attempt to end it.
	steady := context.WithoutCancel(c.ctx)
	start, cancel := context.WithTimeout(steady, callTime)
	defer cancel()
	run, err := c.server.client.ExecuteWorkflow(start, client.StartWorkflowOptions{
		ID: id, TaskQueue: c.home, EnableEagerStart: true, WorkflowExecutionTimeout: queueTime + to.RunTime + outagePatience,
	}, groupWorkflow, to, payloads)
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
	if index, err := strconv.Atoi(n.Batch); err == nil && index >= 0 && index < len(c.groups[id]) {
		b := c.groups[id][index]
		for _, r := range results {
			c.settle(b, r.Index, r)
		}
		if n.Rest.Fate != "" {
			c.settleRest(b, n)
		}
	}
	return nil
}

func (c *coordinator) settleRest(b *sentBatch, n news) {
	// When the server was away, the silence was not the worker's.
	outage := c.fleet.outages != b.outages
	for i := range b.calls {
		if n.Rest.Fate == lost && (outage || b.care != ordinary && !slices.Contains(n.Running, i)) {
			c.settle(b, i, result{Fate: returned})
		} else {
			c.settle(b, i, n.Rest)
		}
	}
}

// settle gives a call its result, unless it has had one from this batch.
func (c *coordinator) settle(b *sentBatch, index int, r result) {
	if index < 0 || index >= len(b.calls) || b.calls[index] == nil {
		return
	}
	if r.Fate == executed {
		c.pace.add(r.Execution.Duration)
	}
	b.calls[index].result <- r
	b.calls[index] = nil
	c.inFlight--
}
