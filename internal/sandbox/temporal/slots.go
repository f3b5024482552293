package temporal

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// lookAhead is how long before running dry a worker asks for its next batch.
const lookAhead = 400 * time.Millisecond

// slots admits programs to a worker's sandboxes, and knows when it needs more.
// Programs wait here, not in a sandbox, so that they can still be handed back.
type slots struct {
	count int
	free  *semaphore.Weighted

	mu            sync.Mutex
	waiting, busy int
	finishes      []time.Time // within the last lookAhead
	changed       chan struct{}
}

func newSlots(count int) *slots {
	return &slots{count: count, free: semaphore.NewWeighted(int64(count)), changed: make(chan struct{})}
}

// expect counts programs that will ask for a slot, or if negative, that will not after all.
func (s *slots) expect(programs int) { s.update(func() { s.waiting += programs }) }

// take waits for width slots, on behalf of a program that was expected.
func (s *slots) take(ctx context.Context, width int) (release func(), err error) {
	if err := s.free.Acquire(ctx, int64(width)); err != nil {
		return nil, err
	}
	s.update(func() { s.waiting, s.busy = s.waiting-1, s.busy+width })
	return func() {
		s.update(func() { s.busy, s.finishes = s.busy-width, append(s.finishes, time.Now()) })
		s.free.Release(int64(width))
	}, nil
}

func (s *slots) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.forgetOldFinishes()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *slots) forgetOldFinishes() {
	for len(s.finishes) > 0 && time.Since(s.finishes[0]) > lookAhead {
		s.finishes = s.finishes[1:]
	}
}

// awaitRoom waits until a slot has no work, or at the present rate soon will.
// A worker that is stuck on slow programs therefore takes nothing from the
// others. It reports whether ctx is still alive.
func (s *slots) awaitRoom(ctx context.Context) bool {
	for ctx.Err() == nil {
		s.mu.Lock()
		s.forgetOldFinishes()
		// One finish alone is no rate.
		room, changed := s.waiting+s.busy < s.count+max(len(s.finishes)-1, 0), s.changed
		s.mu.Unlock()
		if room {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}
