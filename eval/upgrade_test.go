package eval_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard/eval"
)

func TestARunKeepsADefaultThatALaterReleaseMoves(t *testing.T) {
	config, server := against(t, parrot)
	config.Selection.Limit = 5
	mustRun(t, config)

	later := echo(nil)
	later.Params = slices.Clone(later.Params)
	later.Params[0].Default = "lenient"
	config.Tasks[0].Benchmark, config.Selection.Limit = later, 10
	sameCommand := mustRun(t, config)
	resumed := stored(t, config, later)
	resumed.Selection.Limit = 15
	again := stored(t, config, later)
	again.Mode = eval.Rescore
	for _, result := range []eval.Result{sameCommand, mustRun(t, resumed), mustRun(t, again)} {
		if result.Scores[0].Protocol != "strict" {
			t.Errorf("got %+v", result.Scores[0])
		}
	}
	if len(server.Requests()) != 15 {
		t.Errorf("%d requests for 15 samples", len(server.Requests()))
	}
	config.Tasks[0].Params = map[string]string{"protocol": "lenient"}
	mustRefuse(t, config, "protocol: strict in the run, lenient now")
}

func TestALargeSeedSurvivesAResume(t *testing.T) {
	const seed = "9007199254740993"
	config, server := against(t, parrot)
	config.Selection.Limit, config.Model.ExtraBody = 1, map[string]any{"seed": json.Number(seed)}
	mustRun(t, config)
	resumed := stored(t, config, echo(nil))
	resumed.Selection.Limit = 2
	mustRun(t, resumed)
	if body := string(server.Requests()[1].Body); !strings.Contains(body, seed) {
		t.Errorf("the resumed run sent %s", body)
	}
}
