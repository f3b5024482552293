package runner

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steelyard-eval/steelyard/internal/store"
)

// pool runs functions concurrently, up to a limit that may change: a server's
// limit is found as the run goes, and workers join a fleet at any time.
type pool struct {
	limit  func() int
	active atomic.Int64
	freed  chan struct{}
	sync.WaitGroup
}

func newPool(limit func() int) *pool { return &pool{limit: limit, freed: make(chan struct{}, 1)} }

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
	p.Go(func() {
		work()
		p.active.Add(-1)
		signal(p.freed)
	})
	return true
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// rowQueue carries answered rows to the scorer without ever holding up the
// model. Past a small length it keeps only their keys; the store has the rest.
type rowQueue struct {
	mu      sync.Mutex
	waiting []queued
	closed  bool
	changed chan struct{}
}

type queued struct {
	key store.Key
	row *store.Row // nil if it must be read again
}

func newRowQueue() *rowQueue { return &rowQueue{changed: make(chan struct{}, 1)} }

func (q *rowQueue) push(row store.Row) {
	const rowsKept = 1024
	q.mu.Lock()
	defer q.mu.Unlock()
	item := queued{key: row.Key}
	if len(q.waiting) < rowsKept {
		row.Prompt = nil
		item.row = &row
	}
	q.waiting = append(q.waiting, item)
	signal(q.changed)
}

func (q *rowQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	signal(q.changed)
}

// pop waits for the next row, and reports false once there will be none.
func (q *rowQueue) pop() (queued, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 {
		if q.closed {
			return queued{}, false
		}
		q.mu.Unlock()
		<-q.changed
		q.mu.Lock()
	}
	item := q.waiting[0]
	q.waiting[0] = queued{}
	q.waiting = q.waiting[1:]
	return item, true
}
