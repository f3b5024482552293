package open

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/container"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/pyenv"
)

// The states of a [Finding].
const (
	Good    = "ok"
	Bad     = "no"
	Untried = "untried"
)

// Finding is the state of one thing on this machine.
type Finding struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Detail string `json:"detail"`
}

// Diagnosis is what this machine can run, and what it has ready.
type Diagnosis struct {
	// Sandboxes are in the order in which auto tries them.
	Sandboxes []Finding `json:"sandboxes"`
	// Auto is the first of them that may work, or empty.
	Auto         string    `json:"auto"`
	Cache        []Finding `json:"cache"`
	Environments []Finding `json:"environments"`
}

// Diagnose tries each sandbox, and looks for each environment in the cache or in
// the user's own interpreter. It builds, pulls and downloads nothing.
func Diagnose(ctx context.Context, cfg Config, environments []steelyard.Environment) (Diagnosis, error) {
	d := Diagnosis{Cache: []Finding{examineCache(cfg.CacheDir), examineInstaller()}, Environments: []Finding{}}
	python := ""
	for _, cfg.Environment = range environments {
		finding, interpreter, err := examineEnvironment(ctx, cfg)
		if err != nil {
			return Diagnosis{}, err
		}
		d.Environments, python = append(d.Environments, finding), cmp.Or(python, interpreter)
	}
	d.Sandboxes = examineLevels(ctx, cmp.Or(python, cfg.Python))

	for _, name := range container.Names() {
		engine, err := container.Find(ctx, name)
		if err != nil {
			d.Sandboxes = append(d.Sandboxes, Finding{name, Bad, err.Error()})
			continue
		}
		d.Sandboxes = append(d.Sandboxes, Finding{name, Good,
			fmt.Sprintf("version %s answers, on %d %s CPUs; a sandbox check tries it in full", engine.Version, engine.CPUs, engine.Arch)})
		for _, cfg.Environment = range environments {
			env := cfg.environmentConfig()
			env.Lock = env.KnownLock(engine.Platform())
			files, _ := env.Files(engine.Platform())
			if image, ok := engine.Built(ctx, container.NewRecipe(cfg.Environment).Locked(files)); ok {
				d.Environments = append(d.Environments, Finding{env.Name, Good, fmt.Sprintf("image %.19s in %s", image.ID, name)})
			}
		}
	}
	for _, finding := range d.Sandboxes {
		if d.Auto == "" && finding.State != Bad {
			d.Auto = finding.Name
		}
	}
	return d, ctx.Err()
}

// examineLevels falls back on the system's Python, so that a user can learn
// whether a level works before building gigabytes for it.
func examineLevels(ctx context.Context, python string) []Finding {
	if python == "" {
		python = systemPython(ctx)
	}
	var findings []Finding
	for _, level := range local.Levels() {
		finding := Finding{level, Good, "ran a trial program"}
		if runtime.GOOS != "linux" {
			finding = Finding{level, Bad, "needs Linux"}
		} else if python == "" {
			finding = Finding{level, Untried, "no Python to try it with yet; \"steelyard fetch\" builds one"}
		} else if err := local.Probe(ctx, python, level); err != nil {
			finding = Finding{level, Bad, err.Error()}
		}
		findings = append(findings, finding)
	}
	return findings
}

// systemPython returns python3 from PATH, unless it is too old for the fork
// server, whose failure would be blamed on the level.
func systemPython(ctx context.Context) string {
	const oldestMinor = 10
	minor := 0
	inventory, _ := pyenv.Inspect(ctx, "python3", []string{"python"})
	if _, err := fmt.Sscanf(inventory.Python, "3.%d", &minor); err != nil || minor < oldestMinor {
		return ""
	}
	return inventory.Executable
}

func examineEnvironment(ctx context.Context, cfg Config) (finding Finding, python string, err error) {
	name := cfg.Environment.Name
	env, built := pyenv.Find(cfg.environmentConfig())
	if cfg.Python == "" && !built {
		detail := "not built yet; the first run builds it, and so does \"steelyard fetch\""
		if _, err := os.Stat(env.Dir); err == nil {
			detail = "being built, or interrupted; an interrupted build starts again on the next run"
		}
		return Finding{name, Untried, detail}, "", nil
	}
	inventory, err := pyenv.Inspect(ctx, cmp.Or(cfg.Python, env.Python()), cfg.environmentConfig().Pins())
	where := cmp.Or(cfg.Python, env.Dir)
	switch {
	case err != nil && cfg.Python != "":
		return Finding{}, "", err
	case err != nil:
		return Finding{name, Bad, "the interpreter in " + where + " does not start; delete that folder to have it built again"}, "", ctx.Err()
	case inventory.Differences != "":
		return Finding{name, Bad, fmt.Sprintf("%s differs from the pins: %s", where, inventory.Differences)}, inventory.Executable, nil
	default:
		return Finding{name, Good, fmt.Sprintf("%s is as pinned, on Python %s", where, inventory.Python)}, inventory.Executable, nil
	}
}

func examineCache(dir string) Finding {
	existing := dir
	for _, err := os.Stat(existing); err != nil && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	trial, err := os.CreateTemp(existing, ".steelyard-trial-")
	if err == nil {
		trial.Close()
		os.Remove(trial.Name())
	}
	switch {
	case err == nil && existing == dir:
		return Finding{"folder", Good, dir + " is writable; \"steelyard cache\" lists what it holds"}
	case err == nil:
		return Finding{"folder", Good, dir + " will be made on first use"}
	case existing == dir && !errors.Is(err, syscall.ENOTDIR):
		return Finding{"folder", Good, dir + " is read-only: what it holds works, and nothing can be added"}
	default:
		return Finding{"folder", Bad, fmt.Sprintf("%s cannot be used (%v); set STEELYARD_CACHE", dir, errors.Unwrap(err))}
	}
}

func examineInstaller() Finding {
	if path := pyenv.Installer(); path != "" {
		return Finding{"installer", Good, path}
	}
	return Finding{"installer", Untried, "none on PATH; a build downloads micromamba"}
}
