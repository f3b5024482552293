package container_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/container"
)

func edit(t *testing.T, name, text string) (container.Recipe, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return container.NewRecipe(steelyard.Environment{Packages: []string{"python=3.10"}}).Edit(dir)
}

func TestAWrittenRecipeReadsBackUnedited(t *testing.T) {
	dir, recipe := filepath.Join(t.TempDir(), "new"), container.NewRecipe(steelyard.Environment{
		Packages: []string{"python=3.10", "pytorch=2.3.1=cpu*"}, Requirements: []string{"# tables", "pandas==2.0.3"},
	})
	if err := recipe.Write(dir); err != nil {
		t.Fatal(err)
	}
	got, err := container.Recipe{}.Edit(dir)
	if diff := cmp.Diff(recipe, got); err != nil || diff != "" || got.HasOwnDockerfile() {
		t.Errorf("%v %s", err, diff)
	}
	if err := recipe.Write(dir); !errors.Is(err, steelyard.ErrInvalid) {
		t.Errorf("writing over a recipe gave %v", err)
	}
	if got, err := edit(t, "dockerfile", "\ufeff"+strings.ReplaceAll(recipe.Dockerfile, "\n", "\r\n")); err != nil || got.HasOwnDockerfile() {
		t.Errorf("saving it on Windows counts as an edit: %v", err)
	}
}

func TestPackageListsAsPeopleSaveThem(t *testing.T) {
	const clean = "python=3.10\nnumpy=1.26.3\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, utf16, "\ufeffpython=3.10\r\n\r\nnumpy=1.26.3", "# pins\r  Python = 3.10\t\rNumPy=1.26.3 # was 1.26.4"} {
		got, err := edit(t, "Packages.TXT", text)
		if diff := cmp.Diff(strings.Fields(clean), got.Packages); err != nil || diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
	}
}

func TestBadRecipesNameTheCause(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"packages.txt", "python=3.10\n\n--extra-index-url x", "packages.txt line 3"},
		{"packages.txt", "python=3.10\nnumpy=1\nnumpy=2", "line 3: package numpy is listed twice"},
		{"packages.txt", "numpy=1.26.3", "whole package list"},
		{"packages.txt", "", "does not list python"},
		{"packages.txt", "p\x00y\x00", "save it as UTF-8"},
		{"packages.txt", strings.Repeat("#\n", 40_000), "limit of 64 KB"},
		{"Dockerfile", "RUN true", "no FROM line"},
	} {
		if _, err := edit(t, c.name, c.text); !errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

func TestTheBaseIsPinnedByDigest(t *testing.T) {
	if dockerfile := container.NewRecipe(steelyard.Environment{}).Dockerfile; !regexp.MustCompile(`(?m)^ARG BASE_IMAGE=\S+@sha256:[0-9a-f]{64}$`).MatchString(dockerfile) {
		t.Error(dockerfile)
	}
}
