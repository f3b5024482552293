package local

import (
	"math"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// defaultWorkers is one worker for each CPU that the job was given, as far as
// its memory goes. GOMAXPROCS follows both the affinity mask and a CPU quota.
func defaultWorkers() int {
	memory := uint64(math.MaxInt64)
	// A control group's limit may be above the machine's memory.
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if limit, err := provider(); err == nil {
			memory = min(memory, limit)
		}
	}
	return WorkersFor(runtime.GOMAXPROCS(0), int64(memory))
}

// WorkersFor returns how many programs to run at once with that many CPUs and
// bytes of memory. It budgets for a usual program, not for one at its limit: the
// rare large one finds room because the others are small.
func WorkersFor(cpus int, memory int64) int {
	const warmInterpreters, program = 1 << 30, 512 << 20
	return int(max(1, min(int64(cpus), (memory-warmInterpreters)/program)))
}
