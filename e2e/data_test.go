package e2e_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/data/hubtest"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func examplePath(elem ...string) string {
	return filepath.Join(append([]string{testenv.Root(), "examples"}, elem...)...)
}

// chartQAHub serves 30 made-up questions under ChartQA's names on both hubs.
func chartQAHub(t *testing.T) *hubtest.Hub {
	type row struct {
		Type     string `parquet:"type"`
		Question string `parquet:"question"`
		Answer   string `parquet:"answer"`
		Image    struct {
			Bytes []byte  `parquet:"bytes"`
			Path  *string `parquet:"path,optional"`
		} `parquet:"image"`
	}
	chart, err := os.ReadFile(examplePath("charts", "images", "orders.png"))
	if err != nil {
		t.Fatal(err)
	}
	rows := make([]row, 30)
	for i := range rows {
		rows[i] = row{Type: []string{"human_test", "augmented_test"}[i/15], Question: "How many bars are there?", Answer: "4"}
		rows[i].Image.Bytes = chart
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	hub := hubtest.New(t)
	for _, id := range []string{"lmms-lab-encoder/ChartQA", "lmms-lab/ChartQA"} {
		hub.Add(id, "9e63b7df1592a1c2158e735cc1725454aef0d6d9", map[string][]byte{"data/test-00000-of-00001.parquet": file.Bytes()})
	}
	return hub
}

func TestAFirstRunDownloadsChartQAFromEitherHub(t *testing.T) {
	hub := chartQAHub(t)
	for location, flags := range map[string][]string{"huggingface:lmms-lab-encoder/ChartQA": nil, "modelscope:lmms-lab/ChartQA": {"--dataset-hub", "modelscope"}} {
		server := evaltest.NewServer(t, func(evaltest.Request) evaltest.Response { return evaltest.Response{Text: "ANSWER: 4"} })
		result, run := evalCode(t, t.TempDir(), append(hub.Env(), "STEELYARD_CACHE="+t.TempDir()),
			append(flags, "--model", "M", "--api-url", server.URL, "--api-key", "EMPTY_TOKEN", "--datasets", "chartqa", "--limit", "10")...)
		if result.N != 20 || result.Score != 1 || len(server.Requests()) != 20 || result.Source.Location != location || result.Source.Revision == "" || result.Source.Digest == "" {
			t.Errorf("got %+v", result)
		}
		if !strings.Contains(run.Stderr, "not the pinned ChartQA data") || !strings.Contains(run.Stdout, "not the pinned ChartQA data") {
			t.Errorf("other data was not both warned of and recorded:\n%s\n%s", run.Stderr, run.Stdout)
		}
	}
}

func modificationTimes(t *testing.T, dir string) map[string]time.Time {
	times := map[string]time.Time{}
	if err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			times[path] = info.ModTime()
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return times
}

func TestFetchFillsACacheThatRunsOnlyReadUntilItIsCleared(t *testing.T) {
	hub, cache := chartQAHub(t), t.TempDir()
	env := append(hub.Env(), "STEELYARD_CACHE="+cache)
	expect := func(exit int, text string, args ...string) {
		t.Helper()
		if run := testenv.Run(t, t.TempDir(), env, args...); run.Exit != exit || !strings.Contains(run.Stdout+run.Stderr, text) {
			t.Fatalf("%q: got %+v, want exit %d and %q", args, run, exit, text)
		}
	}
	expect(2, `did you mean "chartqa"`, "fetch", "chartqq")
	expect(0, "chartqa: 30 samples, huggingface:", "fetch", "chartqa")

	hub.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		t.Errorf("unexpected request for %s", r.URL)
	})
	before := modificationTimes(t, cache)
	if result, _ := evalCode(t, t.TempDir(), env, "chartqa", "--model", "reference"); result.N != 30 || result.Score != 1 {
		t.Errorf("got %+v", result)
	}
	if !maps.Equal(before, modificationTimes(t, cache)) {
		t.Error("the run wrote to the cache")
	}

	foreign := filepath.Join(cache, "envs", "the-users-own")
	if err := os.MkdirAll(foreign, 0o700); err != nil {
		t.Fatal(err)
	}
	expect(2, "say what to clear", "cache", "clear")
	expect(2, `did you mean "lmms-lab-encoder/ChartQA"`, "cache", "clear", "chartqa")
	expect(0, "Cleared 0 B", "cache", "clear", "verdicts")
	expect(0, `"name": "lmms-lab-encoder/ChartQA"`, "cache", "--json")
	expect(0, "lmms-lab-encoder/ChartQA", "cache", "clear", "--all")
	if _, err := os.Stat(foreign); err != nil {
		t.Errorf("clearing took a folder that is not ours: %v", err)
	}
	env = append(env, "HF_HUB_OFFLINE=1")
	expect(1, "it is not in the cache", "eval", "chartqa", "--model", "reference")
}

func TestTheChartExampleRuns(t *testing.T) {
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		if !bytes.Contains(r.Body, []byte("data:image/png;base64,")) {
			t.Errorf("no chart came with %q", r.Prompt())
		}
		return evaltest.Response{Text: "ANSWER: march"}
	})
	dir := t.TempDir()
	result, run := evalCode(t, dir, nil, examplePath("charts", "team_charts.yaml"), "--model", "M", "--api-url", server.URL, "--out", "run")
	if result.N != 6 || result.Outcomes["correct"] != 1 || result.Groups["kind"]["extreme"].N != 2 || strings.Contains(run.Stderr, "pinned") {
		t.Errorf("got %+v\n%s", result, run.Stderr)
	}
	if report := testenv.Run(t, dir, nil, "report", "run"); !strings.Contains(report.Stdout, "team_charts") || !strings.Contains(report.Stdout, "own data") {
		t.Errorf("the report could pass for ChartQA's: %+v", report)
	}
}

func TestSlowTheCodingExampleRuns(t *testing.T) {
	testenv.Gate(t, "slow")
	dir, example := t.TempDir(), examplePath("coding", "numpy_drills.yaml")
	if run := testenv.Run(t, dir, nil, "fetch", example); run.Exit != 0 || !strings.Contains(run.Stdout, "environment ") || strings.Contains(run.Stderr, "pinned") {
		t.Fatalf("%+v", run)
	}
	if result, _ := evalCode(t, dir, nil, example, "--model", "reference", "--no-cache"); result.N != 4 || result.Score != 1 {
		t.Errorf("got %+v", result)
	}

	// One file is the data and the replies, and says how each must end.
	const pytest, unittest = `def test_f():\n  assert f() == 1`, `import unittest\nclass T(unittest.TestCase):\n  def test_f(self): self.assertEqual(f(), 1)`
	var cases strings.Builder
	for id, c := range map[string][2]string{
		"correct pytest": {pytest, "f = lambda: 1"}, "wrong_result pytest": {pytest, "f = lambda: 2"},
		"correct unittest": {unittest, "f = lambda: 1"}, "wrong_result unittest": {unittest, "f = lambda: 2"},
		"syntax": {pytest, "def f(:"}, "raised": {pytest, "f = lambda: 1 / 0"}, "exited": {pytest, "import os; os._exit(0)"},
	} {
		cases.WriteString(`{"id": "` + id + `", "topic": "t", "question": "q", "solution": null, "tests": "` + c[0] + `", "response": "` + c[1] + "\"}\n")
	}
	if err := os.WriteFile(filepath.Join(dir, "cases.jsonl"), []byte(cases.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	evalCode(t, dir, nil, example, "--data", "cases.jsonl", "--model", "replay:cases.jsonl", "--no-cache", "--out", "cases")
	rows := 0
	for line := range strings.Lines(testenv.Run(t, dir, nil, "export", "cases", "--format", "jsonl").Stdout) {
		var row struct{ ID, Outcome, Cause string }
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		if want := strings.Fields(row.ID)[0]; want != row.Outcome && want != row.Cause {
			t.Error(line)
		}
		rows++
	}
	if rows != 7 {
		t.Errorf("%d rows", rows)
	}
}

func TestSlowTheGoExampleRunsFromItsOwnModule(t *testing.T) {
	testenv.Gate(t, "slow")
	cmd := exec.Command("go", "run", "-ldflags=-s -w", ".", "eval", "--model", "reference", "--json", "--out", t.TempDir())
	cmd.Dir, cmd.Stderr = examplePath("go"), t.Output()
	output, err := cmd.Output()
	var summary struct{ Results []codeResult }
	if err != nil || json.Unmarshal(output, &summary) != nil || summary.Results[0].N != 20 || summary.Results[0].Score != 1 {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestChartQAsDataSavedAsCSV(t *testing.T) {
	const header = "human_or_machine,query,label,image\n"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"none.csv": header, "listed.csv": header + "0,How many?,['14'],a.png\n", "replies.jsonl": `{"id": 0, "response": "ANSWER: 14"}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if result, _ := evalCode(t, dir, nil, "chartqa", "--data", "listed.csv", "--model", "replay:replies.jsonl"); result.Score != 1 {
		t.Errorf("got %+v", result)
	}
	if run := testenv.Run(t, dir, nil, "eval", "chartqa", "--data", "none.csv", "--model", "reference"); run.Exit != 2 || !strings.Contains(run.Stderr, "has no rows") {
		t.Errorf("got %+v", run)
	}
}
