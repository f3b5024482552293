package cli

import (
	"context"
)

type reportCmd struct {
	Dir string `arg:"" name:"run" help:"The run's folder."`
	summaryFlags
}

func (c *reportCmd) Run(ctx context.Context, a *app) error {
	return a.showRun(ctx, c.Dir, c.summaryFlags)
}
