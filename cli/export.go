package cli

import (
	"bufio"
	"context"

	"github.com/steelyard-eval/steelyard/internal/export"
	"github.com/steelyard-eval/steelyard/internal/store"
)

type exportCmd struct {
	Dir    string `arg:"" name:"run" help:"The run's folder."`
	Format string `default:"jsonl" enum:"jsonl" help:"The format."`
}

func (c *exportCmd) Run(ctx context.Context, a *app) error {
	run, err := store.Open(ctx, c.Dir)
	if err != nil {
		return err
	}
	defer run.Close()
	tasks, err := run.Tasks(ctx)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(a.stdout)
	if err := export.JSONL(ctx, out, export.Source{Run: run, Tasks: tasks}); err != nil {
		return err
	}
	return out.Flush()
}
