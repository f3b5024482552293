package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/internal/atomicfile"
	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// copyScorer scores temporary copies of runs under other rules, for comparisons.
type copyScorer struct {
	app *app
	// adjust has the last word on how a copy is scored.
	adjust func(context.Context, *eval.Config) error
	// root holds the copies, once there is one.
	root string
}

// scoreCopy returns the folder of the copy, which lasts until close. Calls must not overlap.
func (r *copyScorer) scoreCopy(ctx context.Context, run report.Side, rules report.Rules) (string, error) {
	if run.Status == report.Running {
		return "", fmt.Errorf("the run in %s is still going; compare it once it has ended", run.Run)
	}
	config, err := eval.StoredConfig(ctx, eval.StoredRequest{Dir: run.Run, Lookup: r.app.benchmark})
	if err != nil {
		return "", err
	}
	config = r.app.withSurroundings(config)
	config.Mode, config.Judges, config.SecondOpinion = eval.Rescore, nil, "" // a comparison calls no model
	for i, task := range config.Tasks {
		if rule := rules[task.Benchmark.Name]; rule != "" {
			config.Tasks[i].Params = map[string]string{}
			maps.Copy(config.Tasks[i].Params, task.Params)
			config.Tasks[i].Params["protocol"] = rule
		}
	}
	if err := r.adjust(ctx, &config); err != nil {
		return "", err
	}
	config.Notify.Infof("Scoring a copy of %s under the other side's protocol (%s).", run.Run, phrase.Pairs(rules))
	if config.Out, err = r.copyRun(run.Run); err != nil {
		return "", fmt.Errorf("copy %s to a temporary folder: %w", run.Run, err)
	}
	if _, err := eval.Run(ctx, config); err != nil {
		return "", fmt.Errorf("score a copy of %s: %w", run.Run, err)
	}
	return config.Out, nil
}

func (r *copyScorer) copyRun(dir string) (copied string, err error) {
	if r.root == "" {
		if r.root, err = os.MkdirTemp("", "steelyard-compare-"); err != nil {
			return "", err
		}
	}
	if copied, err = os.MkdirTemp(r.root, "run-"); err != nil {
		return "", err
	}
	source, err := os.Open(filepath.Join(dir, store.FileName))
	if err != nil {
		return "", err
	}
	defer source.Close()
	return copied, atomicfile.Write(filepath.Join(copied, store.FileName), func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

func (r *copyScorer) close() { _ = os.RemoveAll(r.root) }
