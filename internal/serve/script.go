package serve

import (
	_ "embed" // for script.py
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
)

//go:embed script.py
var runScript string

// program makes a program that behaves as "python main.py" would, in a folder of the request's files.
func (r runRequest) program(warmups []warmup) (steelyard.Program, error) {
	const mostMB = 1 << 30
	for _, name := range slices.Concat(slices.Collect(maps.Keys(r.Files)), r.FetchFiles) {
		if err := checkPath(name); err != nil {
			return steelyard.Program{}, err
		}
	}
	folder, err := r.folder()
	if err != nil {
		return steelyard.Program{}, err
	}
	script := "main.py"
	for folder.has(script) {
		script = "_" + script
	}
	folder.files[script] = []byte(*r.Code)

	program := steelyard.Program{
		Steps: []steelyard.Step{
			{Name: "script", Source: runScript},
			{Name: "start", Source: fmt.Sprintf("run(%q, %d)", script, int64(min(max(r.MemoryLimitMB, 0), mostMB)*(1<<20)))},
		},
		Warmup: chooseWarmup(warmups, *r.Code), Files: []steelyard.File{{Name: "stdin", Data: []byte(r.Stdin)}}, Streams: true,
		Timeout: time.Duration(r.RunTimeout * float64(time.Second)), FixedTimeout: true, Seed: rand.Uint32(),
	}
	for name, data := range folder.files {
		program.Files = append(program.Files, steelyard.File{Name: "work/" + name, Data: data})
	}
	for _, name := range r.FetchFiles {
		program.Collect = append(program.Collect, path.Clean(name))
	}
	return program, nil
}

func checkPath(name string) error {
	const longest = 255
	if clean := path.Clean(name); !fs.ValidPath(clean) || clean == "." || len(clean) > longest || strings.ContainsRune(name, 0) {
		return steelyard.Invalidf("a file needs a relative path inside the program's folder, of %d bytes at most, not %.300q", longest, name)
	}
	return nil
}

// folder is what a program finds where it starts.
type folder struct {
	files      map[string][]byte
	subfolders map[string]bool
}

func (f folder) has(name string) bool {
	_, isFile := f.files[name]
	return isFile || f.subfolders[name]
}

func (r runRequest) folder() (folder, error) {
	f := folder{files: map[string][]byte{}, subfolders: map[string]bool{}}
	for name := range r.Files {
		for parent := path.Dir(path.Clean(name)); parent != "."; parent = path.Dir(parent) {
			f.subfolders[parent] = true
		}
	}
	for name, data := range r.Files {
		if f.has(path.Clean(name)) {
			return f, steelyard.Invalidf(`"files" has %q twice, or as both a file and a folder`, name)
		}
		if data != nil { // SandboxFusion passes over a file that is null
			f.files[path.Clean(name)] = data
		}
	}
	return f, nil
}
