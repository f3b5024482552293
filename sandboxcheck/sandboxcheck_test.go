package sandboxcheck_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/settings"
	"github.com/steelyard-eval/steelyard/internal/testenv"
	"github.com/steelyard-eval/steelyard/sandboxcheck"
)

// finishing is a benchmark under which any program that finishes is correct.
func finishing(packages ...string) steelyard.Benchmark {
	score := func(ctx context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
		execution, err := req.Sandbox.Run(ctx, steelyard.Program{Steps: []steelyard.Step{{Name: "answer", Source: req.Response}}, Timeout: time.Minute})
		if execution.Status == steelyard.Finished {
			return steelyard.Score{Outcome: steelyard.Correct}, err
		}
		return steelyard.Score{Outcome: steelyard.Wrong, Cause: string(execution.Status)}, err
	}
	return steelyard.Benchmark{Name: "finishing", Configure: func(context.Context, steelyard.ConfigureRequest) (steelyard.Task, error) {
		return steelyard.Task{Scorer: steelyard.ScorerFunc(score), Environment: &steelyard.Environment{Packages: packages}}, nil
	}}
}

func runCheck(t *testing.T, cfg sandboxcheck.Config, recipeDir string) map[string]steelyard.Score {
	t.Helper()
	task, err := sandboxcheck.New(cfg).Configure(t.Context(), steelyard.ConfigureRequest{})
	if err != nil {
		t.Fatal(err)
	}
	box, err := open.Open(t.Context(), open.Config{
		Environment: *task.Environment, Sandbox: settings.Sandbox{Python: testenv.Program(t, "python3"), RecipeDir: recipeDir}, CacheDir: t.TempDir(),
	})
	if err != nil {
		t.Skipf("no native sandbox: %v", err)
	}
	defer box.Close()
	data, err := task.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	scores := map[string]steelyard.Score{}
	for sample := range data.Samples {
		if scores[sample.ID], err = task.Scorer.Score(t.Context(), steelyard.ScoreRequest{Sample: sample, Sandbox: box}); err != nil {
			t.Fatal(err)
		}
	}
	return scores
}

func TestASamplePassesOnlyWithTheKnownVerdict(t *testing.T) {
	scores := runCheck(t, sandboxcheck.Config{Benchmark: finishing("python=3"), Fixtures: []sandboxcheck.Fixture{
		{Name: "passes", Response: "pass", Outcome: steelyard.Correct},
		{Name: "fails", Response: "1 / 0", Outcome: steelyard.Wrong, Cause: "raised"},
		{Name: "should fail", Response: "pass", Outcome: steelyard.Wrong},
		{Name: "fails otherwise", Response: "exit()", Outcome: steelyard.Wrong, Cause: "raised"},
	}}, "")
	for name, want := range map[string]steelyard.Outcome{
		"passes": steelyard.Correct, "fails": steelyard.Correct, "should fail": steelyard.Wrong, "fails otherwise": steelyard.Wrong,
	} {
		if scores[name].Outcome != want {
			t.Errorf("%s: got %+v", name, scores[name])
		}
	}
}

func TestPackagesAreHeldToThePinsInForce(t *testing.T) {
	cfg := sandboxcheck.Config{
		Benchmark: finishing("python=2.7", "absent-library=1.0"),
		Fixtures:  []sandboxcheck.Fixture{{Name: "passes", Response: "pass", Outcome: steelyard.Correct}},
	}
	got := runCheck(t, cfg, "")["passes"]
	if got.Outcome != steelyard.Wrong || !strings.Contains(got.Explanation, "(pinned: 2.7), absent-library is missing") {
		t.Errorf("got %+v", got)
	}

	recipe := t.TempDir()
	if err := os.WriteFile(filepath.Join(recipe, "packages.txt"), []byte("python=3\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := runCheck(t, cfg, recipe)["passes"]; got.Outcome != steelyard.Correct {
		t.Errorf("under an edited recipe: got %+v", got)
	}
}
