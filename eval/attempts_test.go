package eval_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/store"
)

func TestARefusedAttemptKeepsTheUnansweredSamples(t *testing.T) {
	var recovered atomic.Bool
	config, _ := against(t, func(r evaltest.Request) evaltest.Response {
		if r.Prompt() == "word3" && !recovered.Load() {
			return evaltest.Response{Status: 400, Text: "this prompt is malformed"}
		}
		return parrot(r)
	})
	mustRun(t, config)
	edited := config
	edited.Tasks = []eval.Task{{Benchmark: echo(func(s *steelyard.Sample) {
		if s.ID == "19" {
			s.Target = "another"
		}
	})}}
	mustRefuse(t, edited, "sample 19")
	recovered.Store(true)
	if score := mustRun(t, stored(t, config, echo(nil))).Scores[0]; score.N != 20 || score.Value != 1 {
		t.Errorf("got %v of %d, want all of 20", score.Value, score.N)
	}
}

func TestARunWithNoReplyTakesCorrectedSettings(t *testing.T) {
	config, _ := against(t, func(evaltest.Request) evaltest.Response { return evaltest.Response{Status: 401, Text: "bad key"} })
	if _, err := eval.Run(t.Context(), config); !errors.Is(err, steelyard.ErrFatal) {
		t.Fatalf("got %v, want a stopped run", err)
	}
	config.Model.Name, config.Model.APIURL = "right", evaltest.NewServer(t, parrot).URL
	config.Tasks[0].Params = map[string]string{"protocol": "lenient"}
	if score := mustRun(t, config).Scores[0]; score.Value != 1 || score.Protocol != "lenient" {
		t.Errorf("got %+v", score)
	}
	if meta, err := openRun(t, config).Meta(t.Context()); err != nil || meta.Model != "right" || len(meta.Endpoints) != 1 {
		t.Errorf("the run still names the mistake: %+v, %v", meta, err)
	}
}

func TestJudgingAloneKeepsWhatTheRunKnowsOfItsServer(t *testing.T) {
	config, _ := against(t, parrot)
	config.Model.Headers = map[string]string{"X-Adapter": "tuned", "X-Team": "a"}
	config.Selection.Limit, config.NoScore = 2, true
	mustRun(t, config)
	moved := evaltest.NewServer(t, parrot)
	judging := stored(t, config, echo(nil))
	judging.Model.APIURL = moved.URL
	mustRun(t, judging)

	larger := stored(t, config, echo(nil))
	larger.Selection.Limit, larger.Model.APIURL = 3, moved.URL
	mustRefuse(t, larger, "X-Adapter, X-Team")
	larger.Model.Headers = map[string]string{"x-team": "a"}
	mustRefuse(t, larger, "headers X-Adapter,")
	larger.Model.Headers = config.Model.Headers
	if !mustRun(t, larger).Complete || len(moved.Requests()) != 1 {
		t.Errorf("the new address got %d requests", len(moved.Requests()))
	}
}

func TestRescoringAPartlyJudgedRunJudgesEveryReply(t *testing.T) {
	config, _ := against(t, parrot)
	config.Selection.Limit = 2
	mustRun(t, config)
	config.Selection.Limit, config.NoScore = 4, true
	mustRun(t, config)
	var judged atomic.Int64
	again := stored(t, config, changed(echo(nil), func(task *steelyard.Task) { task.Scorer = counting(task.Scorer, &judged) }))
	again.Mode = eval.Rescore
	if mustRun(t, again); judged.Load() != 4 {
		t.Errorf("%d of 4 replies were judged", judged.Load())
	}
}

func TestRowsThatAStopLeftUnaskedAreNotTheModelsErrors(t *testing.T) {
	asked, stopped := make(chan struct{}), make(chan struct{})
	config, _ := against(t, func(r evaltest.Request) evaltest.Response {
		if r.Prompt() == "word0" {
			<-asked
			return evaltest.Response{Status: 400, Text: "this prompt is malformed"}
		}
		if len(r.Messages) == 1 {
			close(asked)
			<-stopped
		}
		return parrot(r)
	})
	config.Solver, config.Selection.Limit, config.FailOnError = eval.Solver{Name: "twice", Custom: twice{}}, 2, 1
	reports := 0
	config.Progress = func(p eval.Progress) {
		// The second report of the error comes after the stop that it caused.
		if p.Errors > 0 {
			if reports++; reports == 2 {
				close(stopped)
			}
		}
	}
	if _, err := eval.Run(t.Context(), config); err == nil {
		t.Fatal("the run did not stop")
	}
	run := openRun(t, config)
	tasks, _ := run.Tasks(t.Context())
	for row, err := range run.Rows(t.Context(), store.Query{Task: tasks[0], Full: true}) {
		if err != nil || strings.Contains(row.Verdict.Explanation, "eval.Config.FailOnError") {
			t.Errorf("sample %s: %+v, %v", row.ID, row.Verdict, err)
		}
	}
}

func TestAFilteredOutSampleIsNotCalledUnknownAlone(t *testing.T) {
	config, _ := against(t, parrot)
	config.Tasks[0].Benchmark.Params = append(config.Tasks[0].Benchmark.Params, steelyard.Param{Name: "library", Kind: steelyard.ListParam, Free: true})
	config.Tasks[0].Params, config.Selection.IDs = map[string]string{"library": "a"}, []string{"99"}
	mustRefuse(t, config, "eval.Task.Params library=a applies first")
}

func TestRescoringNamesTheSettingsThatItCannotUse(t *testing.T) {
	config, _ := against(t, parrot)
	config.Selection.Limit = 2
	mustRun(t, config)
	var warnings []string
	config.Notify = func(notice steelyard.Notice) {
		if notice.Warning {
			warnings = append(warnings, notice.Text)
		}
	}
	config.Mode = eval.Rescore
	mustRun(t, config)
	config.Model, config.Selection.Limit = eval.Model{}, 0
	mustRun(t, config)
	config.Model.Name, config.Selection.Limit = "other", 5
	mustRun(t, config)
	if len(warnings) != 2 || !strings.Contains(warnings[0], "the model: m in the run, other now") || !strings.Contains(warnings[1], "the selection") {
		t.Errorf("got %q", warnings)
	}
}
