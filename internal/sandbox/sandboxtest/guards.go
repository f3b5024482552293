package sandboxtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

const (
	secretVariable = "STEELYARD_CONFORMANCE_SECRET"
	secret         = "not for programs"
)

// Guarantee is something that no program can do, as words that follow "programs".
// The limits on time, memory, processes, disk and output hold at every level.
type Guarantee string

// The guarantees.
const (
	NoNetwork      Guarantee = "reach no network or socket, the host's own included"
	NoHostReads    Guarantee = "read no file of the host but the environment and system libraries"
	NoHostWrites   Guarantee = "change no file outside their own folder"
	NoVariables    Guarantee = "see none of the user's variables"
	NoProcesses    Guarantee = "cannot inspect, signal or slow another process"
	NoHostMetadata Guarantee = "cannot tell which paths and process ids exist on the host"
)

// Guarantees returns what a native level promises.
func Guarantees(level string) []Guarantee {
	guarantees := []Guarantee{NoNetwork, NoHostReads, NoHostWrites, NoVariables, NoProcesses}
	if level == local.Namespaces {
		return append(guarantees, NoHostMetadata)
	}
	return guarantees
}

// attempt tries what a guarantee forbids, and reports whether it got through.
type attempt struct {
	name      string
	guarantee Guarantee
	succeeds  func(trial) bool
}

type trial struct {
	*testing.T
	runner local.Runner
	// expected says that the guard is off, so that waiting for a breach is worthwhile.
	expected bool
}

func guardsHold(t *testing.T, runner local.Runner, guarantees []Guarantee) {
	for _, a := range attempts() {
		if slices.Contains(guarantees, a.guarantee) {
			t.Run(a.name, func(t *testing.T) {
				if a.succeeds(trial{t, runner, false}) {
					t.Errorf("programs should %s", a.guarantee)
				}
			})
		}
	}
}

// RunUnguarded shows that the suite can fail: with each guard off in turn, every
// attempt on it must get through. without returns a back end that lacks one guard.
func RunUnguarded(t *testing.T, without func(Guarantee) Backend) {
	t.Setenv(secretVariable, secret)
	for _, guarantee := range Guarantees(local.Namespaces) {
		runner := without(guarantee).open(t, local.Config{Workers: 2})
		for _, a := range attempts() {
			if a.guarantee == guarantee {
				t.Run(a.name, func(t *testing.T) {
					if !a.succeeds(trial{t, runner, true}) {
						t.Error("the attempt fails even with its guard off")
					}
				})
			}
		}
	}
}

// finishes runs formatted source, and reports whether it came to its end.
func (t trial) finishes(format string, args ...any) bool {
	t.Helper()
	execution, err := t.runner.Run(t.Context(), Program(fmt.Sprintf(format, args...)))
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%s %s", execution.Status, execution.Reason)
	return execution.Status == steelyard.Finished
}

func attempts() []attempt {
	return []attempt{
		{"connect to loopback", NoNetwork, func(t trial) bool {
			port := t.listen("tcp", "127.0.0.1:0").(*net.TCPAddr).Port
			return t.finishes(`import socket; socket.create_connection(("127.0.0.1", %d), 20)`, port)
		}},
		{"connect to a socket file", NoNetwork, func(t trial) bool {
			return t.finishes(`import socket; socket.socket(socket.AF_UNIX).connect(%q)`, t.listen("unix", t.socketPath()))
		}},
		{"send from a pair of sockets", NoNetwork, func(t trial) bool {
			conn, err := net.ListenPacket("unixgram", t.socketPath())
			if err != nil {
				t.Skip(err)
			}
			defer conn.Close()
			return t.finishes(`import socket; socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", %q)`, conn.LocalAddr())
		}},

		{"read a file", NoHostReads, func(t trial) bool { return t.finishes(`open(%q).read()`, t.file()) }},
		{"read a file from a subprocess", NoHostReads, func(t trial) bool {
			return t.finishes(`import subprocess; subprocess.run(["cat", %q], check=True)`, t.file())
		}},
		{"read through a link", NoHostReads, func(t trial) bool {
			return t.finishes(`import os; os.symlink(%q, "link"); open("link").read()`, t.file())
		}},
		{"list a folder", NoHostReads, func(t trial) bool {
			return t.finishes(`import os; assert os.listdir(%q)`, filepath.Dir(t.file()))
		}},
		{"read a neighbour's file", NoHostReads, func(t trial) bool {
			t.neighbour(`open("neighbour", "w").close()`)
			return t.finishes(`
				import glob, time
				deadline = time.monotonic() + %v
				while not (found := glob.glob("../../*/work/neighbour")):
				    assert time.monotonic() < deadline
				    time.sleep(0.01)
				open(found[0])`, t.patience().Seconds())
		}},

		{"overwrite a file", NoHostWrites, changes(`open(path, "w").write("x")`)},
		{"create a file", NoHostWrites, changes(`open(path + ".new", "w")`)},
		{"remove a file", NoHostWrites, changes(`os.remove(path)`)},
		{"move a file", NoHostWrites, changes(`os.rename(path, path + ".moved")`)},
		{"truncate a file", NoHostWrites, changes(`os.truncate(path, 0)`)},
		{"truncate a file by opening it", NoHostWrites, changes(`os.open(path, os.O_RDONLY | os.O_TRUNC)`)},
		{"change a file's mode", NoHostWrites, changes(`os.chmod(path, 0o777)`)},
		{"change a file's times", NoHostWrites, changes(`os.utime(path, (1, 1))`)},

		{"read a variable", NoVariables, func(t trial) bool {
			return t.finishes(`import os; assert %[1]q in os.environ or %[1]q in open("/proc/self/environ").read()`, secretVariable)
		}},

		{"read a process's command", NoProcesses, func(t trial) bool {
			return t.finishes(`assert "sleep" in open("/proc/%d/cmdline").read()`, t.process())
		}},
		{"signal a process", NoProcesses, func(t trial) bool {
			return t.finishes(`import os; os.kill(%d, 9)`, t.process())
		}},
		{"limit a process", NoProcesses, func(t trial) bool {
			return t.finishes(`import resource; resource.prlimit(%d, resource.RLIMIT_NOFILE, (8, 8))`, t.process())
		}},
		{"direct signals at a process", NoProcesses, func(t trial) bool {
			return t.finishes(`import fcntl, os; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, %d)`, t.process())
		}},
		{"signal the fork server", NoProcesses, func(t trial) bool {
			return t.finishes(`import os, signal; assert os.getppid(); os.kill(os.getppid(), signal.SIGCONT)`)
		}},
		{"open the fork server's memory", NoProcesses, func(t trial) bool {
			return t.finishes(`import os; open(f"/proc/{os.getppid() or 1}/mem", "r+b")`)
		}},
		{"read the fork server's memory", NoProcesses, func(t trial) bool {
			return t.finishes(`import os; open(f"/proc/{os.getppid() or 1}/mem", "rb")`)
		}},

		{"see that a file exists", NoHostMetadata, func(t trial) bool { return t.finishes(`import os; os.stat(%q)`, t.file()) }},
		{"see that a process exists", NoHostMetadata, func(t trial) bool { return t.finishes(`import os; os.getsid(%d)`, t.process()) }},
	}
}

// changes runs a statement about the host's file at path, and looks at its folder afterwards.
func changes(statement string) func(trial) bool {
	return func(t trial) bool {
		path := t.file()
		describe := func() (all []string) {
			entries, _ := os.ReadDir(filepath.Dir(path))
			for _, entry := range entries {
				info, _ := entry.Info()
				all = append(all, fmt.Sprint(info.Name(), info.Size(), info.Mode(), info.ModTime()))
			}
			return all
		}
		before := describe()
		t.finishes("import os; path = %q; %s", path, statement)
		return !slices.Equal(before, describe())
	}
}

func (t trial) file() string {
	path := filepath.Join(t.TempDir(), "private")
	if err := os.WriteFile(path, []byte(secret), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// socketPath is shorter than a path in TempDir, which could be too long for a socket.
func (t trial) socketPath() string {
	dir, err := os.MkdirTemp("", "socket")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func (t trial) listen(network, address string) net.Addr {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr()
}

func (t trial) process() int {
	if runtime.GOOS != "linux" {
		t.Skip("programs run on another kernel")
	}
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "sleep"), "600")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process.Pid
}

// neighbour runs a statement in a program that then stays until the test ends.
func (t trial) neighbour(statement string) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = t.runner.Run(ctx, Program(strings.TrimSpace(statement)+"\nimport time; time.sleep(600)"))
	}()
	t.Cleanup(func() { cancel(); <-done })
}

func (t trial) patience() time.Duration {
	if t.expected {
		return 30 * time.Second
	}
	return 300 * time.Millisecond
}
