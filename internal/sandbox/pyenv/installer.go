package pyenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/data/hub"
	"github.com/steelyard-eval/steelyard/internal/sandbox/installer"
)

const (
	micromambaVersion  = "2.9.0-0"
	micromambaReleases = "https://github.com/mamba-org/micromamba-releases/releases/download"
)

type asset struct{ platform, sha256 string }

// The makers' release script copies each asset out of conda-forge's package of
// the same version. The Linux and Windows sums were computed from those
// packages. The macOS sums are the ones that several public projects pin.
func micromambaAsset() (asset, bool) {
	a, ok := map[string]asset{
		"linux/amd64":   {"linux-64", "366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3"},
		"linux/arm64":   {"linux-aarch64", "9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7"},
		"darwin/amd64":  {"osx-64", "1e71054bb3ac9a076e21f7ec48acfef536f9b3f1408f371a942784bf5ef83d8a"},
		"darwin/arm64":  {"osx-arm64", "ec2a072f028e1a7cf20f3e2e74d5a8127cf5a5f27636375b5359811565f4e5be"},
		"windows/amd64": {"win-64", "a6d804394b2418991c4e29562853eaace2f2ce9d9da661a98e74e02e8dbb44b0"},
	}[runtime.GOOS+"/"+runtime.GOARCH]
	return a, ok
}

// condaTool is micromamba, mamba or conda, which share the flags that we need.
type condaTool struct {
	name, path string
	variables  []string
}

// Installer returns the path of the installer that a build would take from
// PATH, or "" if it would download one.
func Installer() string { return installerOnPath().path }

func installerOnPath() condaTool {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return condaTool{name: name, path: path}
		}
	}
	return condaTool{}
}

func findInstaller(ctx context.Context, cfg Config) (condaTool, error) {
	if tool := installerOnPath(); tool.path != "" {
		return tool, nil
	}
	return pinnedMicromamba(ctx, cfg)
}

func pinnedMicromamba(ctx context.Context, cfg Config) (condaTool, error) {
	pinned, ok := micromambaAsset()
	if !ok {
		return condaTool{}, fmt.Errorf("micromamba has no release for %s/%s; put mamba or conda on PATH", runtime.GOOS, runtime.GOARCH)
	}
	return downloadMicromamba(ctx, cfg, pinned)
}

func downloadMicromamba(ctx context.Context, cfg Config, pinned asset) (condaTool, error) {
	releases := micromambaReleases
	if cfg.Getenv != nil && cfg.Getenv("STEELYARD_MICROMAMBA_MIRROR") != "" {
		releases = strings.TrimRight(cfg.Getenv("STEELYARD_MICROMAMBA_MIRROR"), "/")
	}
	file := hub.FileRequest{
		URL: releases + "/" + micromambaVersion + "/micromamba-" + pinned.platform, SHA256: pinned.sha256, Name: "micromamba",
	}
	if runtime.GOOS == "windows" {
		file.Name += ".exe"
	}
	path, err := hub.File(ctx, hub.Config{CacheDir: cfg.CacheDir, Getenv: cfg.Getenv, Notify: cfg.Notify}, file)
	if err != nil {
		return condaTool{}, fmt.Errorf("download micromamba: %w; or put micromamba, mamba or conda on PATH", err)
	}
	tool := condaTool{name: "micromamba", path: path}
	if os.Getenv("MAMBA_ROOT_PREFIX") == "" {
		// Its package cache would otherwise land in the home folder.
		tool.variables = []string{"MAMBA_ROOT_PREFIX=" + filepath.Join(cfg.CacheDir, "micromamba")}
	}
	return tool, os.Chmod(path, 0o755)
}

// create leaves the user's mirrors, proxies and package cache in force.
func (i condaTool) create(dir string, packages []string) installer.Step {
	command := []string{i.path, "create", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
	// A sandbox cannot follow a symbolic link into the package cache.
	variables := append(i.variables, "CONDA_ALWAYS_SOFTLINK=false", "CONDA_ALLOW_SOFTLINKS=false", "MAMBA_ALWAYS_SOFTLINK=false")
	switch i.name {
	case "micromamba":
		command = append(command, "--no-allow-softlinks")
	case "conda":
		command = append(command, "--no-default-packages")
	}
	return installer.Step{Command: append(command, packages...), Variables: variables}
}
