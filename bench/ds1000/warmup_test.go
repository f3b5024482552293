package ds1000

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/backend"
	"github.com/steelyard-eval/steelyard/internal/sandbox/sandboxtest"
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

// figures prints a digest of each picture. Each changes something that a
// remembered result depends on, between two drawings of one figure.
const figures = `
import os
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the search for fonts may complain
import hashlib, matplotlib.pyplot as plt, numpy as np
from PIL import Image
axes = plt.figure(figsize=(3, 2)).gca()
axes.plot([0, 3.7], [-1, 1e5], label="two\nlines")
title = axes.text(1.5, 5e4, "a $b_1$\nlonger line")
seen = set()
for change in [
    axes.legend,
    lambda: title.set(rotation=20, ha="left", va="top", linespacing=2),
    lambda: title.set(rotation_mode="anchor"),
    lambda: title.set(multialignment="right"),
    lambda: title.set(parse_math=False),
    lambda: title.set(fontweight="bold"),
    lambda: axes.locator_params(nbins=3, integer=True),
    lambda: axes.locator_params(steps=[1, 3, 10], nbins="auto"),
    lambda: axes.tick_params(labelsize=4),
    lambda: (plt.rc("axes", autolimit_mode="round_numbers"), axes.autoscale()),
    lambda: axes.ticklabel_format(axis="y", scilimits=(0, 0)),
    lambda: axes.ticklabel_format(useMathText=True),
    lambda: axes.set_xlim(-1000.5, -1000),
    lambda: axes.ticklabel_format(axis="x", useOffset=-1002),
    lambda: axes.ticklabel_format(axis="x", useOffset=-999),
    lambda: plt.rc("axes", unicode_minus=False) or axes.ticklabel_format(useMathText=False),
    lambda: setattr(axes.xaxis.get_major_formatter(), "fix_minus", lambda text: text + "!"),
    lambda: axes.set_position([0.3, 0.3, 0.2, 0.2]),
    lambda: (axes.xaxis.majorTicks[1].label1.set_x(0), axes.xaxis.majorTicks[2].tick1line.set_xdata([0]), axes.grid()),
    lambda: plt.rc("text", hinting="no_hinting") or axes.figure.set_size_inches(3.1, 2),
    lambda: plt.rc("font", **{"sans-serif": ["DejaVu Serif"]}) or axes.figure.set_size_inches(3.2, 2),
    axes.minorticks_on,
]:
    change()
    plt.savefig("figure.png")
    digest = hashlib.md5(np.array(Image.open("figure.png"))).hexdigest()
    assert digest not in seen
    seen.add(digest)
    print(digest, axes.get_xticks(), axes.get_xticks(minor=True), axes.get_tightbbox().bounds)
`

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
	runner, err := backend.Open(t.Context(), backend.Config{Environment: *env, Kind: "native", CacheDir: cache, Getenv: os.Getenv, Notify: notify})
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
		"pixels":      {"matplotlib", figures, ""},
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
	t.Run("TensorFlow's seed", func(t *testing.T) {
		t.Parallel()
		const draw = "print(tf.random.uniform([2]))"
		seeded := output(t, "tensorflow", "import tensorflow as tf; "+draw)
		if want := output(t, "tensorflow", "import tensorflow as tf; tf.random.set_seed(5); "+draw); seeded != want {
			t.Errorf("drew %s, want %s", seeded, want)
		}
	})
}
