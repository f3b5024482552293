package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
)

// peer returns a peer's environment, which it installs if the user named none.
func (b *bench) peer(ctx context.Context, peer peerenv.Peer) (peerenv.Env, error) {
	if env, ok := b.peerEnvs[peer]; ok {
		return env, nil
	}
	open, root := peerenv.Open, b.Peers
	if root == "" {
		open, root = peerenv.Install, filepath.Join(b.cacheDir, "peers")
		b.logf("installing the newest %s in %s", peer, root)
	}
	env, err := open(ctx, root, peer)
	if err != nil {
		return env, fmt.Errorf("%w\n--peers names a folder of ready environments", err)
	}
	b.peerEnvs[peer] = env
	return env, nil
}

func (b *bench) peerCommand(ctx context.Context, peer peerenv.Peer, program string, args ...string) (*exec.Cmd, error) {
	env, err := b.peer(ctx, peer)
	if err != nil {
		return nil, err
	}
	cmd := command(ctx, env.Program(program), args...)
	cmd.Env = append(os.Environ(), peerenv.Offline(filepath.Join(b.scratch, "peer-caches"))...)
	return cmd, nil
}

func (b *bench) peerOutput(ctx context.Context, peer peerenv.Peer, program string, args ...string) (string, error) {
	cmd, err := b.peerCommand(ctx, peer, program, args...)
	if err != nil {
		return "", err
	}
	return output(cmd)
}

func (b *bench) peerVersions(ctx context.Context, peer peerenv.Peer) (string, error) {
	env, err := b.peer(ctx, peer)
	return env.Versions, err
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
