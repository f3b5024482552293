package ds1000

import "testing"

func TestWarmupForTakesTheHeaviestLibrary(t *testing.T) {
	for _, c := range []struct{ library, context, want string }{
		{"Numpy", "import numpy as np", "numpy"},
		{"Numpy", "import pandas as pd\nimport torch", "torch"},
		{"Scipy", "import copy", "scipy"},
		{"Matplotlib", "import matplotlib.pyplot as plt\nimport seaborn as sns", "seaborn"},
		// Seaborn's colour maps must not be there for a problem that only names it.
		{"Matplotlib", "plt.style.use('seaborn-v0_8')", "matplotlib"},
	} {
		got := warmupFor(c.library, c.context)
		if _, ok := warmups()[got]; got != c.want || !ok {
			t.Errorf("%s with %q: got %s, want %s", c.library, c.context, got, c.want)
		}
	}
}
