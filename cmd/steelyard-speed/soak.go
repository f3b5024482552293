package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard/cmd/steelyard-speed/meter"
)

const (
	soakProblems = 100
	// hostileEvery is odd, so that hostile answers meet every problem.
	hostileEvery = 101
	// mostGrowth is how much more the end may hold than the first fifth, and still be flat.
	mostGrowth = 1.2
	// abandonedAnswer is one whose caller hangs up.
	abandonedAnswer = "import time; time.sleep(100)"
)

// hostileAnswers strain the sandbox's limits, and none passes.
var hostileAnswers = []string{
	abandonedAnswer,
	"while True: pass",
	"hog = [b'x' * (1 << 20) for _ in range(1000)]",
	"while True: print('x' * 1000)",
	"for i in range(1000): open(str(i), 'wb').write(b'x' * (1 << 20))",
	"import os, time\nfor _ in range(100):\n    if os.fork() == 0: time.sleep(100)",
	"import os, time\nif os.fork() == 0: time.sleep(100)",
	"files = [open('/dev/null') for _ in range(5000)]",
	"import os; os.abort()",
	"import os; os.kill(os.getpid(), 9)",
	"import os; os.closerange(0, 1024); os._exit(0)",
	"import os; os.makedirs('a/' * 200); os.chmod('a', 0)",
	"\x00" + strings.Repeat("(", 100_000),
}

// measureSoak grades many distinct answers, and compares what the service holds early on and at the end.
func measureSoak(ctx context.Context, b *bench) error {
	python, _, err := b.baselinePython(ctx)
	if err != nil {
		return err
	}
	// The service's cache and temporary files go here, beside the benchmark.
	dir, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return err
	}
	var problems strings.Builder
	for i := range soakProblems {
		fmt.Fprintf(&problems, `{"id": %d, "question": "Write f.", "answer": "def f(): return %[1]d", "tests": "assert f() == %[1]d"}`+"\n", i)
	}
	definition := filepath.Join(dir, "soak.yaml")
	if err := writeFiles(map[string]string{definition: "source: soak.jsonl\nscorer: {type: python, timeout: 1s}", filepath.Join(dir, "soak.jsonl"): problems.String()}); err != nil {
		return err
	}
	b.log.Printf("%d gradings through the service", b.Gradings)
	cmd := b.serveCommand(ctx, definition, "--python", python, "--exec-memory", "64MiB", "--exec-disk", "8MiB", "--exec-output", "1MiB", "--exec-processes", "16")
	cmd.Env = append(os.Environ(), "STEELYARD_CACHE="+dir, "TMPDIR="+dir)
	var held [2]holdings
	t, err := b.whileServing(cmd, func(s service) error {
		marks := []int{0, b.Gradings / 5, b.Gradings}
		for stage := range held {
			err := each(ctx, marks[stage+1]-marks[stage], callers, func(ctx context.Context, i int) error { return s.soak(ctx, marks[stage]+i) })
			if err != nil {
				return err
			}
			time.Sleep(time.Second) // for an abandoned answer to be cleared away
			held[stage].memory, held[stage].files = meter.Holdings(s.pid)
			held[stage].disk = folderSize(dir)
		}
		return nil
	})
	if err != nil {
		return err
	}
	first, last, remark := held[0], held[1], "flat"
	if max(float64(last.memory)/float64(first.memory), float64(last.files)/float64(first.files), float64(last.disk)/float64(first.disk)) > mostGrowth {
		remark = "**grew**"
	}
	printCells(b.stdout, fmt.Sprintf("%d distinct answers, %d of them hostile", b.Gradings, b.Gradings/hostileEvery), "itself after the first fifth",
		fmt.Sprintf("%.0f s", t.Wall.Seconds()), fmt.Sprintf("at rest, %.1f MB vs %.1f MB", float64(last.memory)/1e6, float64(first.memory)/1e6), "all as expected",
		fmt.Sprintf("%d open files vs %d; %d bytes on disk vs %d: %s", last.files, first.files, last.disk, first.disk, remark))
	return nil
}

type holdings struct {
	memory, disk int64
	files        int
}

// soak grades the nth answer, and checks its verdict.
func (s service) soak(ctx context.Context, n int) error {
	id, right := n%soakProblems, n%3 > 0
	response := fmt.Sprintf("def f(): return %d", id)
	if !right {
		response += " + 1"
	}
	if (n+1)%hostileEvery == 0 {
		response, right = hostileAnswers[n/hostileEvery%len(hostileAnswers)], false
	}
	patience := time.Hour
	if response == abandonedAnswer {
		patience = 300 * time.Millisecond
	}
	waiting, hangUp := context.WithTimeout(ctx, patience)
	defer hangUp()
	correct, err := s.grade(waiting, strconv.Itoa(id), fmt.Sprintf("%s\n# %d", response, n))
	switch {
	case response == abandonedAnswer && waiting.Err() != nil:
		return nil
	case err == nil && correct != right:
		return fmt.Errorf("the answer %.100q got the wrong verdict", response)
	}
	return err
}

func folderSize(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
