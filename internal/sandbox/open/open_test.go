package open_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/settings"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// rebuild is a benchmark's way of asking for an image to be built.
const rebuild = "image=afresh"

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestContradictionsAreRefused(t *testing.T) {
	pins := folderWith(t, map[string]string{"packages.txt": "python=3.11"})
	ownBase := folderWith(t, map[string]string{"Dockerfile": "FROM python"})
	for want, cfg := range map[string]open.Config{
		`did you mean "podman"`:                      {Sandbox: settings.Sandbox{Kind: "podmn"}},
		"image=afresh selects a container":           {Sandbox: settings.Sandbox{Kind: "native"}, BuildImage: rebuild},
		"eval.Sandbox.Image selects a container":     {Sandbox: settings.Sandbox{Kind: "landlock", Image: "a"}},
		"eval.Sandbox.BaseImage selects a container": {Sandbox: settings.Sandbox{Kind: "Native", BaseImage: "a"}},
		"edited Dockerfile":                          {Sandbox: settings.Sandbox{Kind: "native", RecipeDir: ownBase}},
		"eval.Sandbox.Kind docker cannot use":        {Sandbox: settings.Sandbox{Kind: "docker", Python: "python3"}},
		"eval.Sandbox.Python names an interpreter":   {Sandbox: settings.Sandbox{Python: "python3"}, BuildImage: rebuild},
		"image=afresh is for building":               {Sandbox: settings.Sandbox{Image: "a"}, BuildImage: rebuild},
		"eval.Sandbox.RecipeDir is for building":     {Sandbox: settings.Sandbox{Image: "a", RecipeDir: pins}},
		"ARG BASE_IMAGE":                             {Sandbox: settings.Sandbox{BaseImage: "a", RecipeDir: ownBase}},
		`"--privileged" is not the name`:             {Sandbox: settings.Sandbox{Image: "--privileged"}},
		`"a b" is not the name`:                      {Sandbox: settings.Sandbox{BaseImage: "a b"}},
		"holds neither":                              {Sandbox: settings.Sandbox{RecipeDir: t.TempDir()}},
	} {
		if err := cfg.Check(); !errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for _, cfg := range []open.Config{{}, {BuildImage: rebuild}, {Sandbox: settings.Sandbox{Kind: "Podman", RecipeDir: ownBase}}, {Sandbox: settings.Sandbox{RecipeDir: pins, BaseImage: "a:1"}}} {
		if err := cfg.Check(); err != nil {
			t.Errorf("%+v: %v", cfg, err)
		}
	}
}

func TestAMissingOrStoppedEngineIsNamed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in engines are shell scripts")
	}
	for _, c := range []struct{ docker, want string }{
		{"echo 'Is the daemon running?' >&2; exit 1", "docker is installed but does not answer (Is the daemon running?)"},
		{"echo '   0 0'; echo 'Cannot connect' >&2", "docker is installed but does not answer (Cannot connect)"},
		{"echo 28.0.0 windows x86_64 4 1000", "docker is set to run windows containers"},
	} {
		t.Setenv("PATH", folderWith(t, map[string]string{"docker": "#!/bin/sh\n" + c.docker}))
		// Neither may quietly become a native sandbox.
		for _, cfg := range []open.Config{{BuildImage: rebuild}, {HeldImage: "sha256:0123456789abcdef"}} {
			_, err := open.Open(t.Context(), cfg)
			if err == nil || !strings.Contains(err.Error(), "podman is not installed") || !strings.Contains(err.Error(), c.want) {
				t.Errorf("want %q, got %v", c.want, err)
			}
		}
	}
}

func TestAutoNamesEveryWayOutWhenNothingWorks(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tries the native levels first")
	}
	// This installer makes an interpreter that cannot start the fork server.
	t.Setenv("PATH", folderWith(t, map[string]string{"micromamba": `#!/bin/sh
PATH=/usr/bin:/bin
mkdir -p "$4/conda-meta" "$4/bin" && touch "$4/conda-meta/python-3-0.json" && cp /bin/true "$4/bin/python"`}))
	_, err := open.Open(t.Context(), open.Config{Environment: steelyard.Environment{Packages: []string{"python"}}, CacheDir: t.TempDir()})
	for _, want := range []string{"namespaces", "landlock", "podman is not installed", "docker is not installed", "eval.Config.NoScore"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestOtherVersionsAreAWarningUnlessTheyMustBeExact(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("an own interpreter needs Linux")
	}
	var warning string
	cfg := open.Config{
		Environment: steelyard.Environment{Packages: []string{"python=2.7"}}, Sandbox: settings.Sandbox{Python: testenv.Program(t, "python3")},
		Notify: func(n steelyard.Notice) { warning = n.Text },
	}
	if _, err := open.Prepare(t.Context(), cfg); err != nil || !strings.Contains(warning, "(pinned: 2.7)") {
		t.Errorf("got %v, with %q", err, warning)
	}
	cfg.Exact = true
	if _, err := open.Prepare(t.Context(), cfg); !errors.Is(err, steelyard.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
