package report

import (
	"context"
	"os"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// ReadSide reads a run or a baseline file.
func ReadSide(ctx context.Context, path string, options Options) (Side, error) {
	info, err := os.Stat(path)
	isFile := err == nil && !info.IsDir() || err != nil && strings.HasSuffix(path, ".json")
	if isFile && !store.Holds(path) {
		return ReadBaseline(path, options)
	}
	summary, err := SummarizeFolder(ctx, path, options)
	return summary.Side(), err
}

// SampleScore is a sample's mean over its epochs, with what pairs it.
type SampleScore struct {
	Score   float64
	Cluster int
	Same    func(store.Digest) bool
}

// Scores returns, by id, what a task that has yet to run will be compared with.
func (s Side) Scores(task store.Task) (map[string]SampleScore, error) {
	verdicts := s.verdictsOn(task.Benchmark)
	switch {
	case s.shortfall != nil:
		return nil, steelyard.Invalidf("%s cannot be compared with yet: %w", s.Run, s.shortfall)
	case verdicts == nil:
		return nil, steelyard.Invalidf("%s has no result on %s; name a base that has, or leave that benchmark out", s.Run, task.Benchmark)
	}
	if err := checkComparable(verdicts.Task, task); err != nil {
		return nil, steelyard.Invalidf("with %s as A and this run as B: %w", s.Run, err)
	}
	scores := map[string]SampleScore{}
	for i, sample := range verdicts.identities {
		score, _ := judgedScore(verdicts.epochsOf(i))
		scores[sample.id] = SampleScore{score, sample.cluster, func(d store.Digest) bool { return sample.digest.same(shorten(d)) }}
	}
	return scores, nil
}
