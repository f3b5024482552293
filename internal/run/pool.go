package run

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// pool runs functions concurrently, up to a limit that may change: a server's
// limit is found as the run goes, and workers join a fleet at any time.
type pool struct {
	limit  func() int
	active atomic.Int64
	freed  chan struct{}
	// idle reaches goroutines that have ended their work. A new one would grow its stack again.
	idle    chan func()
	workers sync.WaitGroup
}

func newPool(limit func() int) *pool {
	return &pool{limit: limit, freed: make(chan struct{}, 1), idle: make(chan func())}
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
	select {
	case p.idle <- work:
	default:
		p.workers.Go(func() { p.serve(work) })
	}
	return true
}

func (p *pool) serve(work func()) {
	for ; work != nil; work = <-p.idle {
		work()
		p.active.Add(-1)
		signal(p.freed)
	}
}

// wait returns when all work has ended. No start may follow it.
func (p *pool) wait() {
	close(p.idle)
	p.workers.Wait()
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
