// Package agent holds the solver that works with tools.
package agent

import (
	"errors"

	"github.com/steelyard-eval/steelyard"
)

// Params are the settings of the react solver, from -S.
func Params() []steelyard.Param { return nil }

// React returns the tool loop. The params have been resolved against [Params].
func React(steelyard.Params) (steelyard.Solver, error) { return nil, errors.ErrUnsupported }

// Environment is where the python tool runs when the benchmark has no
// environment of its own.
func Environment() steelyard.Environment { return steelyard.Environment{} }
