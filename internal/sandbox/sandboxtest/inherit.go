package sandboxtest

import (
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
)

// search prints the marks that it finds in its own writable memory, open files and folders.
const search = `
	import contextlib, glob, os, re
	found, mark = set(), re.compile(rb"mark-(\d{4})")  # its own is mark-0000
	with open("/proc/self/mem", "rb", 0) as memory:
	    for line in open("/proc/self/maps").readlines():
	        start, end = (int(address, 16) for address in line.split()[0].split("-"))
	        for offset in range(start, end, 1 << 20) if " rw" in line else ():
	            with contextlib.suppress(OSError):
	                found.update(mark.findall(os.pread(memory.fileno(), min(end - offset, 2 << 20), offset)))
	for fd in range(3, 1024):
	    with contextlib.suppress(OSError):
	        found.update(mark.findall(os.pread(fd, 1 << 20, 0)))
	for path in glob.glob("../*/*") + glob.glob("../../*/*/*"):
	    with contextlib.suppress(OSError):
	        if os.path.basename(path) == "marked":
	            found.update(mark.findall(open(path, "rb").read()))
	print(sorted(found))`

// Sealed judging depends on this: the tests run before, beside and after an answer.
func nothingIsInherited(t *testing.T, runner local.Runner) {
	earlier := Program(`open("marked", "w").write("mark-1111")`)
	earlier.Files, earlier.Collect = []steelyard.File{{Name: "marked", Data: []byte("mark-2222")}}, []string{"marked"}
	Output(t, runner, earlier)
	trial{T: t, runner: runner}.neighbour(`open("marked", "w", 1).write("mark-3333\n")`)
	Output(t, runner, earlier) // which gives the neighbour time to start

	program := Program(search)
	program.Files = []steelyard.File{{Name: "marked", Data: []byte("mark-0001")}}
	if got := Output(t, runner, program); got != "[b'0000', b'0001']" {
		t.Errorf("a program found the marks %s, of which only 0000 and 0001 are its own", got)
	}
}
