package sandboxtest

import (
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
)

var warmups = map[string]steelyard.Warmup{
	"xml": {Imports: []string{"xml.dom.minidom", "random", "tempfile", "no_such_module"}},
	"mail": {Base: "xml", Imports: []string{"email.mime.text", "json"}, Source: `
import json, tempfile
tempfile.gettempdir()
json.warm = open(json.__file__, "rb", buffering=0)`},
}

const moduleState = `
import sys
def attached(name):
    parent, _, leaf = name.rpartition(".")
    return leaf in getattr(sys.modules.get(parent), "__dict__", ())
state = {name + "." * attached(name) for name in list(sys.modules)}`

const compareWithFresh = `
import os, subprocess
fresh = set(subprocess.check_output([sys.executable, "-s", "-c", os.environ["SOURCE"]], text=True).split())
print("differences:", *sorted(["+" + name for name in state - fresh] + ["-" + name for name in fresh - state])[:100])`

// ModuleDifferences runs a statement from a warm-up and in a new process. It
// returns the modules that only the first has, after "+", and only the second,
// after "-". A module that is an attribute of its package ends in a dot.
func ModuleDifferences(t *testing.T, runner steelyard.Sandbox, warmup, statement string) []string {
	t.Helper()
	program := Program(statement + "\n" + moduleState + compareWithFresh)
	program.Warmup = warmup
	program.Variables = map[string]string{"SOURCE": statement + "\n" + moduleState + "\nprint(*state)"}
	_, differences, _ := strings.Cut(Output(t, runner, program), "differences:")
	if differences == "" {
		return nil
	}
	return strings.Fields(differences)
}

func behavesAsFresh(t *testing.T, runner local.Runner) {
	warm := func(source string) steelyard.Program {
		program := Program(source)
		program.Warmup = "mail"
		return program
	}
	for name, source := range map[string]string{
		"a submodule needs its import": `
			import xml
			assert not hasattr(xml, "dom")
			import xml.dom
			assert not hasattr(xml.dom, "minidom")
			from xml.dom import minidom
			assert xml.dom.minidom is minidom`,
		"a module can be found without loading it": `
			import importlib.util, sys
			assert importlib.util.find_spec("json") and "json" not in sys.modules`,
		"a module can be loaded again": `
			import json, sys
			del sys.modules["json"]
			import json as again
			assert json.warm and not hasattr(again, "warm")`,
		"nothing is left by another program": `
			import json, os, tempfile
			assert not hasattr(json, "mark") and not os.listdir() and json.warm.tell() == 0
			assert not os.path.exists(tempfile.gettempdir() + "/mark")
			json.mark = json.warm.read(1), open("mark", "w"), open(tempfile.gettempdir() + "/mark", "w")`,
		"it is the main module": `
			import pickle, sys
			class Own: pass
			assert type(pickle.loads(pickle.dumps(Own()))) is Own and __name__ == "__main__" and sys.argv == ["-c"]`,
		"garbage is collected as often": `
			import gc, subprocess, sys
			fresh = subprocess.check_output([sys.executable, "-S", "-c", "import gc; print(gc.get_threshold())"], text=True)
			assert gc.isenabled() and str(gc.get_threshold()) == fresh.strip()`,
		"a seed that a module sets as it loads holds": `
			open("own.py", "w").write("import random; random.seed(3)")
			import own, random
			assert random.random() == random.Random(3).random()`,
		"its folder is usable": `
			import os, pathlib, shutil
			pathlib.Path("own.py").touch()
			os.makedirs("a/b")
			shutil.copy2("own.py", "a/b")
			shutil.move("a/b", "c")
			os.mkdir("closed", 0o500)
			import own`,
		"it can count processors and memory": `
			import os
			assert os.cpu_count() and open("/proc/cpuinfo").read() and open("/proc/meminfo").read()`,
		"it can guess a file's type, as openpyxl does on import": `
			import mimetypes
			assert mimetypes.guess_type("a.png")[0] == "image/png"`,
		"threads and subprocesses work": `
			import asyncio, subprocess, sys
			asyncio.run(asyncio.to_thread(print))
			assert subprocess.check_output([sys.executable, "-S", "-c", "print(1)"]) == b"1\n"`,
	} {
		t.Run(name, func(t *testing.T) {
			Output(t, runner, warm(source))
			Output(t, runner, warm(source))
		})
	}

	for _, statement := range []string{"pass", "import email", "import email.mime.text", "from xml.dom import minidom; import tempfile"} {
		t.Run("modules after "+statement, func(t *testing.T) {
			if differences := ModuleDifferences(t, runner, "mail", statement); differences != nil {
				t.Error(differences)
			}
		})
	}

	t.Run("seeds", func(t *testing.T) {
		draw := func(warmup string, seed uint32) string {
			program := Program(`import random; print(random.random(), hash("text"))`)
			program.Warmup, program.Seed = warmup, seed
			return Output(t, runner, program)
		}
		if first := draw("", 1); first != draw("mail", 1) || first == draw("mail", 2) {
			t.Errorf("seed 1 gave %s, then %s; seed 2 gave %s", first, draw("mail", 1), draw("mail", 2))
		}
	})

	t.Run("files and variables", func(t *testing.T) {
		program := Program(`import os; print(os.environ["FOR_ALL"], open(os.environ["DATA"] + "/a.bin", "rb").read(2))`)
		program.Files = []steelyard.File{{Name: "sub/a.bin", Data: append([]byte{0, 255}, make([]byte, 5<<20)...)}, {Name: "empty"}}
		program.Variables = map[string]string{"DATA": "$STEELYARD_FILES/sub"}
		if got := Output(t, runner, program); got != `yes b'\x00\xff'` {
			t.Errorf("got %s", got)
		}
	})
}
