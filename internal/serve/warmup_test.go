package serve

import (
	"testing"

	"github.com/steelyard-eval/steelyard"
)

func TestTheLightestWarmupThatServesIsChosen(t *testing.T) {
	warmups := describeWarmups(map[string]steelyard.Warmup{
		"numpy":   {Imports: []string{"numpy"}},
		"pandas":  {Base: "numpy", Imports: []string{"pandas.core"}},
		"plots":   {Base: "pandas", Imports: []string{"matplotlib.pyplot"}},
		"seaborn": {Base: "plots", Imports: []string{"seaborn"}},
	})
	for code, want := range map[string]string{
		"print('import seaborn')  # import pandas":    "",
		"import os, numpy as np":                      "numpy",
		"import os; import pandas; import numpy\r\n":  "pandas",
		"def f():\n    from matplotlib import pyplot": "plots",
		"import numpy\nimport seaborn.objects as so":  "seaborn",
	} {
		if got := chooseWarmup(warmups, code); got != want {
			t.Errorf("%q: got %q, want %q", code, got, want)
		}
	}
}
