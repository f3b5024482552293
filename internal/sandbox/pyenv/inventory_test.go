package pyenv_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/pyenv"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func TestInspectNamesWhatDiffers(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an own interpreter needs the native sandbox")
	}
	dir := t.TempDir()
	if output, err := exec.Command(testenv.Program(t, "python3"), "-m", "venv", "--without-pip", dir).CombinedOutput(); err != nil {
		t.Skipf("python3 makes no virtual environment: %s", output)
	}
	site, _ := filepath.Glob(filepath.Join(dir, "lib/python*/site-packages"))
	install := func(name, version string) {
		write(t, filepath.Join(site[0], name+"-"+version+".dist-info", "METADATA"), "Name: "+name+"\nVersion: "+version+"\n")
	}
	install("numpy", "1.26.40")
	install("torch", "2.3.1+cpu")
	install("tensorflow_cpu", "2.16.1")
	install("matplotlib", "3.8.4.post1")
	install("PyYAML", "6.0")
	install("xgboost", "2.1.0")
	install("rich", "13.0.0")
	// pip replaced the xgboost that conda installed.
	write(t, filepath.Join(dir, "conda-meta", "py-xgboost-2.0.3-cpu_0.json"), "{}")
	write(t, filepath.Join(dir, "conda-meta", "libblas-3.9.0-h0.json"), "{}")

	pins := strings.Fields("python=3 numpy=1.26.4 pytorch=2.3.1=cpu* tensorflow==2.16.1 matplotlib-base=3.8.* pyyaml=6.0.0 " +
		"py-xgboost=2.0.3=cpu* libblas=3.9 rich>=12 gensim=4.3.2 sympy")
	inventory, err := pyenv.Inspect(t.Context(), dir, pins)
	if err != nil {
		t.Fatal(err)
	}
	const want = "numpy is 1.26.40 (pinned: 1.26.4), py-xgboost is 2.1.0 (pinned: 2.0.3), gensim is missing (pinned: 4.3.2), sympy is missing"
	if got := inventory.Differences; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	install("unpinned", "1")
	if after, _ := pyenv.Inspect(t.Context(), inventory.Executable, pins); after.Digest == "" || after.Digest == inventory.Digest {
		t.Errorf("a new package left the digest at %q", after.Digest)
	}
}

func TestInspectRefusesWhatIsNoPython(t *testing.T) {
	text := filepath.Join(t.TempDir(), "notes.txt")
	write(t, text, "hello")
	for _, python := range []string{text + ".absent", text, filepath.Dir(text), testenv.Program(t, "true"), testenv.Program(t, "false")} {
		_, err := pyenv.Inspect(t.Context(), python, []string{"python=3.10"})
		if !errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), python) {
			t.Errorf("%s: got %v", python, err)
		}
	}
}

func TestParsePinsRefusesAllButPackages(t *testing.T) {
	for _, specs := range [][]string{
		nil, {""}, {"--force"}, {"-c"}, {"pytorch::pytorch=2.2.0"}, {"https://example.com/a.conda"}, {"./a.tar.bz2"},
		{"a.conda"}, {"numpy 1.26"}, {"numpy="}, {"numpy=1;id"}, {"numpy=1\n"}, {"numpy=1", "NumPy=2"},
	} {
		if _, err := pyenv.ParsePins(specs); !errors.Is(err, steelyard.ErrInvalid) {
			t.Errorf("%q: got %v", specs, err)
		}
	}
}

func TestParsePinsRecoversNameAndVersion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := pyenv.Pin{
			Name:    rapid.StringMatching(`[a-z_][a-z0-9_-]{0,8}(\.cpp)?`).Draw(t, "name"),
			Version: rapid.StringMatching(`[0-9]{1,4}(\.[0-9]{1,2}){0,3}`).Draw(t, "version"),
		}
		spec := want.Name + rapid.StringMatching(`==?`).Draw(t, "operator") + want.Version + rapid.StringMatching(`(=cpu\*?)?`).Draw(t, "build")
		if got, err := pyenv.ParsePins([]string{spec}); err != nil || got[0] != want {
			t.Errorf("%s: got %v, %v", spec, got, err)
		}
	})
}
