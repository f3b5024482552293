// Package sandboxcheck makes a maintenance task that certifies the sandbox of a
// benchmark: its real scorer must give the known verdict on a few fixed replies,
// and every pinned package must be installed at its version.
package sandboxcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/pyenv"
)

// Config names a benchmark and the replies to try on it.
type Config struct {
	// Benchmark supplies the scorer and the environment, under its default parameters.
	Benchmark steelyard.Benchmark
	Fixtures  []Fixture
}

// Fixture is a reply whose verdict is known.
type Fixture struct {
	// Name is the fixture's sample id in the check.
	Name     string
	Sample   steelyard.Sample
	Response string
	Outcome  steelyard.Outcome
	// Cause, if set, must match too, so that a reply does not fail for the wrong reason.
	Cause string
}

// DockerHandling declares the parameter by which users ask for a new container
// image. The harness acts on it for any benchmark that has it.
func DockerHandling() steelyard.Param {
	return steelyard.Param{
		Name: "docker_handling", Default: "default", Choices: []string{"default", "build_locally"}, Free: true,
		Aliases: map[string]string{"force_build": "build_locally"}, BuildsImage: "build_locally",
		Description: "build_locally runs answers in a container, and builds its image even if one is present",
	}
}

// New returns the check, named as the benchmark with "_sandbox_check" added.
func New(cfg Config) steelyard.Benchmark {
	checked := cfg.Benchmark
	return steelyard.Benchmark{
		Name:        checked.Name + "_sandbox_check",
		Version:     checked.Version,
		Maintenance: true,
		Card: steelyard.Card{
			Title: checked.Card.Title + " sandbox check",
			Description: fmt.Sprintf("Certifies the sandbox of %s. Its scorer judges %d fixed replies; a sample passes only if "+
				"the verdict is the known one and every pinned package is installed at its version. The check needs no data set "+
				"and calls no model. Its score is no benchmark result: anything below 1.0 means that the sandbox is not to be trusted.",
				checked.Name, len(cfg.Fixtures)),
			Source:  "built in",
			Tags:    []string{"maintenance"},
			Changes: []string{checked.Version + ": follows the version of " + checked.Name + "."},
		},
		Params:    []steelyard.Param{DockerHandling()},
		Configure: cfg.configure,
	}
}

func (c Config) configure(ctx context.Context, req steelyard.ConfigureRequest) (steelyard.Task, error) {
	if req.DataPath != "" {
		return steelyard.Task{}, steelyard.Invalidf("the sandbox check of %s reads no data; leave out eval.Task.Data", c.Benchmark.Name)
	}
	var err error
	if req.Params, err = steelyard.ResolveParams(c.Benchmark.Params, nil); err != nil {
		return steelyard.Task{}, err
	}
	task, err := c.Benchmark.Configure(ctx, req)
	if err != nil {
		return steelyard.Task{}, err
	}
	if task.Environment == nil || len(c.Fixtures) == 0 {
		return steelyard.Task{}, steelyard.Invalidf("a sandbox check of %s needs an environment and at least one fixture", c.Benchmark.Name)
	}
	return steelyard.Task{
		Protocol: task.Protocol,
		Metric:   "accuracy",
		Load: func(context.Context) (steelyard.Data, error) {
			return steelyard.Data{Samples: c.samples, Source: steelyard.Source{Location: "generated"}}, nil
		},
		Prompt: func(sample steelyard.Sample) []steelyard.Message {
			return []steelyard.Message{steelyard.NewMessage(steelyard.RoleUser, sample.Question)}
		},
		Scorer:      &checker{fixtures: c.Fixtures, task: task, notify: req.Notify},
		Environment: task.Environment,
	}, nil
}

func (c Config) samples(yield func(steelyard.Sample, error) bool) {
	for _, fixture := range c.Fixtures {
		sample := steelyard.Sample{
			ID:       fixture.Name,
			Question: strings.TrimSpace(fixture.Sample.Question + "\n\n" + fixture.Response),
			Target:   verdict(fixture.Outcome, fixture.Cause),
		}
		if !yield(sample, nil) {
			return
		}
	}
}

type checker struct {
	fixtures []Fixture
	task     steelyard.Task
	notify   steelyard.Notify
	warnOnce sync.Once
}

func (c *checker) Score(ctx context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
	i := slices.IndexFunc(c.fixtures, func(f Fixture) bool { return f.Name == req.Sample.ID })
	if i < 0 {
		return steelyard.Score{}, fmt.Errorf("the check has no fixture named %q", req.Sample.ID)
	}
	fixture := c.fixtures[i]

	// Packages come first: a missing one explains whatever the scorer would do.
	inventory, err := pyenv.InspectSandbox(ctx, req.Sandbox, pyenv.ConfigOf(*c.task.Environment).Pins())
	if err != nil {
		return steelyard.Score{}, err
	}
	if inventory.Differences != "" {
		problem := "The sandbox is not the pinned environment: " + inventory.Differences
		c.warnOnce.Do(func() { c.notify.Warnf("%s", problem) })
		return steelyard.Score{Outcome: steelyard.Wrong, Cause: "packages", Explanation: problem + "."}, nil
	}

	got, err := c.task.Scorer.Score(ctx, steelyard.ScoreRequest{Sample: fixture.Sample, Response: fixture.Response, Sandbox: req.Sandbox})
	if err != nil {
		return steelyard.Score{}, err
	}
	score := steelyard.Score{Outcome: steelyard.Correct, Answer: verdict(got.Outcome, got.Cause)}
	if got.Outcome != fixture.Outcome || (fixture.Cause != "" && got.Cause != fixture.Cause) {
		score.Outcome, score.Cause = steelyard.Wrong, "verdict"
		score.Explanation = fmt.Sprintf("The verdict should be %s, but is %s.\n\n%s", req.Sample.Target, score.Answer, got.Explanation)
		return score, nil
	}
	score.Explanation = fmt.Sprintf("The verdict is %s, as it should be, and the packages are as pinned on Python %s: %s.",
		score.Answer, inventory.Python, strings.Join(inventory.Packages, " "))
	return score, nil
}

func verdict(outcome steelyard.Outcome, cause string) string {
	if cause == "" {
		return string(outcome)
	}
	return fmt.Sprintf("%s (%s)", outcome, cause)
}
