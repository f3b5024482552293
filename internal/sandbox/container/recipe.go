package container

import (
	"bytes"
	_ "embed" // for the Dockerfile
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/pyenv"
)

// The files of a recipe.
const (
	dockerfileName = "Dockerfile"
	packagesName   = "packages.txt"
	// A recipe has this file only if its environment has PyPI packages.
	requirementsName = "requirements.txt"
	maxRecipeBytes   = 64 << 10
)

// The Dockerfile's base is the image that micromamba's makers publish. Its digest
// is the one that many public Dockerfiles pin for that tag.
//
//go:embed Dockerfile
var embeddedDockerfile string

// pypiSteps follow the Dockerfile of a recipe that has requirements.
//
//go:embed pypi.Dockerfile
var pypiSteps string

// Recipe is all that an image is built from.
type Recipe struct {
	Dockerfile   string
	Packages     []string
	Requirements []string
}

// NewRecipe returns the embedded Dockerfile with an environment's packages.
func NewRecipe(env steelyard.Environment) Recipe {
	return Recipe{Dockerfile: unixLines(embeddedDockerfile), Packages: pyenv.ConfigOf(env).Packages, Requirements: env.Requirements}
}

// Locked returns the recipe that installs exactly these files.
func (r Recipe) Locked(files pyenv.Files) Recipe {
	r.Packages, r.Requirements = files.Conda, files.PyPI
	return r
}

// HasOwnDockerfile reports whether the Dockerfile was edited.
func (r Recipe) HasOwnDockerfile() bool {
	return strings.TrimSpace(r.Dockerfile) != strings.TrimSpace(unixLines(embeddedDockerfile))
}

// Edit returns the recipe with the folder's Dockerfile, packages.txt and
// requirements.txt in place of its own. Any two may be absent.
func (r Recipe) Edit(dir string) (Recipe, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Recipe{}, steelyard.Invalidf("eval.Sandbox.RecipeDir takes a folder: %w", err)
	}
	found := false
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case strings.EqualFold(entry.Name(), dockerfileName):
			r.Dockerfile, err = readDockerfile(path)
		case strings.EqualFold(entry.Name(), packagesName):
			r.Packages, err = readPackages(path)
		case strings.EqualFold(entry.Name(), requirementsName):
			var text string
			text, err = readText(path)
			r.Requirements = strings.Split(strings.TrimSpace(text), "\n")
		default:
			continue
		}
		if err != nil {
			return Recipe{}, err
		}
		found = true
	}
	if !found {
		return Recipe{}, steelyard.Invalidf("%s holds neither %s nor %s; \"steelyard doctor --write-recipe DIR\" writes copies to edit",
			dir, dockerfileName, packagesName)
	}
	return r, nil
}

// Write puts the recipe's files in a folder. It overwrites nothing.
func (r Recipe) Write(dir string) error {
	for _, name := range []string{dockerfileName, packagesName, requirementsName} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return steelyard.Invalidf("%s already holds %s; name another folder", dir, name)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if len(r.Requirements) > 0 {
		if err := os.WriteFile(filepath.Join(dir, requirementsName), []byte(strings.Join(r.Requirements, "\n")+"\n"), 0o644); err != nil {
			return err
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, dockerfileName), []byte(r.Dockerfile), 0o644),
		os.WriteFile(filepath.Join(dir, packagesName), []byte(strings.Join(r.Packages, "\n")+"\n"), 0o644),
	)
}

// base returns the default of the argument BASE_IMAGE, if the Dockerfile has it.
func (r Recipe) base() (image string, declared bool) {
	match := regexp.MustCompile(`(?m)^\s*(?i:ARG)\s+BASE_IMAGE\b(?:=["']?([^\s"']+))?`).FindStringSubmatch(r.Dockerfile)
	if match == nil {
		return "", false
	}
	return match[1], true
}

func readDockerfile(path string) (string, error) {
	text, err := readText(path)
	if err == nil && !regexp.MustCompile(`(?im)^\s*FROM\s`).MatchString(text) {
		err = steelyard.Invalidf("%s has no FROM line", path)
	}
	return text, err
}

func readPackages(path string) ([]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	operator := regexp.MustCompile(`\s*([=<>!~,]+)\s*`)
	var packages []string
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = operator.ReplaceAllString(strings.TrimSpace(line), "$1"); line == "" {
			continue
		}
		packages = append(packages, strings.ToLower(line))
		if _, err := pyenv.ParsePins(packages); err != nil {
			return nil, fmt.Errorf("%s line %d: %w", path, i+1, err)
		}
	}
	pins, _ := pyenv.ParsePins(packages)
	if !slices.ContainsFunc(pins, func(pin pyenv.Pin) bool { return pin.Name == "python" }) {
		return nil, steelyard.Invalidf("%s does not list python; it must hold the whole package list, not only the changes", path)
	}
	return packages, nil
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", steelyard.Invalidf("%w", err)
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), maxRecipeBytes+1))
	switch {
	case err != nil:
		return "", steelyard.Invalidf("%w", err)
	case len(raw) > maxRecipeBytes:
		return "", steelyard.Invalidf("%s is over the limit of %d KB", path, maxRecipeBytes>>10)
	case bytes.IndexByte(raw, 0) >= 0:
		return "", steelyard.Invalidf("%s is not text; save it as UTF-8", path)
	}
	return unixLines(string(raw)), nil
}

func unixLines(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}
