package steelyard_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
)

func capitals() steelyard.Benchmark {
	return steelyard.Benchmark{
		Name: "capitals", Version: "1-A",
		Card: steelyard.Card{Title: "Capital cities", Description: "Name a country's capital."},
		Configure: func(context.Context, steelyard.ConfigureRequest) (steelyard.Task, error) {
			return steelyard.Task{
				Load: loadCountries,
				Prompt: func(s steelyard.Sample) []steelyard.Message {
					text := "What is the capital of " + s.Question + "? End with ANSWER: and its name."
					return []steelyard.Message{steelyard.NewMessage(steelyard.RoleUser, text)}
				},
				Scorer:    steelyard.ScorerFunc(scoreCapital),
				Reference: func(s steelyard.Sample) string { return "ANSWER: " + s.Target },
			}, nil
		},
	}
}

func loadCountries(context.Context) (steelyard.Data, error) {
	samples := []steelyard.Sample{
		{ID: "pe", Question: "Peru", Target: "Lima"},
		{ID: "ke", Question: "Kenya", Target: "Nairobi"},
	}
	return steelyard.Data{Samples: func(yield func(steelyard.Sample, error) bool) {
		for _, sample := range samples {
			if !yield(sample, nil) {
				return
			}
		}
	}}, nil
}

func scoreCapital(_ context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
	_, answer, found := strings.Cut(req.Response, "ANSWER:")
	score := steelyard.Score{Outcome: steelyard.Wrong, Answer: strings.TrimSpace(answer)}
	if !found {
		score.Outcome = steelyard.Unparsed
	} else if strings.EqualFold(score.Answer, req.Sample.Target) {
		score.Outcome = steelyard.Correct
	}
	return score, nil
}

// A whole benchmark: its data, prompt and scorer, run against a model that
// always gives the same reply.
func Example() {
	runs, _ := os.MkdirTemp("", "runs")
	defer os.RemoveAll(runs)

	result, err := eval.Run(context.Background(), eval.Config{
		Tasks:   []eval.Task{{Benchmark: capitals()}},
		Model:   eval.Model{Name: "mockllm/model", Args: map[string]string{"output": "ANSWER: lima"}},
		RunsDir: runs,
	})
	if err != nil {
		log.Fatal(err)
	}
	score := result.Scores[0]
	fmt.Printf("%s %s: %.2f of %d\n", score.Benchmark, score.Metric, score.Value, score.N)
	// Output: capitals accuracy: 0.50 of 2
}
