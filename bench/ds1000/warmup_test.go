package ds1000

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/sandbox/sandboxtest"
	"github.com/steelyard-eval/steelyard/internal/settings"
	"github.com/steelyard-eval/steelyard/internal/testenv"
	"github.com/steelyard-eval/steelyard/internal/userenv"
)

func TestWarmupForTakesTheHeaviestLibrary(t *testing.T) {
	for _, c := range []struct{ library, context, answer, want string }{
		{"Numpy", "import numpy as np", "", "numpy"},
		{"Numpy", "import pandas as pd\nimport torch", "", "torch"},
		{"Numpy", "import numpy as np", "from scipy import stats", "scipy"},
		{"Scipy", "import copy", "", "scipy"},
		{"Matplotlib", "import matplotlib.pyplot as plt\nimport seaborn as sns", "", "seaborn"},
		// Seaborn's colour maps must not be there for a program that only names it.
		{"Matplotlib", "plt.style.use('seaborn-v0_8')", "# import seaborn", "matplotlib"},
	} {
		got := warmupFor(c.library, c.context, c.answer)
		if _, ok := warmups()[got]; got != c.want || !ok {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func openEnvironment(t *testing.T, env *steelyard.Environment) steelyard.Sandbox {
	t.Helper()
	cache, err := userenv.CacheDir(os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	notify := func(n steelyard.Notice) {
		if n.Warning {
			t.Error(n.Text)
		}
	}
	runner, err := open.Open(t.Context(), open.Config{Environment: *env, Sandbox: settings.Sandbox{Kind: "native"}, CacheDir: cache, Getenv: os.Getenv, Notify: notify})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { runner.Close() })
	return runner
}

func TestSlowWarmupsAreTrueToAFreshInterpreter(t *testing.T) {
	testenv.Gate(t, "slow")
	runner := openEnvironment(t, environment())
	output := func(t *testing.T, warmup, source string) string {
		program := sandboxtest.Program(source)
		program.Warmup, program.Seed = warmup, 5
		return sandboxtest.Output(t, runner, program)
	}

	for _, c := range [][2]string{
		{"tensorflow", "import tensorflow"},
		{"torch", "import torch"},
		{"seaborn", "import seaborn"},
		{"matplotlib", "import matplotlib"},
		{"matplotlib", "import matplotlib.pyplot"},
		{"sklearn", "import sklearn"},
		{"sklearn", "from sklearn import cluster"},
		{"sklearn", "import scipy.sparse"},
		{"scipy", "import pandas"},
		{"scipy", "import numpy"},
	} {
		t.Run(c[1], func(t *testing.T) {
			t.Parallel()
			// The standard library loads this once, for whichever module asks first.
			once := func(name string) bool { return strings.HasPrefix(name, "-_sysconfigdata") }
			if differences := slices.DeleteFunc(sandboxtest.ModuleDifferences(t, runner, c[0], c[1]), once); len(differences) > 0 {
				t.Error(differences)
			}
		})
	}

	// The interpreter that has imported nothing is the fresh one here.
	for name, c := range map[string]struct{ warmup, source, want string }{
		"a missing import": {"sklearn", `
			import sklearn
			print(hasattr(sklearn, "cluster"))
			import sklearn.cluster
			print(sklearn.cluster.KMeans(3).get_params()["n_clusters"])`, "False\n3"},
		"colour maps": {"matplotlib", `import matplotlib; print("rocket" in matplotlib.colormaps)`, "False"},
		"a patched formatter": {"matplotlib", `
			import os; os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the search for fonts may complain
			import matplotlib.pyplot as plt, matplotlib.ticker
			plt.gca().get_xticklabels()
			matplotlib.ticker.ScalarFormatter.__call__ = lambda *_: "own"
			print(plt.gca().get_xticklabels()[0].get_text())`, "own"},
		"a DataLoader with workers": {"torch", `
			import torch, warnings
			warnings.simplefilter("ignore")  # of more workers than processors
			print([batch.tolist() for batch in torch.utils.data.DataLoader(torch.arange(4), batch_size=2, num_workers=2)])`, "[[0, 1], [2, 3]]"},
		"seeds": {"torch", `
			import numpy, random, torch
			print(random.random(), numpy.random.rand(), torch.rand(1))`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			warm, fresh := output(t, c.warmup, c.source), output(t, "", c.source)
			if warm != fresh || !strings.HasPrefix(warm, c.want) {
				t.Errorf("warm:\n%s\nfresh:\n%s", warm, fresh)
			}
		})
	}
	t.Run("an operation's own seed in TensorFlow", func(t *testing.T) {
		t.Parallel()
		const shuffle = "import tensorflow as tf; print(tf.random.shuffle(tf.range(10), seed=1))"
		fresh, err := exec.CommandContext(t.Context(), output(t, "", "import sys; print(sys.executable)"), "-I", "-B", "-c", shuffle).Output()
		if warm := output(t, "tensorflow", shuffle); err != nil || warm != strings.TrimSpace(string(fresh)) {
			t.Errorf("warm: %s\nfresh: %s (error %v)", warm, fresh, err)
		}
	})
}
