package peers_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// train runs a script with the Python package and a benchmark of one problem, and returns its answer.json.
func (b *bench) train(name, scorer, problem string) string {
	for file, text := range map[string]string{"quiz.yaml": "source: quiz.jsonl\nscorer: " + scorer, "quiz.jsonl": problem} {
		if err := os.WriteFile(filepath.Join(b.dir, file), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	b.env = append(b.env, "PYTHONPATH="+filepath.Join(testenv.Root(), "python"), "STEELYARD_BINARY="+testenv.Binary(b))
	b.peer("python", script(name))
	return readFile(b.T, b.dir, "answer.json")
}

func TestPeersTRLTrainsOnOurReward(t *testing.T) {
	answer := newBench(t, peerenv.TRL).train("train_trl.py", "contains", `{"id": "q", "question": "Well?", "answer": "yes"}`)
	got := decodeLines[struct {
		Said   []string
		Reward float64
	}](t, answer)[0]
	right := strings.Count(strings.Join(got.Said, " "), "yes")
	if right == 0 || !slices.Contains(got.Said, "no") || got.Reward != float64(right)/float64(len(got.Said)) {
		t.Errorf("got %+v", got)
	}
}

func TestPeersVerlAndSandboxFusionsClientUseTheService(t *testing.T) {
	got := newBench(t, peerenv.Verl).train("call_verl.py", "python", `{"id": "q", "question": "Write f.", "tests": "assert f() == 1"}`)
	const want = `{"ours": [1.0, 0.0], "theirs": [1.0, 0.5, 0.0, 1.0, 0.5], "file": "ab", "endings": ["Success", "failed", "late"], "refused": true}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
