package peerenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// BigCodeBench is that benchmark's own tool.
const BigCodeBench Peer = "bigcodebench"

// bigCodeBenchNeeds is what the tool's local execution imports. Its other
// dependencies serve models, and would replace the benchmark's packages.
var bigCodeBenchNeeds = strings.Fields(`
	appdirs datasets==2.17.0 e2b fire gradio-client multipledispatch pqdm pyarrow==14.0.1 rich tempdir termcolor transformers
	tree-sitter tree-sitter-python wget`)

// InstallBigCodeBench installs the newest tool under root, over the interpreter that has the benchmark's packages.
func InstallBigCodeBench(ctx context.Context, root, base string) (Env, error) {
	dir := filepath.Join(root, string(BigCodeBench))
	python := Env{dir: dir}.Program("python")
	pip := []string{python, "-m", "pip", "install", "--no-compile"}
	for _, step := range [][]string{
		{base, "-m", "venv", "--without-pip", "--system-site-packages", dir},
		slices.Concat(pip, []string{"--upgrade", "--no-deps", string(BigCodeBench)}),
		slices.Concat(pip, []string{"numpy==1.21.2", "pandas==2.0.3", "requests==2.31.0"}, bigCodeBenchNeeds),
	} {
		if _, err := run(ctx, step[0], step[1:]...); err != nil {
			return Env{}, fmt.Errorf("install %s: %w", BigCodeBench, err)
		}
	}
	// NLTK looks for its data under the interpreter's own prefix.
	data := filepath.Join(dir, "nltk_data")
	_ = os.Remove(data) // an earlier link, if there is one
	if err := os.Symlink(filepath.Join(filepath.Dir(base), "..", "lib", "nltk_data"), data); err != nil {
		return Env{}, err
	}
	return Open(ctx, root, BigCodeBench)
}
