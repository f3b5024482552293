package peers_test

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/bench/chartqa"
	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// releasedProtocol judges as the evalscope of requirements.txt does.
const releasedProtocol = "evalscope-1.14"

type question struct{ Query, Label string }

func chartQuestions(t *testing.T) []question {
	read := func(name string) []question {
		return decodeLines[[]question](t, readFile(t, testenv.Data(t, "chartqa", "test", name)))[0]
	}
	return slices.Concat(read("test_human.json"), read("test_augmented.json"))
}

type recordedReply struct {
	ID       any    `json:"id"`
	Response string `json:"response"`
	Target   string `json:"target"`
}

// chartReplies returns a file's replies by row.
func chartReplies(t *testing.T, name string) map[int]string {
	replies := map[int]string{}
	for _, reply := range decodeLines[recordedReply](t, readFile(t, testenv.Data(t, "chartqa", "replies", name+".jsonl"))) {
		switch id := reply.ID.(type) {
		case float64:
			replies[int(id)] = reply.Response
		case string:
			row, _ := strconv.Atoi(id)
			replies[row] = reply.Response
		}
	}
	return replies
}

func configure(t *testing.T, benchmark steelyard.Benchmark, given map[string]string) steelyard.Task {
	t.Helper()
	params, err := steelyard.ResolveParams(benchmark.Params, given)
	if err != nil {
		t.Fatal(err)
	}
	task, err := benchmark.Configure(t.Context(), steelyard.ConfigureRequest{
		Params: params, DataPath: testenv.Data(t, benchmark.Name), CacheDir: t.TempDir(), Getenv: func(string) string { return "" },
	})
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func TestPeersChartQARuleOnEveryRecordedReply(t *testing.T) {
	b := newBench(t)
	questions := chartQuestions(t)
	cases := decodeLines[recordedReply](t, readFile(t, testenv.Data(t, "chartqa", "edge-cases.jsonl")))
	for _, name := range []string{"qwen2.5-vl-7b-reshaped", "chartrl-grpo-raw"} {
		for row, reply := range chartReplies(t, name) {
			cases = append(cases, recordedReply{Response: reply, Target: questions[row].Label})
		}
	}
	type verdict struct {
		Answer  string
		Correct bool
	}
	scorer := configure(t, chartqa.Benchmark(), map[string]string{"protocol": releasedProtocol}).Scorer
	correct := 0
	for i, want := range ask[[]verdict](b, "chartqa_verdicts", b.write("cases.json", cases)) {
		score, err := scorer.Score(t.Context(), steelyard.ScoreRequest{Sample: steelyard.Sample{Target: cases[i].Target}, Response: cases[i].Response})
		if got := (verdict{score.Answer, score.Outcome == steelyard.Correct}); err != nil || got != want {
			t.Errorf("%q against %q: %+v, %v; evalscope gives %+v", cases[i].Response, cases[i].Target, got, err, want)
		}
		if want.Correct {
			correct++
		}
	}
	t.Logf("%d replies, %d correct", len(cases), correct)
	if correct == 0 || correct == len(cases) {
		t.Error("the replies test only one verdict")
	}
}

type evalscopeOutput struct {
	Score float64
	N     int
	Rows  []evalscopeRow
}

type evalscopeRow struct {
	Subset, Reply string
	Index         int
	Correct       bool
}

func sortRows(rows []evalscopeRow) []evalscopeRow {
	return slices.SortedFunc(slices.Values(rows), func(a, b evalscopeRow) int {
		return cmp.Or(strings.Compare(a.Subset, b.Subset), a.Index-b.Index)
	})
}

func TestPeersChartQASideBySide(t *testing.T) {
	b := newBench(t)
	const samples, repeats = 2 * 100, 2
	ask[int](b, "chartqa_parquet", testenv.Data(t, "chartqa", "test"), "chartqa")
	tidy, untidy := chartReplies(t, "qwen2.5-vl-7b-reshaped"), chartReplies(t, "chartrl-grpo-raw")
	replies := map[string]string{}
	for row, q := range chartQuestions(t) {
		if replies[strings.TrimSpace(q.Query)] = tidy[row]; row%5 == 0 {
			replies[strings.TrimSpace(q.Query)] = cmp.Or(untidy[row], tidy[row])
		}
	}
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		asked, _, _ := strings.Cut(r.Prompt(), "\n\nThe last line")
		return evaltest.Response{Text: replies[strings.TrimSpace(asked)]}
	})

	command := []string{
		"eval", "--model", "org/m", "--api-url", server.URL, "--api-key", "EMPTY_TOKEN", "--eval-type", "openai_api", "--datasets", "chartqa",
		"--dataset-args", `{"chartqa": {"local_path": "` + filepath.Join(b.dir, "chartqa") + `"}}`,
		"--generation-config", "temperature=0.0,max_tokens=512,seed=3,presence_penalty=0.5",
		"--limit", "100", "--repeats", "2", "--eval-batch-size", "4",
	}
	b.steelyard(append(command, "--out", "ours", "-T", "protocol="+releasedProtocol)...)
	b.peer("evalscope", command...)
	expectSameRequests(t, server, samples*repeats)

	b.steelyard("export", "ours", "--format", "evalscope", "--out", "outputs/0-exported")
	outputs := ask[[]evalscopeOutput](b, "evalscope_outputs", "outputs")
	theirs, exported := outputs[0], outputs[1]
	if !slices.Equal(sortRows(theirs.Rows), sortRows(exported.Rows)) || len(theirs.Rows) != samples*repeats {
		t.Errorf("evalscope reads %d rows of its own and %d of ours, and they differ", len(theirs.Rows), len(exported.Rows))
	}
	if theirs.Score != exported.Score || theirs.N != exported.N || theirs.Score < 0.2 || theirs.Score > 0.9 {
		t.Errorf("evalscope scores %v of %d, and reads ours as %v of %d", theirs.Score, theirs.N, exported.Score, exported.N)
	}

	folders, _ := filepath.Glob(filepath.Join(b.dir, "outputs", "2*"))
	b.steelyard("import", folders[0], "--out", "imported")
	if got := b.score("imported"); math.Abs(got-theirs.Score) > 1e-4 {
		t.Errorf("imported as %v, logged as %v", got, theirs.Score)
	}
	b.expectLikeOurs("imported", samples)
	b.steelyard("score", "imported")
	b.expectLikeOurs("imported", samples)
	b.steelyard("eval", filepath.Join(folders[0], "configs", "task_config.yaml"), "--dry-run")
}
