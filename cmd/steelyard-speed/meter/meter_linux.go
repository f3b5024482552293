package meter

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Meter follows the processes that it starts. While it is open, this process
// must start no others, and only one goroutine may use it.
type Meter struct {
	cpu cpuClock
	// onThread runs functions on the thread whose children the clock counts.
	onThread chan func()
	// ours says of every process seen so far whether it is followed.
	ours    map[int]bool
	started map[int]bool
}

// New returns a meter that follows nothing yet.
func New() (*Meter, error) {
	// Daemons, such as a container's monitor, then stay in this process's tree.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("adopt orphans: %w", err)
	}
	m := &Meter{onThread: make(chan func()), ours: map[int]bool{}, started: map[int]bool{}}
	for _, pid := range processes() {
		m.ours[pid] = false
	}
	go func() {
		runtime.LockOSThread() // for good, so that no other goroutine is ever counted
		for f := range m.onThread {
			f()
		}
	}()
	m.do(func() { m.cpu = openCPUClock() })
	return m, nil
}

func (m *Meter) do(f func()) {
	done := make(chan struct{})
	m.onThread <- func() { defer close(done); f() }
	<-done
}

// Start starts a command that counts towards every later measurement.
func (m *Meter) Start(cmd *exec.Cmd) (err error) {
	if m.do(func() { err = cmd.Start() }); err == nil {
		m.ours[cmd.Process.Pid], m.started[cmd.Process.Pid] = true, true
	}
	return err
}

// Measure runs a command to its end, and returns what was used meanwhile.
func (m *Meter) Measure(cmd *exec.Cmd) (Usage, error) {
	// Reading a large process's memory takes milliseconds, so the pause between
	// samples grows with their cost.
	const shortestPause, pausePerCost = 10 * time.Millisecond, 30
	// What an earlier command left unwritten would slow this one's writes.
	unix.Sync()
	var usage Usage
	_, stolenBefore := machineTimes()
	cpuBefore, began := m.cpu.read(), time.Now()
	if err := m.Start(cmd); err != nil {
		return usage, err
	}
	ended := make(chan error)
	go func() {
		err := cmd.Wait()
		usage.Wall = time.Since(began)
		ended <- err
	}()
	for pause := shortestPause; ; {
		select {
		case err := <-ended:
			usage.CPU = m.cpu.read() - cpuBefore
			_, stolen := machineTimes()
			usage.Stolen = float64(stolen-stolenBefore) / float64(usage.Wall) / float64(runtime.NumCPU())
			return usage, err
		case <-time.After(pause):
			sampled := time.Now()
			usage.PeakBytes = max(usage.PeakBytes, m.sample())
			pause = min(max(shortestPause, pausePerCost*time.Since(sampled)), time.Since(began)/2)
		}
	}
}

// CPUSource says how CPU time is counted.
func (m *Meter) CPUSource() string { return m.cpu.String() }

// Close releases the meter. It ends no process.
func (m *Meter) Close() {
	m.cpu.close()
	close(m.onThread)
}

func (m *Meter) sample() (total int64) {
	alive := map[int]bool{}
	for _, pid := range processes() {
		if alive[pid] = m.follows(pid); !alive[pid] {
			continue
		}
		total += proportionalSetSize(pid)
		if !m.started[pid] {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) // buries an adopted orphan, and is refused for any other
		}
	}
	m.ours = alive // process ids are reused
	return total
}

func (m *Meter) follows(pid int) bool {
	ours, known := m.ours[pid]
	if !known {
		parent := parentOf(pid)
		ours = parent == os.Getpid() || parent > 0 && m.follows(parent)
		m.ours[pid] = ours
	}
	return ours
}

func processes() (pids []int) {
	entries, _ := os.ReadDir("/proc") // without it, no memory is seen and the table shows none
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func parentOf(pid int) int { return int(field(pid, "status", "PPid:")) }

func proportionalSetSize(pid int) int64 { return field(pid, "smaps_rollup", "Pss:") << 10 }

// field reads a number from a process's file, or 0 if the process is gone.
func field(pid int, file, label string) (value int64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := bytes.Cut(text, []byte("\n"+label))
	_, _ = fmt.Sscan(string(rest), &value)
	return value
}
