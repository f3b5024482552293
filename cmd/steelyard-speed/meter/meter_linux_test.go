package meter_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard/cmd/steelyard-speed/meter"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// Three orphans share 100 MB and burn 0.2 s each. Nobody waits for them, so
// the usage that wait reports would show none of it.
const orphans = `
import os, time
read, write = os.pipe()
if os.fork() == 0:
    shared = bytearray(b"x") * (100 << 20)
    for _ in range(3):
        if os.fork() == 0:
            while time.process_time() < 0.2:
                pass
            time.sleep(0.3 + (time.monotonic() - began))
            break
    os._exit(0)
os.close(write)
os.read(read, 1)
`

func TestOrphansCountAndSharedMemoryCountsOnce(t *testing.T) {
	python := testenv.Program(t, "python3")
	m, err := meter.New()
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	usage, err := m.Measure(exec.Command(python, "-c", "import time; began = time.monotonic()"+orphans))
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%+v by %s", usage, m.CPUSource())
	if usage.CPU < 500*time.Millisecond || strings.Contains(m.CPUSource(), "task clock") && usage.CPU > 3*time.Second {
		t.Errorf("CPU = %v, want 0.6 s and a start-up", usage.CPU)
	}
	if megabytes := usage.PeakBytes >> 20; megabytes < 90 || megabytes > 250 {
		t.Errorf("peak = %d MB, want a little over 100", megabytes)
	}
}
