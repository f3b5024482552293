package provider

import "sync"

// longestRow is how many calls in a row a server may reject before the fault is
// taken for the run's, and not the samples'.
const longestRow = 25

// rejections finds rows of rejected calls. It goes by the order in which calls
// began: rejections come back sooner than replies, so they arrive in rows anyway.
type rejections struct {
	mu    sync.Mutex
	calls map[int64]bool
}

// add notes that a call was rejected, and reports whether it completes a row.
func (r *rejections) add(call int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[int64]bool{}
	}
	r.calls[call] = true
	first, last := call, call
	for r.calls[first-1] {
		first--
	}
	for r.calls[last+1] {
		last++
	}
	return last-first+1 >= longestRow
}
