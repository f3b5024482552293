package main

import (
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/bench/ds1000"
	"github.com/steelyard-eval/steelyard/dataset"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/settings"
)

// randomVerdicts is how many verdicts may differ between two correct runs.
const randomVerdicts = 3

//go:embed fresh.py
var freshScript string

// problems is DS-1000 in the data folder.
type problems struct {
	dir        string
	lines      []string
	answerSets []string
	// python and variables run the baselines' answers, once prepareBaseline has set them.
	python    string
	variables []string
}

func (b *bench) loadProblems() (*problems, error) {
	if b.problems != nil {
		return b.problems, nil
	}
	p := &problems{dir: filepath.Join(b.Data, "ds1000")}
	packed, err := os.ReadFile(p.file())
	if err != nil {
		return nil, err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.file(), err)
	}
	text, err := io.ReadAll(unpacker)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.file(), err)
	}
	p.lines = strings.Split(strings.TrimSpace(string(text)), "\n")
	if p.answerSets, err = chooseAnswerSets(filepath.Join(p.dir, "answers"), b.Answers); err == nil {
		b.problems = p
	}
	return p, err
}

func chooseAnswerSets(dir string, asked []string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var all, checked []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".verdicts.jsonl"); ok {
			checked = append(checked, name)
		} else if name, ok := strings.CutSuffix(entry.Name(), ".jsonl"); ok {
			all = append(all, name)
		}
	}
	for _, name := range asked {
		if !slices.Contains(all, name) {
			return nil, steelyard.Unknown("answer set", name, all)
		}
	}
	for _, sets := range [][]string{asked, checked, all} {
		if len(sets) > 0 {
			return sets, nil
		}
	}
	return nil, steelyard.Invalidf("%s has no NAME.jsonl of recorded answers", dir)
}

func (p *problems) file() string { return filepath.Join(p.dir, "ds1000.jsonl.gz") }

func (p *problems) answerFile(set string) string {
	return filepath.Join(p.dir, "answers", set+".jsonl")
}

func (p *problems) steelyardArgs(every int) []string {
	args := []string{"ds1000", "--data", p.dir}
	if every == 1 {
		return args
	}
	var ids []string
	for id := 0; id < len(p.lines); id += every {
		ids = append(ids, strconv.Itoa(id))
	}
	return append(args, "--sample-id", strings.Join(ids, ","))
}

// replies returns an answer set by the prompts that it answers.
func (p *problems) replies(ctx context.Context, set string) (map[string]string, error) {
	var prompts []string
	err := eachJSON(strings.Join(p.lines, "\n"), func(problem struct{ Prompt string }) {
		prompts = append(prompts, strings.TrimSpace(problem.Prompt))
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.file(), err)
	}
	replies := map[string]string{}
	return replies, eachRow(ctx, p.answerFile(set), []string{"code"}, func(row *dataset.Row) error {
		if codes := row.List("code"); row.Index() < len(prompts) && len(codes) > 0 {
			replies[prompts[row.Index()]] = codes[0]
		}
		return row.Err()
	})
}

// prepareBaseline gives the baselines Steelyard's own interpreter, its font
// cache, and the data that some problems would download.
func (b *bench) prepareBaseline(ctx context.Context, p *problems) error {
	if p.python != "" {
		return nil
	}
	benchmark := ds1000.Benchmark()
	params, err := steelyard.ResolveParams(benchmark.Params, nil)
	if err != nil {
		return err
	}
	task, err := benchmark.Configure(ctx, steelyard.ConfigureRequest{Params: params, CacheDir: b.cacheDir, Getenv: os.Getenv})
	if err != nil {
		return err
	}
	python, err := open.Prepare(ctx, open.Config{Environment: *task.Environment, Sandbox: settings.Sandbox{Kind: "native"}, CacheDir: b.cacheDir, Getenv: os.Getenv})
	if err != nil {
		return err
	}
	downloads := filepath.Join(b.scratch, "downloads")
	if err := os.CopyFS(downloads, os.DirFS(filepath.Join(p.dir, "seaborn-data"))); err != nil {
		return fmt.Errorf("copy seaborn-data: %w", err)
	}
	p.variables = []string{
		"PATH=" + filepath.Dir(python) + string(os.PathListSeparator) + os.Getenv("PATH"), "MPLCONFIGDIR=" + downloads,
		"SEABORN_DATA=" + downloads, "SCIKIT_LEARN_DATA=" + downloads, "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1",
	}
	for name, value := range task.Environment.Variables {
		p.variables = append(p.variables, name+"="+value)
	}
	const fillCaches = "import joblib, matplotlib.font_manager, pandas, sys\n" +
		"joblib.dump(pandas.read_csv(sys.argv[1], float_precision='round_trip').to_numpy(), sys.argv[2])"
	fill := command(ctx, python, "-c", fillCaches, filepath.Join(p.dir, "cal_housing.csv"), filepath.Join(downloads, "cal_housing_py3.pkz"))
	fill.Env = append(os.Environ(), p.variables...)
	if _, err := output(fill); err != nil {
		return err
	}
	p.python = python
	return nil
}

// warmEval runs once with the verdict cache, which builds the environment and
// checks the references, and then measures a run without it.
func (b *bench) warmEval(ctx context.Context, what string, args ...string) (trial, error) {
	b.logf("DS-1000: %s, to warm up", what)
	if _, err := b.steelyardEval(ctx, nil, args...); err != nil {
		return trial{}, err
	}
	// If every verdict was cached, nothing has read the libraries from the disk yet.
	if _, err := b.steelyardEval(ctx, nil, append(args, "--no-cache", "--limit", "100")...); err != nil {
		return trial{}, err
	}
	b.logf("DS-1000: %s", what)
	return b.steelyardEval(ctx, nil, append(args, "--no-cache")...)
}

func (b *bench) replayArgs(p *problems, set string, more ...string) []string {
	return slices.Concat(p.steelyardArgs(b.Every), []string{"-T", "protocol=official", "--model", "replay:" + p.answerFile(set)}, more)
}

// cpuFlags give Steelyard as many workers as the baselines have.
func cpuFlags(sandbox string) []string {
	return []string{"--sandbox", sandbox, "--sandbox-workers", strconv.Itoa(runtime.NumCPU())}
}

// nativeRun is the plain run that several rows compare with.
func (b *bench) nativeRun(ctx context.Context, p *problems, set string) (t trial, err error) {
	t, done := b.native[set]
	if !done {
		if t, err = b.warmEval(ctx, set+" in the native sandbox", b.replayArgs(p, set, cpuFlags("native")...)...); err == nil {
			b.native[set] = t
		}
	}
	return t, err
}

func answersOf(set string, t trial) string {
	return fmt.Sprintf("DS-1000, %d answers of %s", len(t.verdicts), set)
}

func (b *bench) ds1000Row(ctx context.Context) error {
	const mostMemory = 2e9
	p, err := b.loadProblems()
	if err != nil {
		return err
	}
	for _, set := range p.answerSets {
		ours, err := b.nativeRun(ctx, p, set)
		if err != nil {
			return err
		}
		var floor trial
		floor.Wall = ours.programTime / time.Duration(max(ours.workers, 1))
		err = b.table.print(comparison{
			work: answersOf(set, ours), against: fmt.Sprintf("floor: the programs' own time over %d workers", ours.workers), ours: ours, theirs: floor,
			targets: []target{within("wall", 1.3, ours.Wall, floor.Wall)},
		})
		if err != nil {
			return err
		}
		fresh, err := b.freshInterpreters(ctx, p, set)
		if err != nil {
			return err
		}
		err = b.table.print(comparison{
			work: "The same", against: "a fresh interpreter each", ours: ours, theirs: fresh, mayDiffer: randomVerdicts,
			targets: []target{atLeast("wall", 8, ours.Wall, fresh.Wall), {"memory under 2 GB", ours.PeakBytes > 0 && ours.PeakBytes < mostMemory}},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) freshInterpreters(ctx context.Context, p *problems, set string) (trial, error) {
	if err := b.prepareBaseline(ctx, p); err != nil {
		return trial{}, err
	}
	b.logf("DS-1000: %s in fresh interpreters", set)
	script := []string{"-c", freshScript, "--problems", p.file()}
	if b.FreshScript != "" {
		script = []string{b.FreshScript}
	}
	cmd := command(ctx, p.python, append(script, p.python, p.answerFile(set), "--every", strconv.Itoa(b.Every))...)
	var printed strings.Builder
	cmd.Env, cmd.Stdout = append(os.Environ(), p.variables...), &printed
	return b.measure(nil, cmd, func(_ string, t *trial) error {
		t.verdicts = map[string]bool{}
		type verdict struct {
			ID      int
			Correct bool
		}
		return eachJSON(printed.String(), func(v verdict) { t.verdicts[strconv.Itoa(v.ID)] = v.Correct })
	})
}
