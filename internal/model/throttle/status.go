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
	delete(t.calls, c)
}

func (t *Throttle) enter(c *call, next phase) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.phase = next
	if next != sent {
		return
	}
	if c.sentAt = time.Now(); c.firstTry.IsZero() {
		c.firstTry = c.sentAt
		c.successesAtStart, c.successesAtLastFault = t.health.successes, t.health.successes
	}
}

// Status says what the calls are doing now.
func (t *Throttle) Status() Status {
	inside, away, limit := t.gate.load()
	t.mu.Lock()
	defer t.mu.Unlock()
	return Status{InFlight: inside, Limit: limit, Waiting: away, Retries: t.retries, Slowest: t.describeSlowest()}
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
		text += "waiting for its turn under eval.Model.RPM"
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
