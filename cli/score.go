package cli

import (
	"context"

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
	return `The new scores become the run's current ones, and the earlier ones are kept.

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
	c.Judging.apply(&config)
	if err := c.Data.apply(&config); err != nil {
		return err
	}
	return a.evaluate(ctx, config, c.Summary, c.Progress)
}
