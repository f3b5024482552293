package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// echoBenchmark returns a folder with echo.yaml, in which each question is a
// number and its own answer.
func echoBenchmark(t *testing.T, samples int) string {
	dir := t.TempDir()
	var rows strings.Builder
	for i := range samples {
		fmt.Fprintf(&rows, `{"question": "%d", "answer": "%[1]d"}`+"\n", i)
	}
	for name, text := range map[string]string{
		"echo.jsonl": rows.String(),
		"echo.yaml":  "name: echo\nsource: echo.jsonl\ncolumns: {question: question, target: answer}\nprompt: '{question}'\nscorer: exact\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

type modelRun struct {
	testenv.Result
	Adjustments []string
	Results     []struct{ Outcomes map[string]int }
}

func runWithModel(t *testing.T, dir string, env []string, exit int, args ...string) modelRun {
	t.Helper()
	run := modelRun{Result: testenv.Run(t, dir, env, append(args, "--json")...)}
	if run.Exit != exit || exit == 0 && json.Unmarshal([]byte(run.Stdout), &run) != nil {
		t.Fatalf("exit %d, want %d\n%s\n%s", run.Exit, exit, run.Stdout, run.Stderr)
	}
	return run
}

type modelRow struct{ Outcome, Response string }

func modelRows(t *testing.T, dir, run string) map[string]modelRow {
	rows := map[string]modelRow{}
	for line := range strings.Lines(testenv.Run(t, dir, nil, "export", run, "--format", "jsonl").Stdout) {
		var row struct {
			ID string
			modelRow
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		rows[row.ID] = row.modelRow
	}
	return rows
}

func TestAFaultyServerGivesTheVerdictsOfACleanOne(t *testing.T) {
	t.Parallel()
	const samples = 2000
	answer := func(r evaltest.Request) evaltest.Response {
		switch n, _ := strconv.Atoi(r.Prompt()); n % 10 {
		case 0:
			return evaltest.Response{Text: "no idea"}
		case 1:
			return evaltest.Response{Reasoning: "Let me see", Stop: steelyard.StopMaxTokens}
		case 2:
			return evaltest.Response{Status: 400, Body: `{"error": {"code": "content_policy_violation"}}`}
		}
		return evaltest.Response{Text: r.Prompt()}
	}
	faults := []evaltest.Response{
		{Status: 429, Header: http.Header{"Retry-After-Ms": {"50"}}}, {Status: 500}, {Status: 502, Body: "<h1>Bad Gateway</h1>"},
		{Fault: evaltest.ErrorInside200}, {Fault: evaltest.Aborted}, {Fault: evaltest.Cut}, {Fault: evaltest.Disconnected}, {Fault: evaltest.Silent},
	}
	var mu sync.Mutex
	tries := map[uint64]uint64{}
	faulty := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		mu.Lock()
		defer mu.Unlock()
		n, _ := strconv.ParseUint(r.Prompt(), 10, 64)
		tries[n]++
		if random := rand.New(rand.NewPCG(n, tries[n])); random.Float64() < 0.3 {
			fault := faults[random.IntN(len(faults))]
			fault.Text = r.Prompt()
			return fault
		}
		return answer(r)
	})

	dir := echoBenchmark(t, samples)
	eval := []string{"eval", "echo.yaml", "--model", "m", "--stream", "--attempt-timeout", "1s", "--max-connections", "128"}
	clean := runWithModel(t, dir, nil, 0, append(eval, "--api-url", evaltest.NewServer(t, answer).URL, "--out", "clean")...)
	if got := clean.Results[0].Outcomes; got["correct"] != 1400 || got["wrong"] != 200 || got["truncated"] != 200 || got["refused"] != 200 {
		t.Fatal(got)
	}
	runWithModel(t, dir, nil, 0, append(eval, "--api-url", faulty.URL, "--out", "faulty")...)
	if rows := modelRows(t, dir, "faulty"); len(rows) != samples || !maps.Equal(rows, modelRows(t, dir, "clean")) || len(faulty.Requests()) < 2700 {
		t.Errorf("the rows differ: %d after %d requests", len(rows), len(faulty.Requests()))
	}
}

func TestAWrongKeyStopsTheRunAndNoKeyIsKept(t *testing.T) {
	t.Parallel()
	const wrong, right, header = "sk-wrong-0123456789abcdef", "sk-right-0123456789abcdef", "gateway-0123456789abcdef"
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		switch {
		case r.Header.Get("X-Api-Key") != right:
			return evaltest.Response{Status: 401, Text: fmt.Sprint("refused: ", r.Header)}
		case r.Prompt() == "7":
			return evaltest.Response{Status: 400, Text: "bad request from " + right}
		}
		return evaltest.Response{Text: r.Prompt(), Reasoning: "my key is " + right}
	})
	dir := echoBenchmark(t, 500)
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte("ANTHROPIC_API_KEY="+wrong), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=" + server.URL}
	stopped := runWithModel(t, dir, env, 1, "eval", "echo.yaml", "--model", "anthropic/m", "--header", "X-Gateway-Token: "+header, "--out", "run")
	if !strings.Contains(stopped.Stderr, "ANTHROPIC_API_KEY") || len(server.Requests()) > 100 {
		t.Errorf("after %d requests: %s", len(server.Requests()), stopped.Stderr)
	}
	resumed := runWithModel(t, dir, env, 1, "resume", "run", "--api-key", right, "--header", "X-Gateway-Token: "+header)
	if !strings.Contains(resumed.Stdout, `"correct": 499`) {
		t.Error(resumed.Stdout)
	}

	written := fmt.Append(nil, stopped, resumed, modelRows(t, dir, "run"))
	err := filepath.WalkDir(filepath.Join(dir, "run"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			written = append(written, data...)
		}
		return err
	})
	if err != nil || bytes.Contains(written, []byte("0123456789abcdef")) {
		t.Errorf("a key was printed or stored (%v)", err)
	}
}

func TestARefusedTemperatureIsDroppedAndRecorded(t *testing.T) {
	t.Parallel()
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		if r.Generation.Temperature != nil {
			return evaltest.Response{Status: 400, Text: "Unsupported value: 'temperature' does not support 0.5 with this model."}
		}
		return evaltest.Response{Text: r.Prompt()}
	})
	dir := echoBenchmark(t, 100)
	run := runWithModel(t, dir, []string{"OPENAI_API_KEY=sk-test", "OPENAI_BASE_URL=" + server.URL}, 0,
		"eval", "echo.yaml", "--model", "openai/gpt-5-nano", "--temperature", "0.5", "--out", "run")
	stored := runWithModel(t, dir, nil, 0, "report", "run")
	if run.Results[0].Outcomes["correct"] != 100 || !strings.Contains(run.Stderr, "temperature is not sent") || len(stored.Adjustments) != 1 {
		t.Errorf("%q\n%s", stored.Adjustments, run.Stderr)
	}
	if summary := testenv.Run(t, dir, nil, "report", "run").Stdout; strings.Count(summary, "temperature is not sent") != 1 {
		t.Errorf("not said once:\n%s", summary)
	}
}

func submitting(answer string) evaltest.Response {
	return evaltest.Response{Text: "Here it is.", ToolCalls: []steelyard.ToolCall{{Name: "submit", Arguments: fmt.Sprintf(`{"answer": %q}`, answer)}}}
}

func TestAResumedAgentPaysForNoTurnTwice(t *testing.T) {
	t.Parallel()
	var spent atomic.Bool
	spent.Store(true)
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		switch {
		case len(r.Messages) == 2:
			return evaltest.Response{Reasoning: "hm", ToolCalls: []steelyard.ToolCall{{Name: "submit", Arguments: `{"answer": `}}}
		case spent.Load():
			return evaltest.Response{Status: 402}
		}
		return submitting(r.Messages[1].Text())
	})
	dir := echoBenchmark(t, 1)
	runWithModel(t, dir, nil, 1, "eval", "echo.yaml", "--model", "m", "--api-url", server.URL, "--out", "run",
		"--solver", "react", "-S", "answer_only=true", "-S", "python=false")
	spent.Store(false)
	run := runWithModel(t, dir, nil, 0, "resume", "run")
	requests := server.Requests()
	if run.Results[0].Outcomes["correct"] != 1 || len(requests) != 3 || !bytes.Equal(requests[1].Body, requests[2].Body) {
		t.Errorf("%d requests: %s", len(requests), run.Stdout)
	}
}

func TestSlowAgentRunsPythonAndSeesNoTest(t *testing.T) {
	testenv.Gate(t, "slow")
	// The program prints the product only if it finds nothing of the benchmark.
	const program = `import gc, os, sys
marks = ("echo." + "jsonl", "test_" + "execution")
held = [o for o in gc.get_objects() if isinstance(o, dict) and marks[1] in o]
print(6 * 7 if not held and not os.path.exists(%q) and marks[0] not in str(os.environ) else "leak")`
	dir := echoBenchmark(t, 1)
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		if last := r.Messages[len(r.Messages)-1]; last.Role == steelyard.RoleTool {
			return submitting(last.Text())
		}
		arguments, _ := json.Marshal(map[string]string{"code": fmt.Sprintf(program, filepath.Join(dir, "echo.jsonl"))})
		return evaltest.Response{ToolCalls: []steelyard.ToolCall{{Name: "python", Arguments: string(arguments)}}}
	})
	check := func(t *testing.T, benchmark ...string) {
		out := t.TempDir()
		runWithModel(t, dir, nil, 0, append([]string{"eval", "--model", "m", "--api-url", server.URL, "--solver", "react", "--out", out}, benchmark...)...)
		if rows := modelRows(t, dir, out); len(rows) != 1 || rows["0"].Response != "Here it is.\n\n42\n" {
			t.Errorf("%+v", rows)
		}
	}
	t.Run("with no environment of its own", func(t *testing.T) { check(t, "echo.yaml") })
	t.Run("ds1000", func(t *testing.T) { check(t, "ds1000", "--data", testenv.Data(t, "ds1000"), "--sample-id", "0") })
}

func TestTheProxyInDotenvAppliesToTheModel(t *testing.T) {
	t.Parallel()
	var unset []string
	for _, name := range []string{"HTTP_PROXY", "ALL_PROXY", "NO_PROXY"} {
		unset = append(unset, name+"=", strings.ToLower(name)+"=")
	}
	for _, variable := range []string{"HTTP_PROXY", "ALL_PROXY"} {
		proxy := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response { return evaltest.Response{Text: r.Prompt()} })
		dir := echoBenchmark(t, 1)
		if err := os.WriteFile(filepath.Join(dir, ".env"), []byte(variable+"="+strings.TrimSuffix(proxy.URL, "/v1")), 0o600); err != nil {
			t.Fatal(err)
		}
		if run := runWithModel(t, dir, unset, 0, "eval", "echo.yaml", "--model", "m", "--api-url", "http://model.invalid/v1"); run.Results[0].Outcomes["correct"] != 1 {
			t.Errorf("%s: %s", variable, run.Stdout)
		}
	}
}

func TestLargeIntegersAreSentAsTyped(t *testing.T) {
	t.Parallel()
	server := evaltest.NewServer(t, func(evaltest.Request) evaltest.Response { return evaltest.Response{} })
	runWithModel(t, echoBenchmark(t, 1), nil, 0, "eval", "echo.yaml", "--model", "m", "--api-url", server.URL,
		"--extra-body", `{"ids": [18446744073709551615], "min_p": 0.50}`, "--generation-config", "seed=9007199254740993")
	for _, want := range []string{`"ids":[18446744073709551615]`, `"min_p":0.5,`, `"seed":9007199254740993`} {
		if body := server.Requests()[0].Body; !bytes.Contains(body, []byte(want)) {
			t.Errorf("no %s in %s", want, body)
		}
	}
}

func TestConnectionsStayWithinTheLimitOfOpenFiles(t *testing.T) {
	t.Parallel()
	shell := testenv.Program(t, "sh")
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		time.Sleep(150 * time.Millisecond)
		return evaltest.Response{Text: r.Prompt()}
	})
	for i, flags := range [][]string{nil, {"--max-connections", "400"}} {
		cmd := testenv.Command(t, echoBenchmark(t, 1200), nil, append([]string{"eval", "echo.yaml", "--model", "m", "--api-url", server.URL, "--json"}, flags...)...)
		cmd.Path, cmd.Args = shell, append([]string{shell, "-c", `ulimit -n 256 && exec "$@"`, "sh"}, cmd.Args...)
		output, err := cmd.CombinedOutput()
		warned := bytes.Contains(output, []byte("--max-connections is lowered to 96"))
		if err != nil || !bytes.Contains(output, []byte(`"correct": 1200`)) || len(server.Requests()) != 1200*(i+1) || warned != (flags != nil) {
			t.Errorf("%q: %v after %d requests\n%s", flags, err, len(server.Requests()), output)
		}
	}
}

func TestAResumedRunGetsPastARowOfRejections(t *testing.T) {
	t.Parallel()
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		if n, _ := strconv.Atoi(r.Prompt()); n >= 10 && n < 40 {
			return evaltest.Response{Status: 403, Text: "Blocked by rule 7"}
		}
		return evaltest.Response{Text: r.Prompt()}
	})
	dir := echoBenchmark(t, 100)
	stopped := runWithModel(t, dir, nil, 1, "eval", "echo.yaml", "--model", "m", "--api-url", server.URL, "--max-connections", "1", "--out", "run")
	resumed := runWithModel(t, dir, nil, 1, "resume", "run")
	if !strings.Contains(stopped.Stderr, "25 in a row") || !strings.Contains(resumed.Stdout, `"correct": 70`) {
		t.Errorf("%s\n%s", stopped.Stderr, resumed.Stdout)
	}
}
