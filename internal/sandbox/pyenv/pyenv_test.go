package pyenv_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard/internal/sandbox/pyenv"
)

// installers puts scripts that stand in for the named installers on an otherwise
// empty PATH. Each logs its call, installs one package, then runs the extra line.
func installers(t *testing.T, extra string, names ...string) (calls func() []string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in installers are shell scripts")
	}
	dir := t.TempDir()
	log := filepath.Join(dir, "calls")
	for _, name := range names {
		script := "#!/bin/sh\nPATH=/usr/bin:/bin\necho " + name + ` "$@" >>` + log +
			"\n" + `mkdir -p "$4/conda-meta" && touch "$4/conda-meta/tool-1.0-h0.json"` + "\n" + extra + "\n"
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
	t.Setenv("TMPDIR", t.TempDir())
	return func() []string {
		raw, _ := os.ReadFile(log)
		return strings.FieldsFunc(string(raw), func(r rune) bool { return r == '\n' })
	}
}

func config(t *testing.T) pyenv.Config {
	return pyenv.Config{Name: "demo", Packages: []string{"tool=1.0", "other=2"}, CacheDir: t.TempDir()}
}

func ensure(t *testing.T, cfg pyenv.Config) pyenv.Env {
	t.Helper()
	env, err := pyenv.Ensure(t.Context(), cfg)
	if err != nil {
		t.Error(err)
	}
	return env
}

func TestRunsThatStartTogetherBuildOnce(t *testing.T) {
	calls := installers(t, "sleep 0.2", "micromamba")
	cfg := config(t)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if env := ensure(t, cfg); env.Digest == "" {
				t.Error("got an environment that is not complete")
			}
		})
	}
	group.Wait()
	if got := calls(); len(got) != 1 {
		t.Errorf("the installer ran %d times: %q", len(got), got)
	}
}

func TestThePackageListIsTheKey(t *testing.T) {
	installers(t, "", "micromamba")
	cfg := config(t)
	first := ensure(t, cfg)
	cfg.Name, cfg.Packages = "renamed", []string{"other=2", "tool=1.0"}
	if env := ensure(t, cfg); env.Dir != first.Dir {
		t.Error("another name and order made another environment")
	}
	cfg.Packages = []string{"other=2", "tool=1.1"}
	if env := ensure(t, cfg); env.Dir == first.Dir {
		t.Error("another version reused the environment")
	}
}

func TestInstallersAreTakenInOrder(t *testing.T) {
	for _, names := range [][]string{{"micromamba", "mamba", "conda"}, {"mamba", "conda"}, {"conda"}} {
		calls := installers(t, "", names...)
		ensure(t, config(t))
		got := strings.Join(calls(), "\n")
		if !strings.HasPrefix(got, names[0]+" create ") || !strings.Contains(got, "--override-channels --channel conda-forge") ||
			!strings.HasSuffix(got, " tool=1.0 other=2") {
			t.Errorf("with %v on PATH, ran %q", names, got)
		}
	}
}

func TestAnInterruptedBuildIsNeverUsed(t *testing.T) {
	installers(t, `touch "$4/half"; exec sleep 600`, "micromamba")
	cfg := config(t)
	unbuilt, _ := pyenv.Find(cfg)
	half := filepath.Join(unbuilt.Dir, "half")

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := pyenv.Ensure(ctx, cfg)
		done <- err
	}()
	for _, err := os.Stat(half); err != nil; _, err = os.Stat(half) {
		time.Sleep(5 * time.Millisecond)
	}
	if _, ok := pyenv.Find(cfg); ok {
		t.Error("an environment under construction counts as complete")
	}
	if err := pyenv.Remove(unbuilt); err == nil {
		t.Error("an environment under construction was removed")
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}

	// A kill leaves no time to clean up.
	write(t, half, "")
	write(t, filepath.Join(unbuilt.Dir, "conda-meta", "tool-1.0-h0.json"), "")
	write(t, filepath.Join(unbuilt.Dir, "steelyard.json"), `{"name": "de`)
	installers(t, "", "micromamba")
	ensure(t, cfg)
	if _, err := os.Stat(half); err == nil {
		t.Error("the new build kept a file of the interrupted one")
	}
}

func TestAFailedBuildQuotesTheInstaller(t *testing.T) {
	installers(t, "echo 'nothing provides other 2' >&2; exit 1", "mamba")
	cfg := config(t)
	_, err := pyenv.Ensure(t.Context(), cfg)
	if err == nil || !strings.Contains(err.Error(), "nothing provides other 2") {
		t.Errorf("got %v", err)
	}
	if envs, _ := pyenv.List(cfg.CacheDir); len(envs) != 0 {
		t.Errorf("the cache keeps %v", envs)
	}
}

func TestAFilledCacheNeedsNoWriteAndNoInstaller(t *testing.T) {
	installers(t, "", "micromamba")
	cfg := config(t)
	built := ensure(t, cfg)
	// Permissions do not bind root, so look for the write: locking would recreate this file.
	if err := os.Remove(built.Dir + ".lock"); err != nil {
		t.Fatal(err)
	}
	installers(t, "exit 1", "micromamba")
	if env := ensure(t, cfg); env.Digest != built.Digest || env.Altered {
		t.Errorf("got %+v, built %+v", env, built)
	}
	if _, err := os.Stat(built.Dir + ".lock"); err == nil {
		t.Error("reading the cache wrote to it")
	}
}

func TestAnUnwritableCacheNamesTheWayOut(t *testing.T) {
	cfg := config(t)
	write(t, filepath.Join(cfg.CacheDir, "envs"), "a file, where a folder should be")
	if _, err := pyenv.Ensure(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "STEELYARD_CACHE") {
		t.Errorf("got %v", err)
	}
}

func TestInstallingIntoTheCacheChangesTheDigest(t *testing.T) {
	installers(t, "", "micromamba")
	cfg := config(t)
	built := ensure(t, cfg)
	write(t, filepath.Join(built.Dir, "lib/python3.10/site-packages/numpy-2.0.0.dist-info/METADATA"), "")
	if env := ensure(t, cfg); !env.Altered || env.Digest == built.Digest {
		t.Errorf("got %+v, built %+v", env, built)
	}
}

func TestListAndRemove(t *testing.T) {
	installers(t, "", "micromamba")
	cfg := config(t)
	ensure(t, cfg)
	envs, err := pyenv.List(cfg.CacheDir)
	if err != nil || len(envs) != 1 || envs[0].Name != "demo" {
		t.Fatalf("got %v, %v", envs, err)
	}
	if err := pyenv.Remove(envs[0]); err != nil {
		t.Fatal(err)
	}
	if _, ok := pyenv.Find(cfg); ok {
		t.Error("the environment is still there")
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}
