package run

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// pool runs functions concurrently, up to a limit that may change: workers
// join a fleet at any time.
type pool struct {
	limit   func() int
	active  atomic.Int64
	freed   chan struct{}
	workers sync.WaitGroup
}

func newPool(limit func() int) *pool {
	return &pool{limit: limit, freed: make(chan struct{}, 1)}
}

// start waits for room and starts work, unless ctx ends first. Only one
// goroutine may call it.
func (p *pool) start(ctx context.Context, work func()) bool {
	for ctx.Err() == nil && p.active.Load() >= int64(max(1, p.limit())) {
		select {
		case <-p.freed:
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return false
	}
	p.active.Add(1)
	p.workers.Go(func() {
		work()
		p.active.Add(-1)
		signal(p.freed)
	})
	return true
}

// wait returns when all work has ended.
func (p *pool) wait() { p.workers.Wait() }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
