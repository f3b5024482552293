package meter

import (
	"encoding/binary"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cpuClock counts CPU time. The usage that wait reports will not do: it leaves
// out every process that its parent did not wait for, as in a sandbox.
type cpuClock interface {
	fmt.Stringer
	read() time.Duration
	close()
}

// openCPUClock counts the processes that the calling thread goes on to start.
func openCPUClock() cpuClock {
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK,
		// An unprivileged counter must exclude the kernel, which this clock counts regardless.
		Bits: unix.PerfBitInherit | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return machineClock{}
	}
	return taskClock(fd)
}

// taskClock is a counter of the kernel's that every descendant inherits.
type taskClock int

func (c taskClock) read() time.Duration {
	var nanoseconds [8]byte
	_, _ = unix.Read(int(c), nanoseconds[:]) // a software counter that opened can be read
	return time.Duration(binary.NativeEndian.Uint64(nanoseconds[:]))
}

func (c taskClock) close()       { unix.Close(int(c)) }
func (taskClock) String() string { return "the kernel's task clock, over all descendants" }

// machineClock is the whole machine's busy time, less this process's own.
type machineClock struct{}

func (machineClock) read() time.Duration {
	busy, _ := machineTimes()
	var self unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &self)
	return busy - time.Duration(self.Utime.Nano()+self.Stime.Nano())
}

func (machineClock) close() {}
func (machineClock) String() string {
	return "the whole machine's, less this command's, so other load counts too"
}

func machineTimes() (busy, stolen time.Duration) {
	const tick = 10 * time.Millisecond
	var user, nice, system, other, steal int64
	stat, _ := os.ReadFile("/proc/stat") // without it, both are zero
	_, _ = fmt.Sscanf(string(stat), "cpu %d %d %d %d %d %d %d %d", &user, &nice, &system, &other, &other, &other, &other, &steal)
	return time.Duration(user+nice+system) * tick, time.Duration(steal) * tick
}
