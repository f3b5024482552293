package meter

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Measure runs a command to its end. Meanwhile this process must start no other.
func Measure(cmd *exec.Cmd) (usage Usage, err error) {
	// Reading a large process's memory takes milliseconds, so the pause between
	// samples grows with their cost.
	const shortestPause, pausePerCost = 10 * time.Millisecond, 30
	// Daemons, such as a container's monitor, then stay in this process's tree.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return usage, fmt.Errorf("adopt orphans: %w", err)
	}
	// What an earlier command left unwritten would slow this one's writes.
	unix.Sync()
	earlier, stolenBefore, began := children("self"), stolenTime(), time.Now()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = cmd.Run()
		usage.Wall = time.Since(began)
	}()
	for pause := shortestPause; ; {
		select {
		case <-ended:
			usage.Stolen = float64(stolenTime()-stolenBefore) / float64(usage.Wall) / float64(runtime.NumCPU())
			return usage, err
		case <-time.After(pause):
			sampled := time.Now()
			started := slices.DeleteFunc(children("self"), func(pid string) bool { return slices.Contains(earlier, pid) })
			usage.PeakBytes = max(usage.PeakBytes, memory(started))
			pause = min(max(shortestPause, pausePerCost*time.Since(sampled)), time.Since(began)/2)
		}
	}
}

// memory sums the proportional set sizes of processes and their descendants.
func memory(pids []string) (total int64) {
	for _, pid := range pids {
		var kibibytes int64
		_, rest, _ := strings.Cut(read("/proc/"+pid+"/smaps_rollup"), "\nPss:")
		_, _ = fmt.Sscan(rest, &kibibytes)
		total += kibibytes<<10 + memory(children(pid))
	}
	return total
}

// Holdings returns the memory and the open files of a process and its descendants.
func Holdings(pid int) (bytes int64, files int) {
	root := []string{strconv.Itoa(pid)}
	return memory(root), openFiles(root)
}

func openFiles(pids []string) (total int) {
	for _, pid := range pids {
		entries, _ := os.ReadDir("/proc/" + pid + "/fd")
		total += len(entries) + openFiles(children(pid))
	}
	return total
}

func children(pid string) (pids []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		pids = append(pids, strings.Fields(read(list))...)
	}
	return pids
}

func stolenTime() time.Duration {
	const tick = 10 * time.Millisecond
	var other, steal int64
	_, _ = fmt.Sscanf(read("/proc/stat"), "cpu %d %d %d %d %d %d %d %d", &other, &other, &other, &other, &other, &other, &other, &steal)
	return time.Duration(steal) * tick
}

// read returns nothing for a process that has gone.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}
