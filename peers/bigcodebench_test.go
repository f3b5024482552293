package peers_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// These need BigCodeBench's whole environment.

func TestPeersBigCodeBenchReferencesPass(t *testing.T) {
	testenv.Gate(t, "peers")
	b := &bench{T: t, dir: t.TempDir()}
	b.steelyard("eval", "bigcodebench", "--data", testenv.Data(t, "bigcodebench"), "--model", "reference", "--sandbox", "namespaces", "--out", "references")
	if rows, score := b.rows("references"), b.score("references"); len(rows) != 1134 || score != 1 {
		t.Errorf("%d references scored %v", len(rows), score)
	}
}

// The row bigcodebench_full of steelyard-speed compares the verdicts on all the tasks.
func TestPeersBigCodeBenchGivesTheSameVerdicts(t *testing.T) {
	testenv.Gate(t, "peers")
	b := &bench{T: t, dir: t.TempDir()}
	tasks := testenv.Data(t, "bigcodebench", "BigCodeBench-Hard-v0.1.4-rebuilt.jsonl.gz")
	replies := testenv.Data(t, "bigcodebench", "replies", "hard-instruct-qwen2.5-coder-7b.jsonl")
	report := b.steelyard("eval", "bigcodebench_hard", "--data", tasks, "--model", "replay:"+replies, "--sandbox", "namespaces", "--out", "ours", "--json")
	type result struct{ Sandbox struct{ Environment string } }
	python := decodeLines[struct{ Results []result }](t, report)[0].Results[0].Sandbox.Environment
	tool, err := peerenv.InstallBigCodeBench(t.Context(), filepath.Join(testenv.Root(), "build", "peers"), python)
	if err != nil {
		t.Fatal(err)
	}
	t.Log("against", tool.Versions)

	var ids []string
	for _, r := range b.rows("ours") {
		ids = append(ids, r.ID)
	}
	dir := t.TempDir()
	for _, cmd := range []*exec.Cmd{tool.ExtractBigCodeBench(t.Context(), dir, tasks, replies, ids), tool.JudgeBigCodeBench(t.Context(), dir)} {
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output[max(0, len(output)-4000):])
		}
	}
	b.expectVerdictsOf(dir, "ours", "")
}
