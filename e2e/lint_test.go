package e2e_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steelyard-eval/steelyard/internal/authoring/lint"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

const soundDefinition = `name: towns
version: 1-A
license: CC0-1.0
citation: Made up for a test.
source: towns.csv
columns:
  id: id
  question: question
  target: answer
  image: picture
prompt: "{question} Answer in a word."
scorer: exact
`

// lintFolder holds a sound benchmark, b.yaml, with the edits made to its files.
func lintFolder(t *testing.T, edits ...string) string {
	t.Helper()
	var small, wide, photo bytes.Buffer
	if err := errors.Join(
		png.Encode(&small, image.NewGray(image.Rect(0, 0, 4, 9))),
		png.Encode(&wide, image.NewGray(image.Rect(0, 0, 20, 1))),
		jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 64, 48)), nil),
	); err != nil {
		t.Fatal(err)
	}
	edit := strings.NewReplacer(edits...)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"b.yaml":    edit.Replace(soundDefinition),
		"towns.csv": edit.Replace("id,question,answer,picture\n1,First?,Oslo,a.png\n2,Second?,Bern,b.png\n3,Third?,Lima,c.jpg\n4,Fourth?,Kyiv,a.png\n"),
		"a.png":     small.String(), "b.png": wide.String(), "c.jpg": photo.String(),
		"cut.png": small.String()[:small.Len()-20], "cut.jpg": photo.String()[:photo.Len()-20],
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func emptyCache(t *testing.T) []string {
	return []string{"STEELYARD_CACHE=" + t.TempDir(), "HF_HUB_CACHE=" + t.TempDir()}
}

// lintFindings returns each finding as FILE:LINE RULE.
func lintFindings(t *testing.T, dir string, env []string, args ...string) []string {
	t.Helper()
	run := testenv.Run(t, dir, env, append([]string{"lint", "--json"}, args...)...)
	var printed struct{ Findings []lint.Result }
	if json.Unmarshal([]byte(run.Stdout), &printed) != nil || run.Exit != min(len(printed.Findings), 1) {
		t.Fatalf("exit %d\n%s%s", run.Exit, run.Stdout, run.Stderr)
	}
	var found []string
	for _, f := range printed.Findings {
		found = append(found, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Rule))
	}
	return found
}

func TestLintFindsEachMistakeAtItsLine(t *testing.T) {
	const hub = "source:\n  repo: a/b\n  files: [x.csv]"
	const python = "scorer:\n  type: python\n  tests: assert True\n  packages: "
	for _, c := range []struct {
		edits []string
		want  string
		flags []string
	}{
		{nil, "", nil},
		{[]string{"scorer: exact", "scorre: exact"}, "b.yaml:12 valid-definition", nil},
		{[]string{"1-A", "1.0"}, "b.yaml:2 version", nil},
		{[]string{"1-A", "2-A"}, "b.yaml:2 version", nil},
		{[]string{"1-A", "2-A\nchanges: ['2-A: more towns']"}, "", nil},
		{[]string{"license: CC0-1.0\n", ""}, "b.yaml:1 license", nil},
		{[]string{"citation: Made up for a test.", "Citation: ''", "\n", "\r\n"}, "b.yaml:4 citation", nil},
		{[]string{"citation:", "description:"}, "", []string{"--skip", "citation"}},
		{[]string{"source: towns.csv", hub}, "b.yaml:5 pinned-data", nil},
		{[]string{"source: towns.csv", hub + "\n  revision: main"}, "b.yaml:8 pinned-data", nil},
		{[]string{"source: towns.csv", hub + "\n  revision: " + strings.Repeat("ab", 20)}, "", nil},
		{[]string{"scorer: exact", python + "[python=3.12, numpy]"}, "b.yaml:15 pinned-packages", []string{"--static"}},
		{[]string{"scorer: exact", python + "[python=3.12, numpy=2.*]"}, "b.yaml:15 pinned-packages", []string{"--static"}},
		{[]string{"scorer: exact", python + "[python=3.12]"}, "b.yaml:12 pinned-image", []string{"--static", "--sandbox-image", "python:3"}},
		{[]string{"Answer in", "{hint} Answer in"}, "b.yaml:11 template-fields", nil},
		{[]string{"Answer in", "{{hint}} Answer in"}, "", nil},
		{[]string{"source: towns.csv", "source: town.csv"}, "b.yaml:5 readable-data", nil},
		{[]string{"target: answer", "target: gold"}, "b.yaml:9 readable-data", nil},
		{[]string{"4,Fourth", "1,Fourth"}, "b.yaml:7 unique-ids", nil},
		{[]string{"b.png", "gone.png"}, "b.yaml:10 readable-images", nil},
		{[]string{"b.png", "cut.png"}, "b.yaml:10 readable-images", nil},
		{[]string{"c.jpg", "cut.jpg"}, "b.yaml:10 readable-images", nil},
		{[]string{"scorer: exact", "scorer: exact\nextractor: {type: regex, pattern: '([A-L]\\w+)', example: '{target}'}"}, "b.yaml:12 references-pass", nil},
		{[]string{"Bern", "Oslo", "Lima", "Oslo"}, "b.yaml:9 constant-answer", nil},
		{[]string{"Oslo", "Yes", "Bern", "No", "Lima", "Yes", "Kyiv", "No"}, "", nil},
	} {
		found := lintFindings(t, lintFolder(t, c.edits...), emptyCache(t), append([]string{"b.yaml"}, c.flags...)...)
		if got := strings.Join(found, ", "); got != c.want {
			t.Errorf("%q: found %q, want %q", c.edits, got, c.want)
		}
	}
}

func TestLintPassesTheBuiltInBenchmarksAndSaysWhatItSkipped(t *testing.T) {
	run := testenv.Run(t, t.TempDir(), emptyCache(t), "lint")
	if run.Exit != 0 || !strings.Contains(run.Stdout, "0 failed, 0 skipped") || !strings.Contains(run.Stdout, "steelyard fetch chartqa") {
		t.Errorf("exit %d\n%s%s", run.Exit, run.Stdout, run.Stderr)
	}
}

func TestLintLinksEachRuleToItsDocumentation(t *testing.T) {
	run := testenv.Run(t, lintFolder(t, "1-A", `"one\e[2J"`), nil, "lint", "b.yaml")
	if !strings.HasPrefix(run.Stdout, "b.yaml:2: version: ") || !strings.Contains(run.Stdout, "(docs/lint.md#version)") || strings.Contains(run.Stdout, "\x1b") {
		t.Errorf("%q", run.Stdout+run.Stderr)
	}
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "lint.md"))
	if err != nil {
		t.Fatal(err)
	}
	var documented []string
	for line := range strings.Lines(string(page)) {
		if rule, ok := strings.CutPrefix(line, "### "); ok {
			documented = append(documented, strings.TrimSpace(rule))
		}
	}
	if diff := cmp.Diff(lint.Rules(), documented); diff != "" {
		t.Error(diff)
	}
}

func TestListInfoAndLintRefuseBadUsage(t *testing.T) {
	for want, args := range map[string][]string{
		`did you mean "chartqa"`:    {"lint", "chartq"},
		`did you mean "license"`:    {"lint", "--skip", "licence"},
		"absent.yaml":               {"lint", "absent.yaml"},
		"no data at nowhere":        {"lint", "chartqa", "--data", "nowhere"},
		"must name one":             {"lint", "--data", "nowhere"},
		`did you mean "ds1000"`:     {"info", "ds100"},
		`did you mean "protocol"`:   {"info", "chartqa", "-T", "protcol=lm-eval"},
		"no data at elsewhere":      {"info", "chartqa", "--data", "elsewhere"},
		"would have no effect":      {"info", "chartqa", "--static", "--data", "."},
		"contradict":                {"info", "chartqa", "--json", "--format", "markdown"},
		`did you mean "MultiModal"`: {"list", "--tag", "multimodel"},
	} {
		if run := testenv.Run(t, t.TempDir(), nil, args...); run.Exit != 2 || !strings.Contains(run.Stderr, want) {
			t.Errorf("%q: exit %d, %s", args, run.Exit, run.Stderr)
		}
	}
}

func TestSlowLintFindsTestsThatCannotFail(t *testing.T) {
	testenv.Gate(t, "slow")
	const coding = "scorer:\n  type: python\n  packages: [python=3.11]\n  tests: "
	solutions := []string{"Oslo", "x = 1", "Bern", "x = 2", "Lima", "x = 3", "Kyiv", "x = 4"}
	for tests, want := range map[string][]string{
		"assert x == {id}": nil,
		"assert x < 0":     {"b.yaml:12 references-pass"},
		"assert x":         {"b.yaml:9 constant-answer"},
	} {
		dir := lintFolder(t, append(solutions, "scorer: exact", coding+tests)...)
		if found := lintFindings(t, dir, emptyCache(t), "b.yaml", "--python", testenv.Program(t, "python3")); !slices.Equal(found, want) {
			t.Errorf("%s: found %q, want %q", tests, found, want)
		}
	}
}
