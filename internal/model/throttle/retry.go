package throttle

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/steelyard-eval/steelyard"
)

// Kind says what a failure suggests about the server.
type Kind int

// The kinds of failure that may pass.
const (
	// Passing is any fault with no further meaning, such as a cut stream.
	Passing Kind = iota
	// Busy means that the server asks for less load.
	Busy
	// Loading means that the server is there but not ready, or overloaded.
	Loading
	// Unreachable means that no connection could be made.
	Unreachable
	// Garbled means that what answered hung up, or does not speak the protocol.
	Garbled
	// Silent means that the try was abandoned for taking too long.
	Silent
	// Corrected means that the caller has changed the request, which is sent
	// again at once and at no cost in retries.
	Corrected
)

// Fault is a failure that another try may not meet.
type Fault struct {
	Kind Kind
	Err  error
	// Wait is the pause that the server asked for, if it did.
	Wait time.Duration
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

const (
	// defaultRetries outlast a rate limit's minute. Where three tries in ten
	// fail, they lose one call in 70 million.
	defaultRetries = 14
	longestPause   = 10 * time.Second
	// longestWait is the most that a server may ask for. Past it, the user is
	// better served by a stopped run than by one that seems to hang.
	longestWait = 10 * time.Minute

	// A server that has never answered gets this many tries, or this long.
	firstContactTries = 5
	firstContactTime  = 4 * time.Second
	// A server is gone once this many calls have failed from first try to last,
	// over at least this long, with no success between.
	outageCalls = 5
	outageTime  = 30 * time.Second
)

// health is what all calls together have shown about the server.
type health struct {
	successes int
	longest   time.Duration
	// failingSince is zero unless the latest try failed.
	failingSince time.Time
	lostCalls    int
	announced    bool
}

func (h *health) succeeded(took time.Duration) {
	*h = health{successes: h.successes + 1, longest: max(h.longest, took)}
}

type retryState struct {
	backoff *backoff.ExponentialBackOff
	// spent counts the failures that count against the retries.
	failures, spent, silences, unanswered  int
	successesAtStart, successesAtLastFault int
}

// plan returns the pause before the next try, or the error that ends the call.
func (t *Throttle) plan(c *call, fault *Fault) (time.Duration, error) {
	if fault.Kind == Corrected {
		return 0, nil
	}
	var notice string
	defer func() { // after the unlock, since whoever listens may ask for the Status
		if notice != "" {
			t.config.Notify.Infof("%s", notice)
		}
	}()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.health.failingSince.IsZero() {
		t.health.failingSince = time.Now()
	}
	c.failures++
	c.last = fault

	pause := time.Second
	if t.awaitsServer(fault) {
		if !t.health.announced {
			t.health.announced = true
			notice = fmt.Sprintf("waiting up to %s for the server: %v", t.config.WaitForServer, fault)
		}
	} else {
		if err := t.giveUp(c, fault); err != nil {
			return 0, err
		}
		pause = c.nextPause(fault)
	}
	if limit := t.config.Timeout; limit > 0 && time.Since(c.firstTry)+pause >= limit {
		return 0, t.lose(c, fault, fmt.Sprintf("no reply within eval.Model.Timeout %s", limit))
	}
	t.retries++
	c.phase, c.resumeAt = pausing, time.Now().Add(pause)
	return pause, nil
}

func (t *Throttle) awaitsServer(fault *Fault) bool {
	// A proxy before a server that is starting may drop connections or say 502.
	notReady := fault.Kind == Unreachable || fault.Kind == Loading ||
		t.health.successes == 0 && (fault.Kind == Passing || fault.Kind == Garbled)
	return notReady && time.Since(t.health.failingSince) < t.config.WaitForServer
}

func (t *Throttle) giveUp(c *call, fault *Fault) error {
	if fault.Wait > longestWait {
		return steelyard.Fatalf("the server asks for a wait of %s; continue the run after that: %w", fault.Wait.Round(time.Second), fault.Err)
	}
	if t.health.successes == 0 {
		if err := t.failedFirstContact(c, fault); err != nil {
			return err
		}
	}
	allowed := defaultRetries
	othersSucceed := t.health.successes > c.successesAtLastFault
	c.successesAtLastFault = t.health.successes
	switch {
	case t.config.MaxRetries != nil:
		allowed = *t.config.MaxRetries
		c.spent++
	case fault.Kind == Busy && othersSucceed:
		// The call only lost the race for a place.
	case fault.Kind == Silent && t.config.AttemptTimeout == 0 && c.silences >= mostSilences:
		c.spent = allowed + 1
	default:
		c.spent++
	}
	if fault.Kind == Silent {
		c.silences++
	}
	if c.spent <= allowed {
		return nil
	}
	if c.failures == 1 {
		return t.lose(c, fault, "not retried")
	}
	return t.lose(c, fault, fmt.Sprintf("gave up after %d tries", c.failures))
}

func (t *Throttle) failedFirstContact(c *call, fault *Fault) error {
	if wait := t.config.WaitForServer; wait > 0 && (fault.Kind == Unreachable || fault.Kind == Loading) {
		return steelyard.Fatalf("the server is not ready after eval.Model.WaitForServer %s: %w", wait, fault.Err)
	}
	if fault.Kind != Unreachable && fault.Kind != Garbled {
		c.unanswered = 0
		return nil
	}
	c.unanswered++
	switch {
	case fault.Kind == Garbled && c.unanswered >= firstContactTries && !t.mayBeWorking():
		return steelyard.Fatalf("%w", fault.Err)
	case fault.Kind == Unreachable && (c.unanswered >= firstContactTries || time.Since(c.firstTry) > firstContactTime):
		return steelyard.Fatalf("%w; check the address, or use eval.Model.WaitForServer if the server is still starting", fault.Err)
	}
	return nil
}

// mayBeWorking reports whether the server has kept some request for a while, as
// one does that is slow to reply and fails only now and then.
func (t *Throttle) mayBeWorking() bool {
	for c := range t.calls {
		if c.phase == sent && time.Since(c.sentAt) > time.Second {
			return true
		}
	}
	return false
}

// lose ends a call, and with it the run if the fault is not the call's own.
func (t *Throttle) lose(c *call, fault *Fault, why string) error {
	if c.successesAtStart == t.health.successes {
		t.health.lostCalls++
	}
	outage := time.Since(t.health.failingSince)
	switch {
	case fault.Kind == Unreachable:
		return steelyard.Fatalf("%s: %w", why, fault.Err)
	case t.health.lostCalls >= outageCalls && outage >= outageTime:
		return steelyard.Fatalf("every request has failed for %s: %w", outage.Round(time.Second), fault.Err)
	}
	return fmt.Errorf("%s: %w", why, fault.Err)
}

func (r *retryState) nextPause(fault *Fault) time.Duration {
	if r.backoff == nil {
		r.backoff = &backoff.ExponentialBackOff{
			InitialInterval: 250 * time.Millisecond, Multiplier: 1.5, MaxInterval: longestPause, RandomizationFactor: 0.3,
		}
	}
	own := r.backoff.NextBackOff()
	if fault.Wait <= 0 {
		return own
	}
	// The jitter keeps calls that were refused together from returning together.
	asked := fault.Wait + rand.N(fault.Wait/10+1)
	if r.spent > defaultRetries/2 {
		return max(asked, own) // the server's short waits have not helped
	}
	return asked
}
