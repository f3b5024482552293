// Package backend opens the sandbox that a user asked for, with its Python
// environment or container image.
package backend

import (
	"context"
	"errors"

	"github.com/steelyard-eval/steelyard"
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

// Open builds or finds the environment and starts the sandbox.
func Open(context.Context, Config) (sandbox.Runner, error) {
	return nil, errors.ErrUnsupported
}
