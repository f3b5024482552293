// Package cluster runs programs on Temporal workers.
package cluster

import (
	"context"
	"errors"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox"
)

// Config names a fleet and what a run asks of it.
type Config struct {
	// Address is HOST:PORT. Empty Namespace and TaskQueue take Temporal's usual settings.
	Address   string
	Namespace string
	TaskQueue string

	Environment steelyard.Environment
	// Isolation is the weakest that the run accepts, as --sandbox spells it.
	Isolation string
	Limits    sandbox.Limits
	Seed      int64
	// RunID stays the same when a run is resumed.
	RunID  string
	Getenv func(string) string
	Notify steelyard.Notify
}

// Open connects to the Temporal server.
func Open(context.Context, Config) (sandbox.Runner, error) {
	return nil, errors.ErrUnsupported
}
