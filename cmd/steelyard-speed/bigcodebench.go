package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/bench/bigcodebench"
	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/settings"
	"github.com/steelyard-eval/steelyard/internal/userenv"
)

//go:embed bigcodebench_samples.py
var writeSamples string

func measureBigCodeBench(ctx context.Context, b *bench) error {
	dir := filepath.Join(b.Data, "bigcodebench")
	replies, _ := filepath.Glob(filepath.Join(dir, "replies", "hard-instruct-*.jsonl"))
	if len(replies) == 0 {
		return steelyard.Invalidf("%s has no replies/hard-instruct-NAME.jsonl", dir)
	}
	cache, err := userenv.CacheDir(os.Getenv)
	if err != nil {
		return err
	}
	benchmark := bigcodebench.Benchmark()
	params, _ := steelyard.ResolveParams(benchmark.Params, map[string]string{"subset": "hard"})
	task, err := benchmark.Configure(ctx, steelyard.ConfigureRequest{Params: params, DataPath: dir, CacheDir: cache, Getenv: os.Getenv})
	if err != nil {
		return err
	}
	tasks, err := everyNth(ctx, task, b.Every)
	if err != nil {
		return err
	}
	python, err := open.Prepare(ctx, open.Config{Environment: *task.Environment, Sandbox: settings.Sandbox{Kind: "native"}, CacheDir: cache, Getenv: os.Getenv})
	if err != nil {
		return err
	}
	b.log.Printf("installing the newest bigcodebench over %s", python)
	peer, err := peerenv.InstallBigCodeBench(ctx, filepath.Join(cache, "peers"), python)
	if err != nil {
		return err
	}

	// A test or two draw random numbers, which only Steelyard seeds.
	c := comparison{work: "BigCodeBench-Hard, " + filepath.Base(replies[0]), against: peer.Versions, mayDiffer: 2, target: target{time: 3}}
	args := []string{
		"bigcodebench", "-T", "subset=hard", "--data", dir, "--model", "replay:" + replies[0],
		"--sandbox", "native", "--sandbox-workers", strconv.Itoa(runtime.NumCPU()), "--no-cache",
	}
	for _, task := range tasks {
		args = append(args, "--sample-id", task.ID)
	}
	b.log.Printf("BigCodeBench: %d tasks, first to check their references", len(tasks))
	if _, err := b.steelyardEval(ctx, args...); err != nil {
		return err
	}
	if c.ours, err = b.steelyardEval(ctx, args...); err != nil {
		return err
	}
	b.log.Print("BigCodeBench: the makers' tool")
	if c.theirs, err = b.makersBigCodeBench(ctx, peer, tasks, replies[0]); err != nil {
		return err
	}
	return c.print(b.stdout)
}

func everyNth(ctx context.Context, task steelyard.Task, n int) (samples []steelyard.Sample, err error) {
	data, err := task.Load(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = data.Close() }() // it was only read
	row := -1
	for sample, err := range data.Samples {
		if err != nil {
			return nil, err
		}
		if row++; row%n == 0 {
			samples = append(samples, sample)
		}
	}
	return samples, nil
}

// makersBigCodeBench measures the makers' local execution. Their extraction and their
// check of the references are not timed.
func (b *bench) makersBigCodeBench(ctx context.Context, peer peerenv.Env, tasks []steelyard.Sample, replies string) (trial, error) {
	dir, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return trial{}, err
	}
	listed, _ := json.Marshal(tasks) // plain data cannot fail
	if err := os.WriteFile(filepath.Join(dir, "tasks.json"), listed, 0o600); err != nil {
		return trial{}, err
	}
	// The tool isolates nothing, and the tasks scan ports and end processes.
	inNamespaces := func(args ...string) *exec.Cmd {
		cmd := command(ctx, "unshare", slices.Concat([]string{
			"--map-user=1000", "--map-group=1000", "--net", "--pid", "--kill-child", "--mount-proc", peer.Program("python"),
		}, args)...)
		cmd.Env = append(peerenv.Offline(dir), "HOME="+dir, "TMPDIR="+dir, "LANG=C.UTF-8", "PATH="+peer.Program("")+":/usr/bin:/bin",
			"OPENBLAS_NUM_THREADS=1", "OPENBLAS_CORETYPE="+os.Getenv("OPENBLAS_CORETYPE"), "BIGCODEBENCH_OVERRIDE_PATH="+filepath.Join(dir, "tasks.jsonl"))
		return cmd
	}
	if _, err := output(inNamespaces("-c", writeSamples, dir, replies)); err != nil {
		return trial{}, err
	}
	evaluate := inNamespaces("-m", "bigcodebench.evaluate", "--execution", "local", "--split", "instruct", "--subset", "hard",
		"--samples", filepath.Join(dir, "samples.jsonl"), "--parallel", strconv.Itoa(runtime.NumCPU()), "--no_gt")
	return b.measure(evaluate, func(_ string, verdicts map[string]bool) error {
		text, err := os.ReadFile(filepath.Join(dir, "samples_eval_results.json"))
		if err != nil {
			return err
		}
		return eachJSON(text, func(results struct {
			Eval map[string][1]struct{ Status string }
		}) {
			for id, result := range results.Eval {
				verdicts[id] = result[0].Status == "pass"
			}
		})
	})
}
