package ds1000

import (
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// warmups returns the warm interpreters that the problems start from.
func warmups() map[string]steelyard.Warmup {
	return map[string]steelyard.Warmup{
		"numpy":      {Imports: []string{"copy", "tokenize", "numpy", "numpy.testing"}},
		"pandas":     {Base: "numpy", Imports: []string{"pandas"}},
		"scipy":      {Base: "pandas", Imports: []string{"scipy.stats"}},
		"sklearn":    {Base: "scipy", Imports: []string{"sklearn.ensemble"}},
		"matplotlib": {Base: "pandas", Imports: []string{"matplotlib.pyplot"}},
		"seaborn":    {Base: "matplotlib", Imports: []string{"seaborn"}},
		"torch":      {Base: "pandas", Imports: []string{"torch"}},
		"tensorflow": {Base: "pandas", Imports: []string{"tensorflow"}},
	}
}

// warmupFor picks the warm-up for a problem from the heaviest library that its
// context names.
func warmupFor(library, context string) string {
	for _, name := range []string{"tensorflow", "torch", "seaborn", "matplotlib", "sklearn", "scipy", "pandas"} {
		if strings.Contains(context, name) || strings.EqualFold(library, name) {
			return name
		}
	}
	return "numpy"
}
