package flags_test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/compat/flags"
)

// FuzzTranslate takes a command line, and the text of the file task.yaml.
func FuzzTranslate(f *testing.F) {
	for _, line := range []string{
		"task.yaml --limit 3 -T a.b=1 --repeats 2",
		`--generation-config temperature=1e-2,stop_seqs=['a,b',·'it\'s'],extra_body={'t':·(True,·None)}`,
		`--dataset-args {"chartqa":{"filters":{"remove_until":"x"},"extra_params":{"a":1}}} --datasets a b`,
		"INSPECT_EVAL_TASK_ARGS=a=1·b=2 inspect_evals/ds1000 --sample-shuffle --fail-on-error 0.1 --logit-bias 42=10 -- x",
		"--extra-headers {X-A:·b} --sandbox {enabled:·true} --eval-type mock_llm --no-timestamp",
		"--generation-config {extra_body:·{a:·.inf}}",
	} {
		f.Add(line, taskYAML)
	}
	f.Add("--generate-config task.yaml", "extra_body: {logit_bias: {42: 10}}")
	f.Add("--task-config task.yaml", `{"library": ["Numpy"], "seed": 9007199254740993}`)
	f.Fuzz(func(t *testing.T, line, file string) {
		if strings.Contains(strings.ReplaceAll(line, " inspect_evals/ds1000 ", " "), "/") {
			t.Skip("it could name a file outside the test's folder")
		}
		t.Chdir(t.TempDir())
		if err := os.WriteFile("task.yaml", []byte(file), 0o644); err != nil {
			t.Fatal(err)
		}
		translated, _, err := translate(line)
		if err != nil && !errors.Is(err, steelyard.ErrInvalid) {
			t.Fatalf("not a usage error: %v", err)
		}
		if again, _, _ := translate(line); !slices.Equal(translated, again) {
			t.Fatalf("%q, and then %q", translated, again)
		}
		for _, word := range translated {
			flag, body, _ := strings.Cut(word, "=")
			if flag == "--extra-body" && !strings.Contains(line+file, flag) && !json.Valid([]byte(body)) {
				t.Fatalf("%q has a body that is not JSON", translated)
			}
		}
	})
}

// FuzzAStopSequenceSurvivesQuoting holds the reader of Python's literals against a JSON encoder.
func FuzzAStopSequenceSurvivesQuoting(f *testing.F) {
	for _, stop := range []string{"a,b=c", `it's "True"`, `\`, "(None]", "\n</code>", "é"} {
		f.Add(stop)
	}
	f.Fuzz(func(t *testing.T, stop string) {
		if stop == "" || strings.ToValidUTF8(stop, "") != stop {
			t.Skip("not a stop sequence")
		}
		double, _ := json.Marshal(stop)
		single := "'" + strings.ReplaceAll(string(double[1:len(double)-1]), "'", `\'`) + "'"
		for _, config := range []string{`{"stop": [` + string(double) + "]}", "{'stop': (" + single + ")}", "stop=[" + single + "], stream=False"} {
			got, _, err := flags.Translate([]string{"--generation-config", config}, func(string) string { return "" })
			if err != nil || !slices.Equal(got, []string{"--stop=" + stop}) {
				t.Errorf("%s became %q, %v", config, got, err)
			}
		}
	})
}
