package logs_test

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/compat/logs"
)

// expectImportOrRefusal checks that a log is refused as bad input, or makes a run that
// can be read and exported, and that admits to any row without a verdict.
func expectImportOrRefusal(t *testing.T, path string) {
	s, err := tryImport(t, path, nil)
	if errors.Is(err, steelyard.ErrInvalid) {
		return
	} else if err != nil {
		t.Fatalf("not refused as bad input: %v", err)
	}
	for _, row := range s.rows {
		if row.Verdict.Outcome == steelyard.Error && !s.Partial {
			t.Fatalf("%s, and yet the import is whole", s.outcomes())
		}
	}
	out := filepath.Join(t.TempDir(), "out")
	if _, err := logs.ExportInspect(t.Context(), open(t, s.Dir), out); err != nil {
		t.Fatalf("the imported run cannot be exported: %v", err)
	}
}

// FuzzInspectLog tries the text as a file, and packed as an archive's sample, whose
// checksum would otherwise keep every change from the code behind it.
func FuzzInspectLog(f *testing.F) {
	asJSON, asArchive := ds1000Logs()
	agent := object{"messages": []object{
		{"role": "assistant", "source": "generate", "tool_calls": []object{{"id": "1", "function": "python", "arguments": object{"code": "1"}}}},
		{"role": "tool", "tool_call_id": "1", "content": "1"},
	}}
	exported := object{"metadata": object{"steelyard": object{"sample": object{"id": "7"}, "outcome": "timeout", "reply": object{"text": "x"}}}}
	for _, seed := range []string{asJSON, asArchive, asArchive[:len(asArchive)/2], strings.Replace(asJSON, "00+00:00", "00+24:00", 1)} {
		f.Add(seed, false)
	}
	for _, changes := range []object{nil, agent, exported} {
		f.Add(encode(inspectSample(7, "I", "", changes)), true)
	}
	header := encode(object{"version": 2, "status": "success", "eval": inspectSpec("DS-1000", 7)})
	f.Fuzz(func(t *testing.T, text string, isSample bool) {
		if isSample {
			text = evalArchive("samples/7_epoch_1.json", text, "header.json", header)
		}
		expectImportOrRefusal(t, write(t, filepath.Join(t.TempDir(), "a.eval"), text))
	})
}

func FuzzEvalscopeFolder(f *testing.F) {
	const (
		config, report       = "configs/task_config.yaml", "reports/m/chartqa.json"
		predictions, reviews = "predictions/m/chartqa_human_test.jsonl", "reviews/m/chartqa_human_test.jsonl"
	)
	const scores = `{"metrics": [{"name": "relaxed_acc", "score": NaN}], "execution_summary": {"subsets": {"human_test": {"requested": 4}}}}`
	for _, settings := range []string{released, "dataset_args: {chartqa: {shuffle: true, filters: {remove_until: x}}}", "generation_config: {temperature: .nan, top_p: .inf}"} {
		files := newOutput(2, "limit: 2\n"+settings).add("human_test", 0, 1, "ANSWER: 14", 1).add("human_test", 1, 1, "<think>Hm", 0).files
		f.Add(files[config], scores, files[predictions], files[reviews])
		f.Add(files[config], "", "", files[reviews])
	}
	f.Fuzz(func(t *testing.T, configText, reportText, predictionsText, reviewsText string) {
		o := output{files: map[string]string{config: configText, report: reportText, predictions: predictionsText, reviews: reviewsText}}
		expectImportOrRefusal(t, o.save(t))
	})
}

// FuzzAReplyIsNotTakenForANumber checks that replacing Python's NaN leaves strings alone.
func FuzzAReplyIsNotTakenForANumber(f *testing.F) {
	for _, reply := range []string{"NaN", `\"-Infinity\`, "\"\nInfinity", strings.Repeat(`\NaN"`, 2000)} {
		f.Add(reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		var want string
		_ = json.Unmarshal([]byte(encode(reply)), &want) // with invalid UTF-8 replaced
		output := object{"choices": []object{{"message": object{"content": reply}}}}
		log, _ := inspectLogs(inspectSpec("t", 1), 1, inspectSample(1, "C", "", object{"output": output, "attachments": nil}))
		log = strings.TrimSuffix(log, "}") + `, "reductions": [NaN, -Infinity]}`
		s := mustImport(t, write(t, filepath.Join(t.TempDir(), "a.json"), log))
		if got := s.rows[0].Response.Text; got != want || s.Partial {
			t.Errorf("%q, partial %v, want %q", got, s.Partial, want)
		}
	})
}
