package eval

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/solver/react"
)

// solver is a checked choice of solver. Its Solver is nil for one plain call.
type solver struct {
	steelyard.Solver
	name   string
	params steelyard.Params
}

func newSolver(config Solver) (solver, error) {
	s := solver{Solver: config.Custom, name: cmp.Or(config.Name, "generate"), params: config.Params}
	if config.Custom != nil {
		return s, nil
	}
	var err error
	switch name := strings.ToLower(s.name); name {
	case "generate":
		if s.name = name; len(config.Params) > 0 {
			err = steelyard.Invalidf("eval.Solver.Params sets a solver's parameters, and the default solver has none; add eval.Solver.Name react")
		}
	case "react":
		s.name = name
		if s.params, err = steelyard.ResolveParams(react.Params(), config.Params); err != nil {
			return s, fmt.Errorf("eval.Solver.Params for react: %w", err)
		}
		s.Solver, err = react.React(s.params)
	default:
		err = steelyard.Unknown("solver", s.name, []string{"generate", "react"})
	}
	return s, err
}
