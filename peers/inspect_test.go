package peers_test

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/bench/ds1000"
	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/pyenv"
	"github.com/steelyard-eval/steelyard/internal/testenv"
	"github.com/steelyard-eval/steelyard/internal/userenv"
)

func recordedAnswers(t *testing.T, model string) []string {
	var answers []string
	for _, line := range decodeLines[struct{ Code any }](t, readFile(t, testenv.Data(t, "ds1000", "answers", model+".jsonl"))) {
		if list, ok := line.Code.([]any); ok {
			line.Code = list[0]
		}
		answers = append(answers, line.Code.(string))
	}
	return answers
}

// passEverything stands in for the sandbox where only the extraction is of interest.
type passEverything struct{}

func (passEverything) Run(context.Context, steelyard.Program) (steelyard.Execution, error) {
	return steelyard.Execution{Status: steelyard.Finished}, nil
}

func TestPeersDS1000ExtractionOnEveryRecordedAnswer(t *testing.T) {
	b := newBench(t)
	var replies []string
	for _, model := range []string{"gpt-4-0613", "gpt-4-turbo-2024-04-09", "deepseek-coder-chat"} {
		replies = append(replies, recordedAnswers(t, model)...)
	}
	scorer := configure(t, ds1000.Benchmark(), map[string]string{"protocol": "inspect"}).Scorer
	sample := steelyard.Sample{Metadata: map[string]string{"code_context": "def test_execution(solution): ..."}}
	extracted := ask[[]string](b, "ds1000_code", b.write("replies.json", replies))
	for i, want := range extracted {
		score, err := scorer.Score(t.Context(), steelyard.ScoreRequest{Sample: sample, Response: replies[i], Sandbox: passEverything{}})
		if err != nil || score.Answer != want {
			t.Errorf("from %q: %q, %v; Inspect extracts %q", replies[i], score.Answer, err, want)
		}
	}
	if len(extracted) != 3000 {
		t.Errorf("%d answers were compared, want 3000", len(extracted))
	}
}

// placeProblems puts the data where the datasets library looks before the hub, and returns the prompts.
func placeProblems(b *bench) []struct{ Prompt string } {
	unzipped, err := gzip.NewReader(strings.NewReader(readFile(b.T, testenv.Data(b.T, "ds1000", "ds1000.jsonl.gz"))))
	if err != nil {
		b.Fatal(err)
	}
	problems, err := io.ReadAll(unzipped)
	folder := filepath.Join(b.dir, "xlangai", "DS-1000")
	if err = errors.Join(err, os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, "test.jsonl"), problems, 0o644)); err != nil {
		b.Fatal(err)
	}
	return decodeLines[struct{ Prompt string }](b.T, string(problems))
}

// useOurEnvironment makes Inspect's local sandbox run answers on our pinned Python.
func useOurEnvironment(b *bench) {
	pinned := configure(b.T, ds1000.Benchmark(), nil).Environment
	cache, err := userenv.CacheDir(os.Getenv)
	if err != nil {
		b.Fatal(err)
	}
	env, err := pyenv.Ensure(b.Context(), pyenv.Config{Name: pinned.Name, Packages: pinned.Packages, CacheDir: cache, Getenv: os.Getenv})
	if err != nil {
		b.Fatal(err)
	}
	b.env = append(b.env, "LOCAL_API_KEY=none", "PATH="+filepath.Dir(env.Python())+string(os.PathListSeparator)+os.Getenv("PATH"))
	for name, value := range pinned.Variables {
		b.env = append(b.env, name+"="+value)
	}
}

type inspectLog struct {
	Status  string
	Score   float64
	Correct map[string]bool
}

func TestPeersDS1000SideBySide(t *testing.T) {
	b := newBench(t)
	// This seed draws every library, and no problem that downloads data, which Inspect's could not pass.
	const samples, seed = 36, "8"
	answers := [][]string{recordedAnswers(t, "gpt-4-0613"), recordedAnswers(t, "gpt-4-turbo-2024-04-09")}
	replies := map[string]string{}
	for id, problem := range placeProblems(b) {
		replies[problem.Prompt] = answers[id%2][id]
	}
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response { return evaltest.Response{Text: replies[r.Prompt()]} })
	useOurEnvironment(b)

	command := []string{
		"eval", "inspect_evals/ds1000", "--model", "openai-api/local/m", "--model-base-url", server.URL, "--sandbox", "local",
		"-T", "shuffle=false", "--sample-shuffle", seed, "--limit", "5-" + strconv.Itoa(4+samples), "--temperature", "0.5", "--stop-seqs", "@@,%%",
		"--max-retries", "2", "--timeout", "60", "--display", "plain", "--log-dir", "logs",
	}
	b.steelyard(append(command, "--data", testenv.Data(t, "ds1000"), "--out", "ours")...)
	b.peer("python", append([]string{script("run_inspect.py")}, command...)...)
	expectSameRequests(t, server, samples)

	ours := map[string]bool{}
	for _, row := range b.rows("ours") {
		ours[row.ID] = row.Outcome == "correct"
	}
	theirs := ask[[]inspectLog](b, "inspect_logs", "logs")[0]
	if !maps.Equal(ours, theirs.Correct) || theirs.Score < 0.2 || theirs.Score > 0.8 {
		t.Errorf("verdicts differ, or lack variety:\nours   %v\ntheirs %v", ours, theirs.Correct)
	}
	for _, logs := range []string{"logs", "logs-json"} {
		run := "imported-" + logs
		b.steelyard("import", logs, "--out", run)
		if got := b.score(run); got != theirs.Score {
			t.Errorf("%s imported as %v, logged as %v", logs, got, theirs.Score)
		}
		b.expectLikeOurs(run, samples)
	}
	b.steelyard("score", "imported-logs", "--no-cache")
	b.expectLikeOurs("imported-logs", samples)

	b.steelyard("export", "ours", "--format", "inspect", "--out", "exported")
	if read := ask[[]inspectLog](b, "inspect_logs", "exported")[0]; read.Status != "success" || read.Score != theirs.Score || !maps.Equal(read.Correct, ours) {
		t.Errorf("Inspect reads our export as %+v, and its own log as %+v", read, theirs)
	}
}

// Images, an agent's turns and a failed sample are what a plain run leaves untried.
func TestPeersReadAnAgentsIncompleteRun(t *testing.T) {
	b := newBench(t)
	var calls atomic.Int32
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		switch {
		case calls.Add(1) == 3:
			return evaltest.Response{Status: 400, Text: "This model's maximum context length is 8 tokens."}
		case len(r.Messages) <= 2:
			return evaltest.Response{Reasoning: "Let me see.", ToolCalls: []steelyard.ToolCall{{Name: "submit", Arguments: `{"answer": `}}}
		default:
			return evaltest.Response{ToolCalls: []steelyard.ToolCall{{Name: "submit", Arguments: `{"answer": "ANSWER: yes"}`}}}
		}
	})
	run := testenv.Run(t, b.dir, nil, "eval", "chartgen", "--model", "m", "--api-url", server.URL, "--limit", "12", "--max-connections", "1",
		"--solver", "react", "-S", "python=false", "--out", "ours", "--json")
	want := decodeLines[struct{ Results []struct{ Score float64 } }](t, run.Stdout)[0].Results[0].Score
	if run.Exit != 1 {
		t.Fatalf("exit %d, want an incomplete run\n%s", run.Exit, run.Stderr)
	}
	testenv.Run(t, b.dir, nil, "export", "ours", "--format", "inspect", "--out", "logs")
	if got := ask[[]inspectLog](b, "inspect_logs", "logs")[0]; got.Status != "error" || got.Score != want || len(got.Correct) != 12 {
		t.Errorf("Inspect reads %+v, want 12 samples that score %v", got, want)
	}
	testenv.Run(t, b.dir, nil, "export", "ours", "--format", "evalscope", "--out", "outputs/exported")
	if got := ask[[]evalscopeOutput](b, "evalscope_outputs", "outputs")[0]; math.Abs(got.Score-want) > 1e-4 || len(got.Rows) != 12 {
		t.Errorf("evalscope reads %+v, want 12 samples that score %v", got, want)
	}
}
