package temporal

import "time"

// The lines in which calls wait, the most urgent first. Each death of its worker
// moves a call up a line, from the retry line on.
const (
	aloneLine = iota
	watchedLine
	retryLine
	freshLine
	lineCount
)

// dispatchEvery is how long calls gather, so that they leave together.
const dispatchEvery = 100 * time.Millisecond

func (c *coordinator) enqueue(call *call, line int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call.queued = time.Now()
	c.lines[line] = append(c.lines[line], call)
}

// dispatch turns waiting calls into groups of batches until the coordinator stops.
func (c *coordinator) dispatch() {
	for pause(c.ctx, dispatchEvery) {
		batches := c.dueBatches()
		for _, b := range batches {
			b.load(c.cfg)
		}
		for len(batches) > 0 {
			var group batchGroup
			group, batches = splitGroup(batches)
			c.tasks.Go(func() { c.send(group) })
		}
	}
}

// dueBatches fills the window with batches.
func (c *coordinator) dueBatches() (batches []*sentBatch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	plan := planFor(c.fleet, c.pace)
	if c.inFlight+plan.leastRoom > plan.window {
		return nil
	}
	for line, waiting := range c.lines {
		size, care := plan.batchSize(len(waiting), line != freshLine), ordinary
		switch line {
		case aloneLine:
			size, care = 1, alone
		case watchedLine:
			care = watched
		}
		for c.inFlight < plan.window {
			calls := c.take(line, size)
			if len(calls) == 0 {
				break
			}
			c.inFlight += len(calls)
			batches = append(batches, &sentBatch{care: care, calls: calls, outages: c.fleet.outages})
		}
	}
	return batches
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
