package sandboxtest

import (
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
)

func streamsAreKept(t *testing.T, runner local.Runner) {
	program := Program(`import os; print("o" * 200_000); os.write(2, b"\xff"); os._exit(3)`)
	program.Streams = true
	e, err := runner.Run(t.Context(), program)
	if err != nil || string(e.Stdout) != strings.Repeat("o", 200_000)+"\n" || string(e.Stderr) != "\xff" || e.ExitCode != 3 {
		t.Errorf("got %d bytes of output, the errors %q and status %d (%v)", len(e.Stdout), e.Stderr, e.ExitCode, err)
	}

	program.Steps[0].Source = `while True: print("o" * 1000)`
	if e, err := runner.Run(t.Context(), program); err != nil || e.Status != steelyard.OutputLimit || len(e.Stdout) != 8<<10 {
		t.Errorf("endless output: got %s with %d bytes (%v)", e.Status, len(e.Stdout), err)
	}
}
