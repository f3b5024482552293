package e2e_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/testenv"
)

var (
	// A block fenced as sh runs as written; one fenced as console needs a key,
	// a download or a server.
	runnableBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	shownCommand  = regexp.MustCompile(`(?m)^\$ (?:\w+=\S+ )*steelyard ((?:.*\\\n)*.*)`)
	relativeLink  = regexp.MustCompile(`\]\(([^):#]+)[)#]`)
)

func eachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	pages := []string{filepath.Join(testenv.Root(), "README.md")}
	err := filepath.WalkDir(filepath.Join(testenv.Root(), "docs"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pages {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(path), func(t *testing.T) { check(t, path, string(text)) })
	}
}

// runAsReader runs a script in an empty folder, with steelyard on PATH.
func runAsReader(t *testing.T, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "bash"), "-euo", "pipefail", "-c", script)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "STEELYARD_CACHE="+t.TempDir(), "DOCKER_HOST=unix://"+filepath.Join(cmd.Dir, "absent.sock"),
		"PATH="+filepath.Dir(testenv.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s\nfailed (%v):\n%s", script, err, output)
	}
}

func TestTheDocsCommandsRun(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		var script strings.Builder
		for _, block := range runnableBlock.FindAllStringSubmatch(text, -1) {
			script.WriteString(block[1])
		}
		// The README's first commands are for a clone, and one of them is this test.
		runAsReader(t, strings.NewReplacer("go run ./cmd/steelyard", "steelyard", "go test ./...", ":", "go install ./cmd/steelyard", ":").Replace(script.String()))
	})
}

// The parser reads every flag and value before it acts on --help.
func TestTheDocsOtherCommandsParse(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, command := range shownCommand.FindAllStringSubmatch(text, -1) {
			arguments := regexp.MustCompile(` (#|\||>|&)`).Split(command[1], 2)[0]
			runAsReader(t, "set +u; steelyard "+arguments+" --help")
		}
	})
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, link := range relativeLink.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Error(err)
			}
		}
	})
}
