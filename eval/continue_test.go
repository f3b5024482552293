package eval_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/evaltest"
)

func TestALargerRunPaysOnlyForWhatIsNew(t *testing.T) {
	config, server := against(t, parrot)
	config.Selection.Shuffle = true // the drawn seed must be kept
	for _, step := range []struct{ limit, epochs, connections, n, paid int }{
		{5, 1, 2, 5, 5}, {5, 1, 2, 5, 5}, {8, 1, 7, 8, 8}, {3, 1, 1, 3, 8}, {8, 2, 2, 16, 16},
	} {
		config.Selection.Limit, config.Epochs, config.Model.MaxConnections = step.limit, step.epochs, step.connections
		score := mustRun(t, config).Scores[0]
		if paid := len(server.Requests()); score.N != step.n || score.Value != 1 || paid != step.paid {
			t.Fatalf("%+v: got %v of %d after %d requests", step, score.Value, score.N, paid)
		}
	}
}

func TestOtherSettingsAreRefusedByName(t *testing.T) {
	config, server := against(t, parrot)
	config.Selection.Limit = 2
	mustRun(t, config)
	elsewhere := evaltest.NewServer(t, parrot)
	newer := echo(nil)
	newer.Version = "2-A"
	for want, change := range map[string]func(*eval.Config){
		"the model: m in the run, other now": func(c *eval.Config) { c.Model.Name = "other" },
		"temperature: 0 in the run, 0.5 now": func(c *eval.Config) { c.Generation.Temperature = new(0.5) },
		"max-tokens: unset in the run, 9":    func(c *eval.Config) { c.Generation.MaxTokens = 9 },
		"eval.Config.SystemMessage":          func(c *eval.Config) { c.SystemMessage = "Be brief." },
		"eval.Model.ExtraBody":               func(c *eval.Config) { c.Model.ExtraBody = map[string]any{"top_k": 3} },
		"eval.Config.Seed":                   func(c *eval.Config) { c.Seed = new(int64(1)) },
		"--api-url":                          func(c *eval.Config) { c.Model.APIURL = elsewhere.URL },
		"the version":                        func(c *eval.Config) { c.Tasks = []eval.Task{{Benchmark: newer}} },
		"protocol: strict in the run, lenient now": func(c *eval.Config) {
			c.Tasks = []eval.Task{{Benchmark: echo(nil), Params: map[string]string{"protocol": "lenient"}}}
		},
		"question or target of sample 0": func(c *eval.Config) {
			c.Tasks = []eval.Task{{Benchmark: echo(func(s *steelyard.Sample) { s.Question += "?" })}}
		},
	} {
		other := config
		other.Selection.Limit = 4
		change(&other)
		mustRefuse(t, other, want)
	}
	if score := mustRun(t, stored(t, config, echo(nil))).Scores[0]; score.N != 2 || len(server.Requests())+len(elsewhere.Requests()) != 2 {
		t.Errorf("the refused attempts changed the run, which now has %d rows", score.N)
	}
}

func TestAChangedImageIsRefused(t *testing.T) {
	showing := func(picture string) []eval.Task {
		return []eval.Task{{Benchmark: echo(func(s *steelyard.Sample) {
			s.Images = []steelyard.Image{{Read: func() ([]byte, error) { return []byte("\x89PNG\r\n\x1a\n" + picture), nil }}}
		})}}
	}
	for _, noImages := range []bool{false, true} {
		config, server := against(t, parrot)
		config.Tasks, config.NoImages = showing("first picture"), noImages
		mustRun(t, config)
		config.Epochs = 2
		if !mustRun(t, config).Complete || len(server.Requests()[39].Messages[0].Parts) != 2 {
			t.Errorf("NoImages %v: the second epoch went without its images", noImages)
		}
		if content, _ := os.ReadFile(filepath.Join(config.Out, "run.db")); strings.Contains(string(content), "first picture") == noImages {
			t.Errorf("NoImages %v: the run's content is otherwise", noImages)
		}
		config.Tasks = showing("another")
		mustRefuse(t, config, "image or metadata of sample 0")
	}
}

func TestResumeRetriesErrorsAtANewAddress(t *testing.T) {
	config, _ := against(t, func(r evaltest.Request) evaltest.Response {
		if r.Prompt() == "word3" {
			return evaltest.Response{Status: 400, Text: "this prompt is malformed"}
		}
		return parrot(r)
	})
	first := mustRun(t, config)
	if score := first.Scores[0]; first.Complete || score.Outcomes[steelyard.Error] != 1 || score.Value != 0.95 {
		t.Fatalf("an error must stay in the denominator: %+v", first)
	}
	moved := evaltest.NewServer(t, parrot)
	resumed := stored(t, config, echo(nil))
	resumed.Model.APIURL = moved.URL
	if second := mustRun(t, resumed); !second.Complete || len(moved.Requests()) != 1 {
		t.Errorf("got %+v after %d requests", second, len(moved.Requests()))
	}
}

func TestCollectedRepliesAreJudgedWithoutDataOrModel(t *testing.T) {
	config, server := against(t, parrot)
	config.NoScore = true
	if result := mustRun(t, config); result.Complete {
		t.Error("a run with no verdicts is complete")
	}
	dataless := changed(echo(nil), func(task *steelyard.Task) {
		task.Load = func(context.Context) (steelyard.Data, error) { return steelyard.Data{}, errors.New("no data here") }
	})
	if result := mustRun(t, stored(t, config, dataless)); result.Scores[0].Value != 1 || len(server.Requests()) != 20 {
		t.Errorf("got %+v after %d requests", result, len(server.Requests()))
	}
}

func TestRescoringKeepsTheEarlierScore(t *testing.T) {
	config, server := against(t, func(r evaltest.Request) evaltest.Response {
		return evaltest.Response{Text: strings.ToUpper(r.Prompt())}
	})
	mustRun(t, config)
	again := stored(t, config, echo(nil))
	again.Mode, again.Tasks[0].Params = eval.Rescore, map[string]string{"protocol": "lenient"}
	if score := mustRun(t, again).Scores[0]; score.Value != 1 || score.Protocol != "lenient+prompted-as-strict" {
		t.Errorf("scored again: %+v", score)
	}
	if score := mustRun(t, stored(t, config, echo(nil))).Scores[0]; score.Value != 1 {
		t.Errorf("resume left the current scoring: %+v", score)
	}
	if score := mustRun(t, config).Scores[0]; score.Value != 0 || score.Protocol != "strict" || len(server.Requests()) != 20 {
		t.Errorf("the first command now gives %+v, after %d requests", score, len(server.Requests()))
	}
}

func TestAnEditedReplayFileMayAddRepliesButNotChangeThem(t *testing.T) {
	config, _ := against(t, parrot)
	path := filepath.Join(t.TempDir(), "replies.jsonl")
	config.Model, config.Selection.Limit = eval.Model{Name: "replay:" + path}, 2
	write := func(lines string) {
		if err := os.WriteFile(path, []byte(lines), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write(`{"id": 0, "response": "word0"}`)
	if outcomes := mustRun(t, config).Scores[0].Outcomes; outcomes[steelyard.Error] != 1 {
		t.Errorf("a missing reply must be an error: %v", outcomes)
	}
	write(`{"id": 0, "response": "word0"}` + "\n" + `{"id": 1, "response": "word1"}`)
	if !mustRun(t, config).Complete {
		t.Error("the added reply was not used")
	}
	write(`{"id": 0, "response": "changed"}`)
	mustRefuse(t, config, "reply to sample 0")
}

// twice asks the model, then asks it again.
type twice struct{}

func (twice) Solve(ctx context.Context, req steelyard.SolveRequest) (steelyard.Solution, error) {
	first, err := req.Model.Generate(ctx, steelyard.GenerateRequest{Messages: req.Messages})
	if err != nil {
		return steelyard.Solution{}, err
	}
	again := append(req.Messages, first.Message, steelyard.NewMessage(steelyard.RoleUser, first.Message.Text()))
	second, err := req.Model.Generate(ctx, steelyard.GenerateRequest{Messages: again})
	return steelyard.Solution{Response: second.Message.Text(), Stop: second.Stop}, err
}

func TestNoTurnIsPaidForTwice(t *testing.T) {
	var keyWorks atomic.Bool
	var firstTurns atomic.Int64
	config, _ := against(t, func(r evaltest.Request) evaltest.Response {
		if len(r.Messages) == 1 {
			firstTurns.Add(1)
		} else if !keyWorks.Load() {
			return evaltest.Response{Status: 401, Text: "bad key"}
		}
		return parrot(r)
	})
	config.Solver = eval.Solver{Name: "twice", Custom: twice{}}
	if result, err := eval.Run(t.Context(), config); !errors.Is(err, steelyard.ErrFatal) || result.Dir == "" {
		t.Fatalf("got %+v, %v; want a stopped run", result, err)
	}
	keyWorks.Store(true)
	if score := mustRun(t, config).Scores[0]; score.Value != 1 || score.Protocol != "strict+twice" || firstTurns.Load() != 20 {
		t.Errorf("got %+v after %d first turns", score, firstTurns.Load())
	}
}

// asks makes two calls, the first with its own text before the prompt.
type asks string

func (a asks) Solve(ctx context.Context, req steelyard.SolveRequest) (steelyard.Solution, error) {
	req.Messages = []steelyard.Message{steelyard.NewMessage(steelyard.RoleUser, string(a)+req.Messages[0].Text())}
	return twice{}.Solve(ctx, req)
}

func TestAStoredCallAnswersOnlyItsOwnRequest(t *testing.T) {
	var keyWorks atomic.Bool
	config, _ := against(t, func(r evaltest.Request) evaltest.Response {
		if len(r.Messages) > 1 && !keyWorks.Load() {
			return evaltest.Response{Status: 401, Text: "bad key"}
		}
		return parrot(r)
	})
	config.Selection.Limit, config.Solver = 1, eval.Solver{Name: "asks", Custom: asks("stale ")}
	if _, err := eval.Run(t.Context(), config); !errors.Is(err, steelyard.ErrFatal) {
		t.Fatal(err)
	}
	keyWorks.Store(true)
	config.Solver.Custom = asks("")
	if score := mustRun(t, config).Scores[0]; score.Value != 1 {
		t.Errorf("the reply to another request was used: %+v", score)
	}
	if spending, err := openRun(t, config).Spending(t.Context()); err != nil || spending.Calls != 3 {
		t.Errorf("three calls were paid for, and the run has %+v (%v)", spending, err)
	}
}
