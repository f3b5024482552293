package local

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/atomicfile"
)

// history remembers which programs were slow, so that later runs start them
// first. It only orders work, so a file that cannot be read or written is no error.
type history struct {
	path    string
	seconds map[string]float64
	changed bool
}

const (
	// slow is the least duration that could leave the other workers idle for long.
	slow           = 500 * time.Millisecond
	mostRemembered = 10_000
)

// historyKey is the same for programs that begin alike, as the answers to one problem do.
func historyKey(program steelyard.Program) string {
	sum := sha256.Sum256([]byte(program.Steps[0].Source))
	return fmt.Sprintf("%x", sum[:8])
}

func loadHistory(cacheDir string) *history {
	h := &history{seconds: map[string]float64{}}
	if cacheDir != "" {
		h.path = filepath.Join(cacheDir, "slow-programs.json")
		var saved map[string]float64
		if data, err := os.ReadFile(h.path); err == nil && json.Unmarshal(data, &saved) == nil && len(saved) < mostRemembered {
			maps.Copy(h.seconds, saved)
		}
	}
	return h
}

// headStart is how far ahead of its turn a program may start. It is bounded,
// so that every program's turn comes.
func (h *history) headStart(key string) time.Duration {
	const factor, mostSeconds = 60, 10
	return time.Duration(factor * min(max(h.seconds[key], 0), mostSeconds) * float64(time.Second))
}

func (h *history) record(key string, took time.Duration) {
	// A wrong answer may fail early, so one quick run does not clear a slow problem.
	seconds := max(took.Seconds(), h.seconds[key]*0.75)
	_, known := h.seconds[key]
	switch {
	case seconds >= slow.Seconds() && (known || len(h.seconds) < mostRemembered):
		h.seconds[key], h.changed = seconds, true
	case known:
		delete(h.seconds, key)
		h.changed = true
	}
}

func (h *history) save() {
	if h.changed && h.path != "" {
		_ = atomicfile.WriteJSON(h.path, h.seconds)
	}
}
