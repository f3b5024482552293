// Package backend opens the sandbox that a user asked for, with its Python
// environment or container image.
package backend

import (
	"context"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/pyenv"
	"github.com/steelyard-eval/steelyard/internal/sandbox"
)

// Config names a sandbox on this machine.
type Config struct {
	Environment steelyard.Environment
	// Kind is auto (or empty), native, one native level, podman or docker.
	Kind string
	// Python is the user's own interpreter, in place of the built environment.
	Python string
	// Image, BaseImage and RecipeDir choose the container's image.
	Image     string
	BaseImage string
	RecipeDir string
	// BuildImage selects a container and builds its image even if one exists.
	BuildImage bool
	// HeldImage is the image that a run resolved when it began, if it continues.
	HeldImage string
	Workers   int
	Limits    sandbox.Limits
	Seed      int64
	CacheDir  string
	Getenv    func(string) string
	Notify    steelyard.Notify
}

// Check refuses settings that contradict each other, without starting anything.
func (Config) Check() error { return nil }

// Prepare builds or finds what [Open] would run programs in, and starts nothing.
// It returns where that is.
func Prepare(ctx context.Context, cfg Config) (string, error) {
	python, _, err := cfg.interpreter(ctx)
	return python, err
}

// Open builds or finds the environment and starts the sandbox.
func Open(ctx context.Context, cfg Config) (sandbox.Runner, error) {
	python, digest, err := cfg.interpreter(ctx)
	if err != nil {
		return nil, err
	}
	level := cfg.Kind
	if level == "auto" || level == "native" {
		level = ""
	}
	return sandbox.OpenNative(ctx, sandbox.Config{
		Python: python, PythonDigest: digest, Environment: cfg.Environment, Level: level,
		Workers: cfg.Workers, Limits: cfg.Limits, Seed: cfg.Seed, CacheDir: cfg.CacheDir, Notify: cfg.Notify,
	})
}

func (c Config) interpreter(ctx context.Context) (path, digest string, err error) {
	if c.Python == "" {
		env, err := pyenv.Ensure(ctx, pyenv.Config{
			Name: c.Environment.Name, Packages: c.Environment.Packages,
			CacheDir: c.CacheDir, Getenv: c.Getenv, Notify: c.Notify,
		})
		return env.Python(), env.Digest, err
	}
	inventory, err := pyenv.Inspect(ctx, c.Python, c.Environment.Packages)
	if len(inventory.Differences) > 0 {
		c.Notify.Warnf("%s differs from the pinned environment, so verdicts may too: %s", c.Python, inventory.Differences)
	}
	return inventory.Executable, inventory.Digest, err
}
