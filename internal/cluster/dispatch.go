package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

// The lines in which calls wait, the most urgent first. Each death of its worker
// moves a call up a line, from the retry line on.
const (
	aloneLine = iota
	watchedLine
	retryLine
	freshLine
	lineCount
)

const (
	// linger is how long a call waits for others to fill its batch.
	linger = 50 * time.Millisecond
	// setUpTime allows for a worker to open a sandbox and warm an interpreter.
	setUpTime = 15 * time.Minute
)

// flight is a batch on its way. A call is nil once it has its result.
type flight struct {
	id      string
	care    care
	calls   []*call
	outages int // the fleet's count when it left
}

func (c *coordinator) enqueue(call *call, line int) {
	c.mu.Lock()
	call.queued = time.Now()
	c.lines[line] = append(c.lines[line], call)
	c.mu.Unlock()
	c.wakeDispatcher()
}

func (c *coordinator) wakeDispatcher() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// dispatch turns waiting calls into batches until the coordinator stops.
func (c *coordinator) dispatch() {
	for c.ctx.Err() == nil {
		f, work, lingering := c.nextFlight()
		if f != nil {
			c.tasks.Go(func() { c.fly(f, work) })
			continue
		}
		var again <-chan time.Time
		if lingering {
			again = time.After(linger / 2)
		}
		select {
		case <-c.wake:
		case <-again:
		case <-c.ctx.Done():
		}
	}
}

// nextFlight forms a batch if one is due, or says whether one soon will be.
func (c *coordinator) nextFlight() (f *flight, work batch, lingering bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	plan := planFor(c.fleet, c.pace)
	if c.inFlight >= plan.window {
		return nil, work, false
	}
	for line, waiting := range c.lines {
		if len(waiting) == 0 {
			continue
		}
		size, care := plan.batchSize(len(waiting), line != freshLine), ordinary
		switch line {
		case aloneLine:
			size, care = 1, alone
		case watchedLine:
			care = watched
		}
		if len(waiting) < plan.full && time.Since(waiting[0].queued) < linger {
			lingering = true
			continue
		}
		calls := c.take(line, size)
		if len(calls) == 0 {
			continue
		}
		c.sent++
		c.inFlight += len(calls)
		f = &flight{id: fmt.Sprintf("%s/%d", c.home, c.sent), care: care, calls: calls, outages: c.fleet.outages}
		c.flights[f.id] = f
		work = batch{Limits: c.cfg.Limits, Seed: c.cfg.Seed, Care: care}
		for _, call := range calls {
			work.Programs = append(work.Programs, call.program)
		}
		return f, work, false
	}
	return nil, work, lingering
}

// take removes up to size calls that are still wanted from the head of a line.
func (c *coordinator) take(line, size int) (calls []*call) {
	waiting, bytes := c.lines[line], 0
	for len(waiting) > 0 && len(calls) < size {
		if head := waiting[0]; head.ctx.Err() == nil {
			if bytes += head.bytes; bytes > mostBatchBytes && len(calls) > 0 {
				break
			}
			calls = append(calls, head)
		}
		waiting[0], waiting = nil, waiting[1:]
	}
	c.lines[line] = waiting
	return calls
}

// fly runs a batch's workflow, and gives every call in it a result.
func (c *coordinator) fly(f *flight, work batch) {
	rest := c.await(f, work)
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range f.calls {
		c.settle(f, i, rest(i))
	}
	delete(c.flights, f.id)
}

// await returns the result for the calls that the batch's reports left out.
func (c *coordinator) await(f *flight, work batch) func(index int) result {
	payload := pack(work)
	if len(payload) > mostPayloadBytes {
		return always(result{Fate: refused, Error: "the program is too large to be sent to a worker"})
	}
	to := route{Queue: c.server.queueOf(c.pool), RunTime: setUpTime, LostAfter: lostAfter}
	for _, p := range work.Programs {
		to.RunTime = max(to.RunTime, setUpTime+2*p.Timeout)
	}
	// A start that was cancelled could still arrive, after the attempt to end it.
	start, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), callTime)
	defer cancel()
	run, err := c.server.client.ExecuteWorkflow(start, client.StartWorkflowOptions{
		ID: f.id, TaskQueue: c.home, EnableEagerStart: true, WorkflowExecutionTimeout: queueTime + to.RunTime + outagePatience,
	}, batchWorkflow, to, payload)
	var report []byte
	if err == nil {
		err = run.Get(c.ctx, &report)
	}
	if err != nil {
		return c.diagnose(f, err)
	}
	c.settleReport(f, report)
	return always(result{Fate: failed, Error: "the worker's report was unreadable or incomplete"})
}

// diagnose says what a batch's failure means for each of its calls.
func (c *coordinator) diagnose(f *flight, err error) func(index int) result {
	var (
		ended   *temporal.WorkflowExecutionError
		timeout *temporal.TimeoutError
	)
	switch {
	case !errors.As(err, &ended):
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), closeTime)
		defer cancel()
		// If this fails too, the batch runs for nobody and then times out.
		_ = c.server.client.TerminateWorkflow(ctx, f.id, "", "the run no longer waits for this batch")
		return always(c.serverFailure(err))
	case !errors.As(err, &timeout) || timeout.TimeoutType() == enums.TIMEOUT_TYPE_START_TO_CLOSE:
		return always(result{Fate: failed, Error: innermost(err).Error()})
	case timeout.TimeoutType() != enums.TIMEOUT_TYPE_HEARTBEAT:
		return always(result{Fate: returned})
	}
	var running []int
	_ = timeout.LastHeartbeatDetails(&running) // there are none if nothing had started
	return func(index int) result {
		// When the server was away, the silence was not the worker's.
		if c.fleet.outages == f.outages && (f.care == ordinary || slices.Contains(running, index)) {
			return result{Fate: lost}
		}
		return result{Fate: returned}
	}
}

func always(r result) func(int) result { return func(int) result { return r } }

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// settleReport passes a report's results on. An unreadable one has none.
func (c *coordinator) settleReport(f *flight, report []byte) {
	results, err := unpack[[]result](report)
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range results {
		c.settle(f, r.Index, r)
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
