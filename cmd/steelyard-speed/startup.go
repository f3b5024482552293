package main

import "context"

// measureStartup takes so few questions that starting is most of the work.
func measureStartup(ctx context.Context, b *bench) error {
	c, err := b.againstEvalscope(ctx, 10)
	if err != nil {
		return err
	}
	c.work = "ChartQA, `--limit 10`, from start to table"
	return c.print(b.stdout)
}
