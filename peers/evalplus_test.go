package peers_test

import (
	"path/filepath"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func TestPeersEvalPlusGivesTheSameVerdicts(t *testing.T) {
	for dataset, file := range map[string]string{"humaneval": "HumanEvalPlus-v0.1.10.jsonl.gz", "mbpp": "MbppPlus-v0.2.0.jsonl.gz"} {
		t.Run(dataset, func(t *testing.T) {
			b := newBench(t, peerenv.EvalPlus)
			tasks := testenv.Data(t, dataset+"plus", file)
			sets, _ := filepath.Glob(filepath.Join(testenv.Data(t, dataset+"plus", "replies"), "*.jsonl"))
			if len(sets) == 0 {
				t.Fatal("there are no recorded replies")
			}
			for _, replies := range sets {
				run := filepath.Base(replies) + ".run"
				b.steelyard("eval", dataset+"_plus", "--data", tasks, "--model", "replay:"+replies, "--out", run)
				// Its limits are by the clock, so it needs an idle machine.
				b.peer("python", peerenv.EvalPlusArgs(dataset, tasks, replies)...)
				b.expectVerdictsOf(b.dir, run, "HumanEval/32") // evalplus 0.3.1 passes no answer to it
			}
		})
	}
}

// expectVerdictsOf compares a run with the verdicts that a maker's tool left in a folder. On one task they may differ.
func (b *bench) expectVerdictsOf(dir, run, mayDiffer string) {
	b.Helper()
	type ourRow struct {
		ID, Answer, Outcome string
		Alternates          map[string]bool
	}
	ours := map[string]peerenv.Verdict{}
	for _, r := range decodeLines[ourRow](b.T, b.steelyard("export", run, "--format", "jsonl")) {
		ours[r.ID] = peerenv.Verdict{ID: r.ID, Code: r.Answer, Correct: r.Outcome == "correct", Base: r.Alternates["base"]}
	}
	theirs := decodeLines[peerenv.Verdict](b.T, readFile(b.T, dir, peerenv.Verdicts))
	if len(theirs) != len(ours) {
		b.Errorf("%s: they judged %d replies, and Steelyard %d", run, len(theirs), len(ours))
	}
	for _, want := range theirs {
		if got := ours[want.ID]; got.Code != want.Code || got != want && want.ID != mayDiffer {
			b.Errorf("%s:\nours   %+v\ntheirs %+v", run, got, want)
		} else if got != want {
			b.Logf("%s: %s is correct here: %v, and there: %v", run, want.ID, got.Correct, want.Correct)
		}
	}
}
