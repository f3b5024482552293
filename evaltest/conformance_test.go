package evaltest_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/evaltest"
)

// doubling is a sound benchmark, until spoil has changed its task.
func doubling(spoil func(*steelyard.Task)) steelyard.Benchmark {
	load := func(context.Context) (steelyard.Data, error) {
		return steelyard.Data{Samples: func(yield func(steelyard.Sample, error) bool) {
			for n := 1; n <= 10 && yield(steelyard.Sample{ID: strconv.Itoa(n), Question: fmt.Sprint("Double ", n), Target: strconv.Itoa(2 * n)}, nil); {
				n++
			}
		}}, nil
	}
	return steelyard.Benchmark{
		Name: "doubling", Version: "1-A",
		Card: steelyard.Card{License: "CC0-1.0", Paper: "none", Source: "built in"},
		Configure: func(context.Context, steelyard.ConfigureRequest) (steelyard.Task, error) {
			task := steelyard.Task{
				Metric: "accuracy", Load: load, Reference: func(s steelyard.Sample) string { return s.Target },
				Prompt: func(s steelyard.Sample) []steelyard.Message {
					return []steelyard.Message{steelyard.NewMessage(steelyard.RoleUser, s.Question)}
				},
				Scorer: steelyard.ScorerFunc(func(_ context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
					if req.Response == req.Sample.Target {
						return steelyard.Score{Outcome: steelyard.Correct}, nil
					}
					return steelyard.Score{Outcome: steelyard.Wrong}, nil
				}),
			}
			spoil(&task)
			return task, nil
		},
	}
}

type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.text += fmt.Sprintf(format, args...) + "\n"
}

func TestASoundBenchmarkConforms(t *testing.T) {
	evaltest.CheckBenchmark(t, evaltest.Conformance{Benchmark: doubling(func(*steelyard.Task) {})})
}

func TestEachBrokenPromiseIsNamed(t *testing.T) {
	onFence := func(score steelyard.Score, err error) func(*steelyard.Task) {
		return func(task *steelyard.Task) {
			sound := task.Scorer
			task.Scorer = steelyard.ScorerFunc(func(ctx context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
				if req.Response == "```" {
					return score, err
				}
				return sound.Score(ctx, req)
			})
		}
	}
	var calls atomic.Int64
	for want, spoil := range map[string]func(*steelyard.Task){
		"it has no Load":          func(task *steelyard.Task) { task.Load = nil },
		"it has no Scorer":        func(task *steelyard.Task) { task.Scorer = nil },
		"references-pass":         func(task *steelyard.Task) { task.Reference = func(s steelyard.Sample) string { return s.ID } },
		"a verdict, not an error": onFence(steelyard.Score{}, errors.New("no number")),
		"that a scorer may give":  onFence(steelyard.Score{Outcome: steelyard.Refused}, nil),
		"is not among the task's": onFence(steelyard.Score{Outcome: steelyard.Wrong, Alternates: map[string]bool{"loose": true}}, nil),
		"an empty reply passes 10 of 10": func(task *steelyard.Task) {
			task.Scorer = steelyard.ScorerFunc(func(_ context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
				if strings.Contains(req.Sample.Target, req.Response) {
					return steelyard.Score{Outcome: steelyard.Correct}, nil
				}
				return steelyard.Score{Outcome: steelyard.Wrong}, nil
			})
		},
		"from one call to the next": func(task *steelyard.Task) {
			task.Prompt = func(steelyard.Sample) []steelyard.Message {
				return []steelyard.Message{steelyard.NewMessage(steelyard.RoleUser, fmt.Sprint(calls.Add(1)))}
			}
		},
		"from one reading to the next": func(task *steelyard.Task) {
			task.Load = func(context.Context) (steelyard.Data, error) {
				return steelyard.Data{Samples: func(yield func(steelyard.Sample, error) bool) {
					yield(steelyard.Sample{ID: "1", Question: fmt.Sprint(calls.Add(1)), Target: "2"}, nil)
				}}, nil
			}
		},
		"judged again without the data": func(task *steelyard.Task) {
			load, sound, loaded := task.Load, task.Scorer, false
			task.Load = func(ctx context.Context) (steelyard.Data, error) { loaded = true; return load(ctx) }
			task.Scorer = steelyard.ScorerFunc(func(ctx context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
				if !loaded {
					return steelyard.Score{Outcome: steelyard.Wrong}, nil
				}
				return sound.Score(ctx, req)
			})
		},
	} {
		heard := &complaints{TB: t}
		evaltest.CheckBenchmark(heard, evaltest.Conformance{Benchmark: doubling(spoil)})
		if !strings.Contains(heard.text, want) {
			t.Errorf("want a complaint of %q, got %q", want, heard.text)
		}
	}
}
