// Command sums is Steelyard with a benchmark of its own: go run . eval --model reference
package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	sy "github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/cli"
)

func samples(yield func(sy.Sample, error) bool) {
	for n := 1; n <= 20; n++ {
		question := fmt.Sprintf("What is %d + %d? Reply with the number alone.", 37*n, 58*n)
		if !yield(sy.Sample{ID: fmt.Sprint(n), Question: question, Target: fmt.Sprint(95 * n)}, nil) {
			return
		}
	}
}

func score(_ context.Context, req sy.ScoreRequest) (sy.Score, error) {
	answer := strings.TrimSpace(req.Response)
	if answer != req.Sample.Target {
		return sy.Score{Outcome: sy.Wrong, Answer: answer, Explanation: "the sum is " + req.Sample.Target}, nil
	}
	return sy.Score{Outcome: sy.Correct, Answer: answer}, nil
}

func configure(context.Context, sy.ConfigureRequest) (sy.Task, error) {
	return sy.Task{
		Protocol: "plain", Metric: "accuracy", Scorer: sy.ScorerFunc(score),
		Load:      func(context.Context) (sy.Data, error) { return sy.Data{Samples: samples}, nil },
		Prompt:    func(s sy.Sample) []sy.Message { return []sy.Message{sy.NewMessage(sy.RoleUser, s.Question)} },
		Reference: func(s sy.Sample) string { return s.Target },
	}, nil
}

func main() {
	sums := sy.Benchmark{Name: "sums", Version: "1-A", Configure: configure}
	os.Exit(cli.Main(context.Background(), cli.Config{Benchmarks: []sy.Benchmark{sums}}))
}
