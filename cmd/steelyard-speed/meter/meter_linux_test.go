package meter_test

import (
	"os/exec"
	"testing"

	"github.com/steelyard-eval/steelyard/cmd/steelyard-speed/meter"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// Three orphans share 100 MB. Nobody waits for them, so
// the usage that wait reports would show none of it.
const orphans = `
import os, time
read, write = os.pipe()
if os.fork() == 0:
    shared = bytearray(b"x") * (100 << 20)
    for _ in range(3):
        if os.fork() == 0:
            time.sleep(0.5 + (time.monotonic() - began))
            break
    os._exit(0)
os.close(write)
os.read(read, 1)
`

func TestOrphansCountAndSharedMemoryCountsOnce(t *testing.T) {
	python := testenv.Program(t, "python3")
	usage, err := meter.Measure(exec.Command(python, "-c", "import time; began = time.monotonic()"+orphans))
	if err != nil {
		t.Fatal(err)
	}
	if megabytes := usage.PeakBytes >> 20; megabytes < 90 || megabytes > 250 {
		t.Errorf("peak = %d MB, want a little over 100", megabytes)
	}
}
