package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
)

func (b *bench) inspectRow(ctx context.Context) error {
	p, err := b.loadProblems()
	if err != nil {
		return err
	}
	set, every := p.answerSets[0], cmp.Or(b.InspectEvery, b.Every)
	replies, err := p.replies(ctx, set)
	if err != nil {
		return err
	}
	server := newModelServer(replies, 0)
	defer server.Close()

	c := comparison{mayDiffer: randomVerdicts}
	if c.against, err = b.peerVersions(ctx, peerenv.Inspect); err != nil {
		return err
	}
	c.ours, err = b.warmEval(ctx, set+" through a server", slices.Concat(p.steelyardArgs(every), cpuFlags("native"), []string{
		"--model", "m", "--api-url", server.api(), "--max-connections", strconv.Itoa(quickConnections),
	})...)
	if err != nil {
		return err
	}
	b.logf("DS-1000: %s in %s", set, c.against)
	// One problem first, so that Inspect's own modules are compiled and cached.
	if _, err = b.inspect(ctx, p, server, len(p.lines)); err != nil {
		return err
	}
	if c.theirs, err = b.inspect(ctx, p, server, every); err != nil {
		return err
	}
	c.work = answersOf(set, c.ours) + ", instant server"
	b.table.note("Inspect ran with its local sandbox, which isolates nothing and spares it the Docker container that it would start for each sample.")
	return b.table.print(c)
}

func (b *bench) inspect(ctx context.Context, p *problems, server *modelServer, every int) (trial, error) {
	if err := b.prepareBaseline(ctx, p); err != nil {
		return trial{}, err
	}
	clone, err := output(command(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/steelyard-eval/steelyard"))
	if err != nil {
		return trial{}, err
	}
	cmd, err := b.peerCommand(ctx, peerenv.Inspect, "python", filepath.Join(clone, "peers", "run_inspect.py"), "eval", "inspect_evals/ds1000",
		"--sandbox", "local", "--model", "openai-api/local/m", "--model-base-url", server.api(), "--display", "plain", "--log-dir", "out",
		"--max-connections", strconv.Itoa(quickConnections), "--max-subprocesses", strconv.Itoa(runtime.NumCPU()))
	if err != nil {
		return trial{}, err
	}
	if cmd.Dir, err = os.MkdirTemp(b.scratch, ""); err != nil {
		return trial{}, err
	}
	// Inspect caches a data set by its name, so each subset needs caches of its own.
	cmd.Env = slices.Concat(cmd.Env, p.variables, []string{"LOCAL_API_KEY=none", "HF_HOME=" + cmd.Dir, "XDG_CACHE_HOME=" + cmd.Dir})
	if err := p.writeSubset(filepath.Join(cmd.Dir, "xlangai", "DS-1000", "test.jsonl"), every); err != nil {
		return trial{}, err
	}
	return b.measure(nil, cmd, func(dir string, t *trial) error { return b.readInspectLog(ctx, dir, t) })
}

func (p *problems) writeSubset(path string, every int) error {
	var subset strings.Builder
	for id := 0; id < len(p.lines); id += every {
		subset.WriteString(p.lines[id] + "\n")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(subset.String()), 0o644)
}

func (b *bench) readInspectLog(ctx context.Context, dir string, t *trial) error {
	type log struct {
		Samples []struct {
			ID     int
			Scores map[string]struct{ Value string }
		}
	}
	logs, _ := filepath.Glob(filepath.Join(dir, "out", "*.eval"))
	if len(logs) != 1 {
		return fmt.Errorf("want one log from Inspect, and found %d", len(logs))
	}
	text, err := b.peerOutput(ctx, peerenv.Inspect, "inspect", "log", "dump", logs[0])
	if err != nil {
		return err
	}
	t.verdicts = map[string]bool{}
	return eachJSON(text, func(l log) {
		for _, sample := range l.Samples {
			for _, score := range sample.Scores {
				t.verdicts[strconv.Itoa(sample.ID)] = score.Value == "C"
			}
		}
	})
}
