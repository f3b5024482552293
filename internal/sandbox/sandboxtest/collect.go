package sandboxtest

import (
	"fmt"
	"testing"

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
