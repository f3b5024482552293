package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
)

type evalCmd struct {
	Benchmarks []string `arg:"" optional:"" name:"benchmark" help:"Names from list, or YAML files (default: the first in list)."`
	Datasets   words    `placeholder:"A B" help:"The same, as a flag."`

	Model      modelFlags      `embed:"" group:"Model"`
	Connection connectionFlags `embed:"" group:"Model"`
	Generation generationFlags `embed:"" group:"Generation"`
	Data       dataFlags       `embed:"" group:"Data and selection"`
	Selection  selectionFlags  `embed:"" group:"Data and selection"`
	Spending   spendingFlags   `embed:"" group:"Spending"`
	Judging    judgingFlags    `embed:"" group:"Sandbox"`

	Out      string       `group:"Output" placeholder:"DIR" help:"The run's folder; one that exists is continued (default: a new one in --runs-dir)."`
	RunsDir  string       `group:"Output" placeholder:"DIR" help:"Where new runs go (default: runs)."`
	Tag      []string     `group:"Output" sep:"none" placeholder:"KEY=VALUE" help:"A label for the run, such as step=4000."`
	NoScore  bool         `group:"Output" help:"Collect replies only, with no sandbox; resume judges them."`
	NoImages bool         `group:"Output" help:"Keep no copy of the images: a much smaller run, whose viewer shows no charts."`
	Rescore  bool         `group:"Output" help:"Judge the replies in --out again, as score does."`
	DryRun   bool         `group:"Output" help:"Print the first request and the run's size, and send nothing."`
	Summary  summaryFlags `embed:"" group:"Output"`
	Progress progressFlag `embed:"" group:"Output"`
}

func (*evalCmd) Help() string {
	return `Examples:

  steelyard eval chartgen --model reference
  steelyard eval chartqa --model my-model --api-url http://localhost:8000/v1 --limit 10
  steelyard eval ds1000 --model openai/gpt-6-luna -T library=Pandas
  steelyard eval chartqa ds1000 --model openai/gpt-6-luna -T ds1000.protocol=official`
}

func (c *evalCmd) Run(ctx context.Context, a *app) error {
	config := eval.Config{Out: c.Out, RunsDir: c.RunsDir, NoScore: c.NoScore, NoImages: c.NoImages}
	if c.Rescore {
		config.Mode = eval.Rescore
	}
	var preview strings.Builder
	if c.DryRun {
		config.DryRun = &preview
	}
	var benchmarks []steelyard.Benchmark
	for _, name := range slices.Concat(c.Benchmarks, c.Datasets) {
		benchmark, err := a.benchmark(ctx, name)
		if err != nil {
			return err
		}
		benchmarks = append(benchmarks, benchmark)
	}
	if len(benchmarks) == 0 {
		benchmarks = a.benchmarks[:min(1, len(a.benchmarks))]
	}
	for _, benchmark := range benchmarks {
		config.Tasks = append(config.Tasks, eval.Task{Benchmark: benchmark})
	}

	var badTags error
	config.Tags, badTags = pairs("--tag", c.Tag)
	c.Selection.apply(&config)
	c.Spending.apply(&config)
	c.Judging.apply(&config)
	err := errors.Join(badTags, c.Data.apply(&config), c.Model.apply(&config), c.Connection.apply(&config), c.Generation.apply(&config))
	if err != nil {
		return err
	}
	if err := a.evaluate(ctx, config, c.Summary, c.Progress); err != nil || !c.DryRun {
		return err
	}
	if c.Summary.JSON {
		return a.printJSON(map[string]string{"dry_run": preview.String()})
	}
	_, err = io.WriteString(a.stdout, preview.String())
	return err
}
