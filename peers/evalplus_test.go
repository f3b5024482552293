package peers_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func TestPeersEvalPlusGivesTheSameVerdicts(t *testing.T) {
	for dataset, c := range map[string]struct {
		folder, tasks, replies string
		// theirFault may differ: evalplus 0.3.1 passes no answer to HumanEval/32, and holds
		// the gigabytes that Mbpp/255 expects within the answer's own limit of memory.
		theirFault string
	}{
		"humaneval": {"humanevalplus", "HumanEvalPlus-v0.1.10.jsonl.gz", "qwen3.8-27b.jsonl", "HumanEval/32"},
		"mbpp":      {"mbppplus", "MbppPlus-v0.2.0.jsonl.gz", "codeqwen1.5-7b-chat.jsonl", "Mbpp/255"},
	} {
		t.Run(dataset, func(t *testing.T) {
			b := newBench(t, peerenv.EvalPlus)
			tasks, replies := testenv.Data(t, c.folder, c.tasks), testenv.Data(t, c.folder, "replies", c.replies)
			b.steelyard("eval", dataset+"_plus", "--data", tasks, "--model", "replay:"+replies, "--out", "ours")
			type ourRow struct {
				ID, Answer, Outcome string
				Alternates          map[string]bool
			}
			ours := map[string]peerenv.EvalPlusVerdict{}
			for _, r := range decodeLines[ourRow](t, b.steelyard("export", "ours", "--format", "jsonl")) {
				ours[r.ID] = peerenv.EvalPlusVerdict{ID: r.ID, Code: r.Answer, Base: r.Alternates["base"], Plus: r.Outcome == "correct"}
			}

			// Its limits are by the clock, so it gets more time in case the machine is busy.
			b.peer("python", peerenv.EvalPlusArgs(dataset, tasks, replies, 4*time.Second)...)
			theirs := decodeLines[peerenv.EvalPlusVerdict](t, readFile(t, filepath.Join(b.dir, peerenv.EvalPlusVerdicts)))
			if len(theirs) != len(ours) {
				t.Errorf("evalplus judged %d replies, and Steelyard %d", len(theirs), len(ours))
			}
			for _, want := range theirs {
				if got := ours[want.ID]; got.Code != want.Code || got != want && want.ID != c.theirFault {
					t.Errorf("ours   %+v\ntheirs %+v", got, want)
				}
			}
		})
	}
}
