package eval_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func TestATimeLimitStaysWithTheVerdictsMadeUnderIt(t *testing.T) {
	python := testenv.Program(t, "python3")
	config, _ := against(t, parrot)
	coding := changed(echo(nil), func(task *steelyard.Task) {
		task.Environment = &steelyard.Environment{Name: "plain", Packages: []string{"python=3.10"}}
	})
	config.Tasks, config.Selection.Limit = []eval.Task{{Benchmark: coding}}, 1
	config.Sandbox = eval.Sandbox{Kind: "native", Python: python, Workers: 1, Timeout: time.Second}
	if result, err := eval.Run(t.Context(), config); err != nil && result.Dir == "" {
		t.Skipf("no native sandbox here: %v", err)
	}
	config.Sandbox.Timeout, config.Selection.Limit = 0, 2
	mustRun(t, config)
	again := stored(t, config, coding)
	again.Mode, again.Sandbox.Timeout = eval.Rescore, time.Minute
	mustRun(t, again)

	for scoring, want := range map[string]string{"1": "exec-timeout=1s", "2": "exec-timeout=1m0s"} {
		summary, err := report.SummarizeWith(t.Context(), openRun(t, config), report.Options{Scoring: scoring})
		if err != nil {
			t.Fatal(err)
		}
		if got := summary.Results[0].Overrides; !slices.Equal(got, []string{want}) {
			t.Errorf("scoring %s has the overrides %q, want %s", scoring, got, want)
		}
		if warnings := strings.Join(summary.Warnings, "\n"); strings.Count(warnings, "limits changed during the run") != 1 {
			t.Errorf("want one warning of the changed limit, got %q", warnings)
		}
	}
}
