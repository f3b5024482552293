package local

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
)

// defaultWorkers is one worker for each CPU that the job was given, as far as
// its memory goes. GOMAXPROCS follows both the affinity mask and a CPU quota.
func defaultWorkers() int {
	return WorkersFor(runtime.GOMAXPROCS(0), memoryGiven(os.DirFS("/")))
}

// WorkersFor returns how many programs to run at once with that many CPUs and
// bytes of memory. It budgets for a usual program, not for one at its limit: the
// rare large one finds room because the others are small.
func WorkersFor(cpus int, memory int64) int {
	const warmInterpreters, program = 1 << 30, 512 << 20
	return int(max(1, min(int64(cpus), (memory-warmInterpreters)/program)))
}

// memoryGiven returns the least of the machine's memory and the limits of this
// process's control groups, of either version.
func memoryGiven(root fs.FS) int64 {
	least := int64(math.MaxInt64)
	read := func(name string) string {
		data, _ := fs.ReadFile(root, name)
		return string(data)
	}
	lower := func(text string, unit int64) {
		if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n > 0 {
			least = min(least, n*unit)
		}
	}
	for line := range strings.Lines(read("proc/meminfo")) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "MemTotal:" {
			lower(fields[1], 1<<10)
		}
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || (fields[1] != "" && fields[1] != "memory") {
			continue
		}
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			lower(read(path.Join("sys/fs/cgroup", group, "memory.max")), 1)
			lower(read(path.Join("sys/fs/cgroup/memory", group, "memory.limit_in_bytes")), 1)
			if group == "/" {
				break
			}
		}
	}
	return least
}
