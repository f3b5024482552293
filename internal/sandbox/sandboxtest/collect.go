package sandboxtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
)

func filesAreCollected(t *testing.T, runner local.Runner) {
	const write = `import os; os.mkdir("sub"); os.close(os.open("empty", os.O_CREAT)); open("sub/a", "wb", 0).write(b"\xff"); `
	const written = `[{"sub/a" "\xff"} {"empty" ""}]`
	for source, want := range map[string]string{
		write + `os.chdir("sub")`: "finished " + written,
		write + `1 / 0`:           "raised " + written,
		write + `os._exit(0)`:     "exited " + written,
		`import os, sys; os.symlink(sys.executable, "empty"); os.mkfifo("pipe"); os.mkdir("real"); open("real/a", "w"); os.symlink("real", "sub")`: "finished []",
	} {
		program := Program(source)
		program.Collect = []string{"sub/a", "pipe", "empty", "real"}
		execution, err := runner.Run(t.Context(), program)
		if got := fmt.Sprintf("%s %q", execution.Status, execution.Files); err != nil || got != want {
			t.Errorf("%s: got %s (%v), want %s", source, got, err, want)
		}
	}

	program := Program(`open("a", "wb").write(bytes(3 << 20))`)
	for range 11 {
		program.Collect = append(program.Collect, "a")
	}
	if execution, err := runner.Run(t.Context(), program); err != nil || execution.Status != steelyard.OutputLimit || execution.Files != nil {
		t.Errorf("33 MiB of files: got %s with %d of them (%v)", execution.Status, len(execution.Files), err)
	}
}

func examiningAFailureChangesNoEnding(t *testing.T, runner local.Runner) {
	const note = `print("noise", flush=True); open("note", "wb", 0).write(repr(error).encode() + b" in %d" % len(sources)); `
	for _, ending := range []string{"pass", "1 / 0", "import os; os.abort()", "import time; time.sleep(60)", `open("note2", "wb").truncate(33 << 20)`} {
		program := Program(`import os; print("own"); os.chdir("/"); raise KeyError(7)`)
		program.OnFailure, program.Collect = note+ending, []string{"note", "note2"}
		if strings.Contains(ending, "sleep") {
			program.Timeout = 2 * time.Second
		}
		e, err := runner.Run(t.Context(), program)
		if err != nil || e.Status != steelyard.Raised || e.Reason != "KeyError: 7" || e.Output != "own\n" {
			t.Errorf("%s: got %+v, %v", ending, e, err)
		}
		if got := fmt.Sprintf("%q", e.Files); !strings.Contains(ending, "note2") && got != `[{"note" "KeyError(7) in 1"}]` {
			t.Errorf("%s: it left %s", ending, got)
		}
	}

	program := Program("pass")
	program.OnFailure, program.Collect = `open("note", "w")`, []string{"note"}
	if e, err := runner.Run(t.Context(), program); err != nil || e.Status != steelyard.Finished || len(e.Files) > 0 {
		t.Errorf("with no failure: got %+v, %v", e, err)
	}
}
