// Command steelyard-speed runs Steelyard and its baselines in turn on the same
// work, checks that their verdicts agree, and prints the ratios as Markdown.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/term"
)

const description = `Compare Steelyard's speed with its baselines. Run it in a clone, on an idle Linux machine.

The data folder holds:

    chartqa/data/test-*.parquet  ChartQA as on the hub; or chartqa/test, as its authors lay it out
    ds1000/ds1000.jsonl.gz       DS-1000's problems
    ds1000/answers/NAME.jsonl    recorded answers, one a problem, in order
    ds1000/seaborn-data/, ds1000/cal_housing.csv    what some problems would download

The rows:

    chartqa   a server that answers at once, against evalscope and against only sending the images
    startup   20 samples from start to table, against evalscope
    latency   a server that takes a second, against the ideal time
    scale     ten epochs against one, and 25,000 samples against 2,500
    ds1000    recorded answers, against a fresh interpreter each and against the programs' own time
    inspect   the same answers through a server, against Inspect
    podman    Podman against the native sandbox
    temporal  one local worker against a plain run
    epochs    ten epochs of DS-1000's reference solutions against one

The baselines of ds1000 and inspect run the answers with no isolation: use only answers that you trust.
The exit status is 1 if a row failed or its verdicts disagreed. A missed target is only marked.`

type options struct {
	Data         string   `required:"" type:"existingdir" placeholder:"DIR" help:"The data folder."`
	Rows         []string `placeholder:"ROW" help:"The rows to measure (default: all)."`
	Answers      []string `placeholder:"NAME" help:"The answer sets (default: those with a NAME.verdicts.jsonl, or else all). The rows after ds1000 take the first."`
	Every        int      `default:"1" placeholder:"N" help:"Take every Nth DS-1000 problem. Start-up then weighs more than in a full run."`
	InspectEvery int      `placeholder:"N" help:"The same for the inspect row alone (default: as --every)."`
	Limit        int      `placeholder:"N" help:"Take the first N questions of each ChartQA subset."`

	Steelyard   string `type:"existingfile" placeholder:"FILE" help:"The binary to measure (default: build this clone's)."`
	Peers       string `type:"existingdir" placeholder:"DIR" help:"A folder of two virtual environments: evalscope, and inspect with inspect-ai and inspect-evals (default: install their newest releases in the cache)."`
	FreshScript string `type:"existingfile" placeholder:"FILE" help:"Another fresh-interpreter baseline, run as: FILE PYTHON ANSWERS --every N. It prints a JSON line of id and correct for each problem."`
	BaseImage   string `placeholder:"IMAGE" help:"The base image for the podman row."`
}

type row struct {
	name string
	run  func(*bench, context.Context) error
}

// rows are in the order of running, the quick ones first.
func rows() []row {
	return []row{
		{"chartqa", (*bench).chartQARow}, {"startup", (*bench).startupRow}, {"latency", (*bench).latencyRow}, {"scale", (*bench).scaleRow},
		{"ds1000", (*bench).ds1000Row}, {"inspect", (*bench).inspectRow}, {"podman", (*bench).podmanRow}, {"temporal", (*bench).temporalRow},
		{"epochs", (*bench).epochsRow},
	}
}

func main() {
	var opts options
	kong.Parse(&opts, kong.Name("steelyard-speed"), kong.Description(description), kong.Exit(func(status int) { os.Exit(min(status, 2)) }))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "steelyard-speed: error:", term.Block(err.Error()))
		if errors.Is(err, steelyard.ErrInvalid) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options, stdout, stderr io.Writer) error {
	chosen, err := opts.chosenRows()
	if err != nil {
		return err
	}
	if opts.Every < 1 || opts.InspectEvery < 0 || opts.Limit < 0 {
		return steelyard.Invalidf("--every, --inspect-every and --limit must be at least 1")
	}
	if len(opts.Answers) > 0 {
		if _, err := chooseAnswerSets(filepath.Join(opts.Data, "ds1000", "answers"), opts.Answers); err != nil {
			return err
		}
	}
	b, err := newBench(ctx, opts, stdout, stderr)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if err := b.printHeading(ctx); err != nil {
		return err
	}
	var failed []string
	for _, row := range chosen {
		err := row.run(b, ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failed = append(failed, row.name)
			b.table.printFailure(row.name, err)
			b.logf("%s: %s", row.name, term.Block(err.Error()))
		}
	}
	b.table.printNotes()
	if len(failed) > 0 {
		return fmt.Errorf("these rows failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

func (o options) chosenRows() ([]row, error) {
	var names []string
	for _, row := range rows() {
		names = append(names, row.name)
	}
	for _, name := range o.Rows {
		if !slices.Contains(names, name) {
			return nil, steelyard.Unknown("row", name, names)
		}
	}
	return slices.DeleteFunc(rows(), func(r row) bool { return len(o.Rows) > 0 && !slices.Contains(o.Rows, r.name) }), nil
}
