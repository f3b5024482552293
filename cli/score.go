package cli

import (
	"context"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
)

type scoreCmd struct {
	Dir string `arg:"" name:"run" help:"The run's folder."`

	Data     dataFlags    `embed:"" group:"Data and selection"`
	Judging  judgingFlags `embed:"" group:"Sandbox"`
	Summary  summaryFlags `embed:"" group:"Output"`
	Progress progressFlag `embed:"" group:"Output"`
}

func (*scoreCmd) Help() string {
	return `The new scores become the run's current ones, and the earlier ones are kept. The questions and
targets are the run's own; --data only supplies files that a test reads.

Examples:

  steelyard score runs/my-run
  steelyard score runs/my-run -T protocol=official`
}

func (c *scoreCmd) Run(ctx context.Context, a *app) error {
	config, err := eval.StoredConfig(ctx, eval.StoredRequest{Dir: c.Dir, Lookup: a.benchmark})
	if err != nil {
		return err
	}
	config.Mode = eval.Rescore
	if len(c.Data.Data) > 0 {
		steelyard.Notify(a.notify).Warnf("score judges against the targets stored in the run, and takes from --data only the files that a test reads. " +
			"For corrected targets, export the run as jsonl and give that file to eval as --model replay:FILE")
	}
	c.Judging.apply(&config)
	if err := c.Data.apply(&config); err != nil {
		return err
	}
	return a.evaluate(ctx, config, c.Summary, c.Progress)
}
