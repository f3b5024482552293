package peers_test

import (
	"path/filepath"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// This needs BigCodeBench's whole environment. cmd/steelyard-speed compares verdicts with the makers' tool.
func TestPeersBigCodeBenchReferencesPass(t *testing.T) {
	testenv.Gate(t, "peers")
	b := &bench{T: t, dir: t.TempDir()}
	run := filepath.Join(b.dir, "run")
	// A failed reference makes the run incomplete, which is an exit status of its own.
	b.steelyard("eval", "bigcodebench", "-T", "subset=hard", "--data", testenv.Data(t, "bigcodebench"), "--model", "reference", "--out", run)
	if rows, score := b.rows(run), b.score(run); len(rows) != 142 || score != 1 {
		t.Errorf("%d references scored %v", len(rows), score)
	}
}
