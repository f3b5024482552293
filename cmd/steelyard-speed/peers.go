package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// peerProgram returns a program of the peers' virtual environment, which it
// installs if the user named none.
func (b *bench) peerProgram(ctx context.Context, name string) (string, error) {
	if b.Peers == "" {
		dir := filepath.Join(b.cacheDir, "speed-peers")
		if err := b.installPeers(ctx, dir); err != nil {
			return "", fmt.Errorf("install the peers (or name an environment with --peers): %w", err)
		}
		b.Peers = dir
	}
	return filepath.Join(b.Peers, "bin", name), nil
}

func (b *bench) installPeers(ctx context.Context, dir string) error {
	finished, python := filepath.Join(dir, "installed"), filepath.Join(dir, "bin", "python")
	if _, err := os.Stat(finished); err == nil {
		return nil
	}
	b.logf("installing evalscope and Inspect in %s", dir)
	steps := [][]string{{"python3", "-m", "venv", "--clear", dir}, {python, "-m", "pip", "install"}}
	if _, err := exec.LookPath("uv"); err == nil {
		steps = [][]string{{"uv", "venv", "--clear", "--python", ">=3.11", dir}, {"uv", "pip", "install", "--python", python}}
	}
	steps[1] = append(steps[1], "evalscope", "inspect-ai", "inspect-evals", "openai", "pyarrow")
	for _, step := range steps {
		if _, err := output(command(ctx, step[0], step[1:]...)); err != nil {
			return err
		}
	}
	return os.WriteFile(finished, nil, 0o644)
}

// peerCommand keeps a peer off the network and out of the user's caches.
func (b *bench) peerCommand(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	path, err := b.peerProgram(ctx, program)
	if err != nil {
		return nil, err
	}
	cmd := command(ctx, path, args...)
	cmd.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_DATASETS_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1")
	for _, cache := range []string{"HF_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "EVALSCOPE_CACHE", "MODELSCOPE_CACHE"} {
		cmd.Env = append(cmd.Env, cache+"="+filepath.Join(b.scratch, "peer-caches", cache))
	}
	return cmd, nil
}

func (b *bench) peerOutput(ctx context.Context, program string, args ...string) (string, error) {
	cmd, err := b.peerCommand(ctx, program, args...)
	if err != nil {
		return "", err
	}
	return output(cmd)
}

// peerName is a package with its installed version.
func (b *bench) peerName(ctx context.Context, name string) (string, error) {
	version, err := b.peerOutput(ctx, "python", "-c", "import importlib.metadata as m, sys; print(m.version(sys.argv[1]))", name)
	return name + " " + version, err
}

// eachJSON decodes a stream of JSON values.
func eachJSON[T any](text string, use func(T)) error {
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var value T
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		use(value)
	}
	return nil
}
