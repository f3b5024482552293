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

// linger is how long a call waits for others to leave with it.
const linger = 100 * time.Millisecond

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

// dispatch turns waiting calls into convoys until the coordinator stops.
func (c *coordinator) dispatch() {
	for c.ctx.Err() == nil {
		flights, lingering := c.dueFlights()
		for _, f := range flights {
			f.load(c.cfg)
		}
		for len(flights) > 0 {
			var next convoy
			next, flights = splitConvoy(flights)
			c.tasks.Go(func() { c.fly(next) })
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

// dueFlights fills the window with batches, and says whether more will soon be due.
func (c *coordinator) dueFlights() (flights []*flight, lingering bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	plan := planFor(c.fleet, c.pace)
	if c.inFlight+plan.gulp > plan.window {
		return nil, false
	}
	for line := range c.lines {
		waiting := c.lines[line]
		if len(waiting) > 0 && len(waiting) < plan.window-c.inFlight && time.Since(waiting[0].queued) < linger {
			lingering = true
			continue
		}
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
			flights = append(flights, &flight{care: care, calls: calls, outages: c.fleet.outages})
		}
	}
	return flights, lingering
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
