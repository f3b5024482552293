package dataset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// BenchmarkScale runs the whole command on distinct 30 kB images in each format.
// Ten times the samples should take at most 11 times the time and 1.5 times the
// peak memory.
func BenchmarkScale(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("peak memory is read from /proc")
	}
	testenv.Binary(b)
	for _, name := range imageFormats {
		for _, n := range []int{2500, 25_000} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				dir := filepath.Dir(writePictures(b, name, n, 30_000))
				write(b, dir, "scale.yaml", "extends: chartqa\ncolumns: {target: question}\nsource: "+name)
				var peak float64
				var cpu time.Duration
				for b.Loop() {
					cmd := testenv.Command(b, dir, nil, "eval", "scale.yaml", "--model", "reference", "--out", b.TempDir())
					if err := cmd.Start(); err != nil {
						b.Fatal(err)
					}
					peak = max(peak, watchPeakMB(cmd.Process.Pid))
					if err := cmd.Wait(); err != nil {
						b.Fatal(err)
					}
					cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				}
				b.ReportMetric(peak, "peak-MB")
				b.ReportMetric(cpu.Seconds(), "cpu-s")
			})
		}
	}
}

// watchPeakMB polls until the process ends. The peak that wait reports would
// include this process's own.
func watchPeakMB(pid int) float64 {
	for kilobytes := 0.0; ; time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		if _, err := fmt.Sscan(peak, &kilobytes); err != nil {
			return kilobytes / 1000
		}
	}
}
