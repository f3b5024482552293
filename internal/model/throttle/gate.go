package throttle

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"sync"
	"time"
)

// signal is what the end of a try says about the server's capacity.
type signal int

const (
	ignored signal = iota
	served
	rejected
	timedOut
)

func signalOf(err error) signal {
	var fault *Fault
	switch {
	case err == nil:
		return served
	case !errors.As(err, &fault):
		return ignored
	case fault.Kind == Busy || fault.Kind == Loading:
		return rejected
	case fault.Kind == Silent:
		return timedOut
	}
	return ignored
}

// gate admits tries in order of arrival, up to a limit that may move.
type gate struct {
	mu       sync.Mutex
	inFlight int
	limit    int
	search   *search // nil if the limit is fixed
	queue    list.List
}

func newGate(config Config) *gate {
	if config.MaxConnections > 0 {
		return &gate{limit: config.MaxConnections}
	}
	most := min(cmp.Or(config.Ceiling, MostConnections), MostConnections)
	s := newSearch(min(cmp.Or(config.FirstGuess, defaultFirstGuess), most), most, cmp.Or(config.AttemptTimeout, config.Timeout, longestSilence))
	return &gate{limit: s.limit, search: s}
}

func (g *gate) load() (inFlight, limit int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.inFlight, g.limit
}

func (g *gate) acquire(ctx context.Context) error {
	admitted := make(chan struct{})
	g.mu.Lock()
	place := g.queue.PushBack(admitted)
	g.admit()
	g.mu.Unlock()

	select {
	case <-admitted:
		return nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-admitted:
		g.inFlight--
		g.admit()
	default:
		g.queue.Remove(place)
	}
	return ctx.Err()
}

func (g *gate) release(s signal, took time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.search != nil {
		g.search.elapse(g.inFlight)
		g.limit = g.search.observe(s, took)
	}
	g.inFlight--
	g.admit()
}

func (g *gate) admit() {
	for g.inFlight < g.limit && g.queue.Len() > 0 {
		if g.search != nil {
			g.search.elapse(g.inFlight)
		}
		g.inFlight++
		close(g.queue.Remove(g.queue.Front()).(chan struct{}))
	}
}
