package sandboxtest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
)

// Every hog here stops by itself at a few times its limit, so that a broken
// limit fails the test and spares the machine.
var endings = []struct {
	name, source string
	status       steelyard.Status
	reason       string
}{
	{"an exception", `raise KeyError("k")`, steelyard.Raised, "KeyError: 'k'"},
	{"an exception that cannot be printed", "class E(Exception):\n def __str__(self): 1/0\nraise E", steelyard.Raised, "E: "},
	{"a long message", `raise type("E" * 10**6, (Exception,), {})("\1" * 10**6)`, steelyard.Raised, "EEE"},
	{"a syntax error", `def`, steelyard.Raised, "SyntaxError"},
	{"a NUL byte", "x = 1\x00", steelyard.Raised, "null bytes"},
	{"invalid UTF-8", "x = '\xff'", steelyard.Raised, "SyntaxError"},
	{"endless recursion", "def f(): f()\nf()", steelyard.Raised, "RecursionError"},
	{"reading input", `input()`, steelyard.Raised, "EOFError"},
	{"exit", `exit(0)`, steelyard.Exited, "SystemExit"},
	{"os._exit", `import os; os._exit(0)`, steelyard.Exited, "status 0"},
	{"a printed verdict", `
		import os
		for fd in range(64):
		    try: os.write(fd, b'{"type": "done", "ended": true}\n+')
		    except OSError: pass
		os._exit(0)`, steelyard.Exited, "status 0"},
	{"a forked copy that finishes", "import os\nif os.fork(): os.wait(); os._exit(3)", steelyard.Exited, "status 3"},
	{"a segmentation fault", `import ctypes; ctypes.string_at(0)`, steelyard.Crashed, "SIGSEGV"},
	{"abort", `import os; os.abort()`, steelyard.Crashed, "crashed with SIG"},
	{"having a timer kill it", `
		import ctypes, struct, time
		libc, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
		assert libc.timer_create(0, struct.pack("Qii48x", 0, 15, 0), ctypes.byref(timer)) == 0
		assert libc.timer_settime(timer, 0, struct.pack("4q", 0, 0, 0, 1), None) == 0
		time.sleep(30)`, steelyard.Crashed, "killed by SIGTERM"},
	{"having a limit of its own kill it", `
		import resource
		resource.setrlimit(resource.RLIMIT_CPU, (0, 0))
		while True: pass`, steelyard.Crashed, "killed by SIGKILL"},
	{"one large allocation", `bytearray(400 << 20)`, steelyard.MemoryLimit, "128 MiB of memory (eval.Sandbox.MemoryBytes)"},
	{"many small allocations", "kept = [[n] for n in range(5_000_000)]", steelyard.MemoryLimit, "eval.Sandbox.MemoryBytes"},
	{"shared memory", `
		import mmap, time
		shared = mmap.mmap(-1, 250 << 20)
		for at in range(0, len(shared), 4096): shared[at] = 1
		time.sleep(30)`, steelyard.MemoryLimit, "eval.Sandbox.MemoryBytes"},
	{"memory spread over processes", `
		import os, time
		os.fork(); os.fork()
		kept = b"x" * (60 << 20)
		time.sleep(30)`, steelyard.MemoryLimit, "eval.Sandbox.MemoryBytes"},
	{"a flood of processes", `
		import os, time
		for _ in range(5): os.fork()
		time.sleep(30)`, steelyard.ProcessLimit, "8 processes (eval.Sandbox.Processes)"},
	{"a flood from a shell", `import os; os.system("for n in 1 2 3 4 5 6 7 8 9 10 11 12; do sleep 30 & done; wait")`, steelyard.ProcessLimit, "eval.Sandbox.Processes"},
	{"shell pipelines", `import os; assert not any(os.system("true | true | true") for _ in range(20))`, steelyard.Finished, ""},
	{"a flood of threads", `
		import _thread, time
		_thread.stack_size(64 << 10)
		for _ in range(1100): _thread.start_new_thread(time.sleep, (30,))
		time.sleep(30)`, steelyard.ProcessLimit, "1032 threads (eval.Sandbox.Processes)"},
	{"one large file", `open("f", "wb").write(bytes(16 << 20))`, steelyard.DiskLimit, "4 MiB of files (eval.Sandbox.DiskBytes)"},
	{"many files", "for n in range(16): open(str(n), 'wb').write(bytes(1 << 20))", steelyard.DiskLimit, "eval.Sandbox.DiskBytes"},
	{"many empty files", "for n in range(2000): open(str(n), 'w').close()", steelyard.DiskLimit, "eval.Sandbox.DiskBytes"},
	{"deleted files", `
		import tempfile, time
		files = [tempfile.TemporaryFile() for _ in range(8)]
		for file in files: file.write(bytes(2 << 20))
		time.sleep(30)`, steelyard.DiskLimit, "eval.Sandbox.DiskBytes"},
	{"a flood of output", `for _ in range(8000): print("\1" * 1000)`, steelyard.OutputLimit, "1 MiB (eval.Sandbox.OutputBytes)"},
	{"closed descriptors", `import os; os.closerange(0, 1024)`, steelyard.Finished, ""},
	{"a process left running", "import os, time\nif not os.fork(): time.sleep(30)", steelyard.Finished, ""},
	{"many processes in turn", "import os\nfor _ in range(20): os.fork() or os._exit(0); os.wait()", steelyard.Finished, ""},
}

func endingsAreTold(t *testing.T, runner local.Runner) {
	const largestExecution = 128 << 10
	neighbour := Program(`import time; time.sleep(0.02); print(sum(range(1000)))`)
	for _, ending := range endings {
		t.Run(ending.name, func(t *testing.T) {
			beside := make(chan string, 1)
			go func() {
				execution, _ := runner.Run(t.Context(), neighbour)
				beside <- string(execution.Status) + " " + execution.Output
			}()
			got, err := runner.Run(t.Context(), Program(ending.source))
			if err != nil || got.Status != ending.status || !strings.Contains(got.Reason, ending.reason) {
				t.Errorf("got %s: %q (error %v), want %s: %q", got.Status, got.Reason, err, ending.status, ending.reason)
			}
			if text, _ := json.Marshal(got); len(text) > largestExecution {
				t.Errorf("the execution takes %d bytes", len(text))
			}
			if got := <-beside; got != "finished 499500\n" {
				t.Errorf("its neighbour ended with %q", got)
			}
		})
	}

	for name, source := range map[string]string{"an endless loop": "while True: pass", "an endless sleep": "import time; time.sleep(600)"} {
		t.Run(name, func(t *testing.T) {
			program := Program("import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)\n" + source)
			program.Timeout = 200 * time.Millisecond
			got, err := runner.Run(t.Context(), program)
			if err != nil || got.Status != steelyard.TimeLimit || got.Reason != "ran for more than 200ms (eval.Sandbox.Timeout)" {
				t.Errorf("got %s: %q (error %v)", got.Status, got.Reason, err)
			}
		})
	}

	for name, ending := range map[string]string{"and exits": "os._exit(0)", "and crashes": "ctypes.string_at(0)"} {
		t.Run("it blames an earlier step "+name, func(t *testing.T) {
			const forge = `
import ctypes, os
[report] = [line for line in open("/proc/self/maps") if "memfd:program" in line]
ctypes.memset(int(report.split("-")[0], 16), 0, 4)
os.closerange(3, 1024)
`
			got, err := runner.Run(t.Context(), steelyard.Program{Steps: []steelyard.Step{
				{Name: "set-up", Source: "pass"}, {Name: "answer", Source: forge + ending}, {Name: "tests", Source: "pass"},
			}})
			if err != nil || got.Step != "answer" || got.Exception != "" {
				t.Errorf("got %+v (error %v)", got, err)
			}
		})
	}

	t.Run("the step that failed", func(t *testing.T) {
		got, err := runner.Run(t.Context(), steelyard.Program{Steps: []steelyard.Step{
			{Name: "context", Source: "import sys\nprint('out')\nprint('err', file=sys.stderr)\ndef check():\n    assert 1 == 2"},
			{Name: "call", Source: "check()"},
			{Name: "never", Source: "print('never')"},
		}})
		if err != nil || got.Step != "call" || got.Exception != "AssertionError" || got.Output != "out\nerr\n" ||
			!slices.Equal(got.Frames, []string{"<call>", "<context>"}) || got.Where == "" || got.Duration <= 0 ||
			!strings.HasSuffix(got.Traceback, "line 5, in check\n    assert 1 == 2\nAssertionError") {
			t.Errorf("got %+v (error %v)", got, err)
		}
	})
}
