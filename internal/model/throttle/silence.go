package throttle

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A server that is writing a long reply is as silent as a dead one, unless it
// streams. So patience starts long, shortens once many replies have shown what
// is usual, and grows again for a call that has already been abandoned.
const (
	longestSilence  = 10 * time.Minute
	shortestSilence = time.Minute
	repliesToJudge  = 16
	silenceOverLong = 20
	silenceGrowth   = 4
	mostSilences    = 3
)

func (t *Throttle) patience(c *call) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	patience := max(longestSilence, 2*t.health.longest)
	if t.health.successes >= repliesToJudge {
		patience = min(patience, max(shortestSilence, silenceOverLong*t.health.longest))
	}
	for range min(c.silences, mostSilences) {
		patience *= silenceGrowth
	}
	return min(patience, time.Hour)
}

type silenceWatch struct {
	mu        sync.Mutex
	timer     *time.Timer
	lastHeard time.Time
}

// watchSilence cancels a try that has been silent for too long. It looks again
// from time to time, because patience changes as other calls end.
func (t *Throttle) watchSilence(c *call, cancel context.CancelCauseFunc) *silenceWatch {
	const interval = shortestSilence / 4
	w := &silenceWatch{lastHeard: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(shortestSilence, func() {
		patience := t.patience(c)
		w.mu.Lock()
		defer w.mu.Unlock()
		if silence := time.Since(w.lastHeard); silence >= patience {
			cancel(&Fault{Kind: Silent, Err: fmt.Errorf(
				"the server was silent for %s (if replies take that long, use eval.Model.Stream or eval.Model.AttemptTimeout)", silence.Round(time.Second))})
		} else if w.timer != nil {
			w.timer.Reset(interval)
		}
	})
	return w
}

func (w *silenceWatch) heard() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastHeard = time.Now()
}

func (w *silenceWatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
}
