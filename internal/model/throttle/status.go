package throttle

import (
	"fmt"
	"time"
)

// worthMentioning is how long a call runs before Status describes it.
const worthMentioning = 5 * time.Second

type phase int

const (
	queued phase = iota
	paced
	sent
	pausing
)

// call is the history of one Do. Throttle.mu guards it.
type call struct {
	label    string
	phase    phase
	firstTry time.Time
	sentAt   time.Time
	resumeAt time.Time
	last     *Fault
	retryState
}

func (t *Throttle) begin(label string) *call {
	c := &call{label: label}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calls[c] = struct{}{}
	return c
}

func (t *Throttle) end(c *call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.phase == pausing {
		t.waiting--
	}
	delete(t.calls, c)
}

func (t *Throttle) enter(c *call, next phase) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.phase == pausing {
		t.waiting--
	}
	c.phase = next
	if next != sent {
		return
	}
	if c.sentAt = time.Now(); c.firstTry.IsZero() {
		c.firstTry = c.sentAt
		c.successesAtStart, c.successesAtLastFault = t.health.successes, t.health.successes
	}
}

// Status is cheap enough to ask before every call.
func (t *Throttle) Status() Status {
	const refresh = 200 * time.Millisecond
	inFlight, limit := t.gate.load()
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.calls) == 0 || time.Since(t.slowestAt) > refresh {
		t.slowest, t.slowestAt = t.describeSlowest(), time.Now()
	}
	return Status{InFlight: inFlight, Limit: limit, Waiting: t.waiting, Retries: t.retries, Slowest: t.slowest}
}

func (t *Throttle) describeSlowest() string {
	var oldest *call
	for c := range t.calls {
		if !c.firstTry.IsZero() && (oldest == nil || c.firstTry.Before(oldest.firstTry)) {
			oldest = c
		}
	}
	if oldest == nil || time.Since(oldest.firstTry) < worthMentioning {
		return ""
	}
	text := fmt.Sprintf("%s, %s: ", oldest.label, time.Since(oldest.firstTry).Round(time.Second))
	switch oldest.phase {
	case queued:
		text += "waiting for a connection"
	case paced:
		text += "waiting for its turn under --rpm"
	case sent:
		text += "waiting for the reply"
	case pausing:
		text += fmt.Sprintf("next try in %s", max(0, time.Until(oldest.resumeAt)).Round(time.Second))
	}
	if oldest.last != nil {
		text += fmt.Sprintf(" (try %d failed: %v)", oldest.failures, oldest.last)
	}
	return text
}
