// Package sandbox runs untrusted Python programs in isolated children of warm
// interpreters.
package sandbox

import (
	"context"
	"errors"

	"github.com/steelyard-eval/steelyard"
)

// Limits bound one program and all that it starts. A zero field takes its default.
type Limits struct {
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
	Processes   int   `json:"processes,omitempty"`
	DiskBytes   int64 `json:"disk_bytes,omitempty"`
	OutputBytes int64 `json:"output_bytes,omitempty"`
}

// Info describes an open sandbox, for the run's record.
type Info struct {
	// Isolation names the level in force.
	Isolation string `json:"isolation"`
	// Environment says which installation runs the programs.
	Environment string `json:"environment"`
	// Image is the container image that was resolved, if there is one.
	Image   string `json:"image,omitempty"`
	Workers int    `json:"workers"`
	Limits  Limits `json:"limits"`
	// Fingerprint covers all that could change a verdict besides the program:
	// packages, isolation, limits, hash seed and the fork server.
	Fingerprint string `json:"fingerprint"`
}

// Runner is an open sandbox of any back end.
type Runner interface {
	steelyard.Sandbox
	Info() Info
	// Backlog is how many calls of Run should be waiting at once for the
	// sandbox to keep busy and to order its work well. It may change.
	Backlog() int
	// Status is a few words for the progress line, or empty.
	Status() string
	Close() error
}

// Config says how to run a native sandbox.
type Config struct {
	// Python is the interpreter's path, and PythonDigest identifies its packages.
	Python       string
	PythonDigest string
	Environment  steelyard.Environment
	// Level is an isolation level, or empty for the strongest that works.
	Level string
	// Workers is how many programs run at once, or 0 to size from the machine.
	Workers int
	Limits  Limits
	// Seed is the run's seed, from which the hash seed derives.
	Seed     int64
	CacheDir string
	Notify   steelyard.Notify
}

// OpenNative starts a sandbox on this machine's kernel.
func OpenNative(context.Context, Config) (Runner, error) {
	return nil, errors.ErrUnsupported
}
