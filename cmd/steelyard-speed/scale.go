package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
)

const (
	usualSamples = 2500
	scaleFactor  = 10
)

// scaleRow makes a run ten times as large in both ways: epochs, and samples.
func (b *bench) scaleRow(ctx context.Context) error {
	r, err := b.newChartRun(ctx, 0, quickConnections, b.Limit)
	if err != nil {
		return err
	}
	defer r.server.Close()
	b.logf("ChartQA: one epoch, then %d", scaleFactor)
	usual, err := r.steelyard(ctx, 1)
	if err != nil {
		return err
	}
	large, err := r.steelyard(ctx, scaleFactor)
	if err != nil {
		return err
	}
	work := fmt.Sprintf("ChartQA, %d samples, `--epochs %d`", len(usual.verdicts), scaleFactor)
	if err := b.table.print(scaled(work, "one epoch", large, usual)); err != nil {
		return err
	}

	samples := usualSamples
	if b.Limit > 0 {
		samples = 2 * b.Limit
	}
	if usual, err = r.resized(ctx, samples); err != nil {
		return err
	}
	if large, err = r.resized(ctx, scaleFactor*samples); err != nil {
		return err
	}
	usual.verdicts = nil // they are other samples
	work = fmt.Sprintf("ChartQA's rows repeated to %d samples, each with an image of its own", len(large.verdicts))
	return b.table.print(scaled(work, fmt.Sprintf("%d such samples", samples), large, usual))
}

// epochsRow takes the reference solutions, since recorded answers have one epoch.
func (b *bench) epochsRow(ctx context.Context) error {
	p, err := b.loadProblems()
	if err != nil {
		return err
	}
	args := slices.Concat(p.steelyardArgs(b.Every), []string{"-T", "protocol=official", "--model", "reference"}, cpuFlags("native"))
	usual, err := b.warmEval(ctx, "one epoch of the reference solutions", args...)
	if err != nil {
		return err
	}
	b.logf("DS-1000: %d epochs", scaleFactor)
	large, err := b.steelyardEval(ctx, nil, append(args, "--no-cache", "--epochs", strconv.Itoa(scaleFactor))...)
	if err != nil {
		return err
	}
	work := fmt.Sprintf("DS-1000, %d reference solutions, `--epochs %d`", len(usual.verdicts), scaleFactor)
	return b.table.print(scaled(work, "one epoch", large, usual))
}

// resized measures Steelyard on a parquet file of exactly so many samples.
func (r chartRun) resized(ctx context.Context, samples int) (trial, error) {
	r.logf("ChartQA: %d samples", samples)
	file := filepath.Join(r.scratch, "resized.parquet")
	defer os.Remove(file)
	if _, err := r.peerOutput(ctx, peerenv.Evalscope, "python", "-c", parquetScript, file, r.charts.file, strconv.Itoa(samples)); err != nil {
		return trial{}, err
	}
	r.file, r.limit = file, 0
	return r.steelyard(ctx, 1)
}

func scaled(work, against string, large, usual trial) comparison {
	return comparison{work: work, against: against, ours: large, theirs: usual, targets: []target{
		within("wall", 11, large.Wall, usual.Wall), within("memory", 1.5, large.PeakBytes, usual.PeakBytes),
	}}
}
