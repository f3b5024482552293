package local_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/sandboxtest"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// findPython returns the interpreter on PATH, past any shim, if it is new enough.
var findPython = sync.OnceValue(func() string {
	out, _ := exec.Command("python3", "-c", "import sys; sys.version_info >= (3, 10) and print(sys.executable)").Output()
	return strings.TrimSpace(string(out))
})

func python(t testing.TB) string {
	t.Helper()
	if findPython() == "" {
		t.Skip("python3 of version 3.10 or newer is not on PATH")
	}
	return findPython()
}

// open skips the test where the machine refuses the level, but not behind the slow gate.
func open(t testing.TB, config local.Config) local.Runner {
	t.Helper()
	if config.Python == "" {
		config.Python = python(t)
	}
	runner, err := local.Open(t.Context(), config)
	if errors.Is(err, local.ErrNoIsolation) && !strings.Contains(os.Getenv("STEELYARD_TEST"), "slow") {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { runner.Close() })
	return runner
}

func native(level string, weaken local.Weakening) sandboxtest.Backend {
	return sandboxtest.Backend{
		Guarantees: sandboxtest.Guarantees(level),
		Open: func(t *testing.T, config local.Config) local.Runner {
			if config.Level = level; weaken != (local.Weakening{}) {
				config = weaken.Weaken(config)
			}
			return open(t, config)
		},
	}
}

func TestConformance(t *testing.T) {
	t.Run("namespaces", func(t *testing.T) { sandboxtest.Run(t, native(local.Namespaces, local.Weakening{})) })
	t.Run("landlock", func(t *testing.T) { sandboxtest.Run(t, native(local.Landlock, local.Weakening{})) })
	t.Run("guards off", func(t *testing.T) {
		sandboxtest.RunUnguarded(t, func(off sandboxtest.Guarantee) sandboxtest.Backend {
			return native(local.Landlock, local.Weakening{
				Network: off == sandboxtest.NoNetwork, Reads: off == sandboxtest.NoHostReads, Writes: off == sandboxtest.NoHostWrites,
				Variables: off == sandboxtest.NoVariables, Processes: off == sandboxtest.NoProcesses,
			})
		})
	})
}

func TestSlowConformanceOnOlderKernels(t *testing.T) {
	testenv.Gate(t, "slow")
	for name, backend := range map[string]sandboxtest.Backend{
		"Landlock 4":                   native(local.Landlock, local.Weakening{LandlockABI: 4}),
		"Landlock 1 and no listener":   native(local.Landlock, local.Weakening{LandlockABI: 1, NoListener: true}),
		"namespaces and seccomp alone": native(local.Namespaces, local.Weakening{LandlockABI: -1, NoListener: true}),
	} {
		t.Run(name, func(t *testing.T) { sandboxtest.Run(t, backend) })
	}
}

func TestSlowConformanceAsOrdinaryUser(t *testing.T) {
	testenv.Gate(t, "slow")
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as an ordinary user")
	}
	const nobody = 65534
	dir := t.TempDir()
	binary, err := os.ReadFile("/proc/self/exe")
	if err := errors.Join(err, os.Chmod(filepath.Dir(dir), 0o755), os.WriteFile(filepath.Join(dir, "test"), binary, 0o755)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "./test", "-test.v", "-test.run", "^(TestConformance|TestSlowConformanceOnOlderKernels|TestNothingStaysBehind.*)$")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "STEELYARD_TEST=slow"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "--- SKIP") {
		t.Fatalf("with /usr/bin/python3: %v\n%s", err, out)
	}
}
