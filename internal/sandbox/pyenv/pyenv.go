// Package pyenv builds, caches and checks environments of conda-forge packages.
//
// An environment lives in CACHE/envs/KEY, where KEY derives from its package
// list. It cannot be built aside and renamed, because packages record their
// prefix; so a manifest, written last, is what marks it as complete.
package pyenv

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/installer"
)

const manifestName = "steelyard.json"

// Config names an environment and the cache that keeps it.
type Config struct {
	// Name is for messages. Equal package lists share one environment.
	Name string
	// Packages are match specifications such as "numpy=1.26.4". Python need not
	// be among them.
	Packages []string
	CacheDir string
	// Getenv, if set, reads the user's settings.
	Getenv func(string) string
	Notify steelyard.Notify
}

// Env is a complete environment.
type Env struct {
	Dir      string   `json:"-"`
	Name     string   `json:"name"`
	Packages []string `json:"packages"`
	// Digest identifies every installed build, dependencies included.
	Digest string    `json:"digest"`
	Built  time.Time `json:"built"`
	// Altered means that packages were changed after the build. Digest follows them.
	Altered bool `json:"-"`
}

// Python returns the path of the interpreter.
func (e Env) Python() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(e.Dir, "python.exe")
	}
	return e.Program("python")
}

// Program returns the path of an executable that a package installed.
func (e Env) Program(name string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(e.Dir, "Library", "bin", name+".exe")
	}
	return filepath.Join(e.Dir, "bin", name)
}

// Find returns the environment if the cache holds it complete. It writes nothing.
func Find(cfg Config) (Env, bool) { return read(cfg.dir()) }

// Ensure returns the environment, building it if the cache lacks it. Callers in
// any number of processes build it once. A cache that holds it may be read-only.
func Ensure(ctx context.Context, cfg Config) (Env, error) {
	if _, err := ParsePins(cfg.Packages); err != nil {
		return Env{}, err
	}
	if env, ok := Find(cfg); ok {
		return env, nil
	}
	lock, err := installer.Lock(ctx, cfg.dir()+".lock", "the "+cfg.Name+" environment", cfg.Notify)
	if err != nil {
		return Env{}, fmt.Errorf("the %s environment is not in the cache, and cannot be built there: %w; "+
			"run \"steelyard fetch\" where the cache is writable, or set STEELYARD_CACHE", cfg.Name, err)
	}
	defer lock.Close()
	if env, ok := Find(cfg); ok {
		return env, nil
	}
	env, err := build(ctx, cfg)
	if err != nil {
		return Env{}, fmt.Errorf("build the %s environment: %w", cfg.Name, err)
	}
	return env, nil
}

// List returns the cache's environments. One with no Digest is being built, or
// was interrupted.
func List(cacheDir string) ([]Env, error) {
	entries, err := os.ReadDir(root(cacheDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var envs []Env
	for _, entry := range entries {
		if entry.IsDir() {
			env, _ := read(filepath.Join(root(cacheDir), entry.Name()))
			envs = append(envs, env)
		}
	}
	return envs, nil
}

// Remove deletes an environment, unless it is being built.
func Remove(env Env) error {
	lock := flock.New(env.Dir + ".lock")
	if held, err := lock.TryLock(); err != nil {
		return err
	} else if !held {
		return fmt.Errorf("%s is being built by another process", env.Dir)
	}
	defer lock.Close()
	return discard(env.Dir)
}

// discard takes the manifest first, so that a half-deleted folder is never used.
func discard(dir string) error {
	if err := os.RemoveAll(filepath.Join(dir, manifestName)); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func root(cacheDir string) string { return filepath.Join(cacheDir, "envs") }

func (c Config) dir() string {
	key := digest(append(slices.Sorted(slices.Values(c.Packages)), runtime.GOOS, runtime.GOARCH))
	return filepath.Join(root(c.CacheDir), key)
}

func digest(lines []string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:8])
}

func read(dir string) (Env, bool) {
	var env Env
	raw, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil || json.Unmarshal(raw, &env) != nil || len(installedBuilds(dir)) == 0 {
		return Env{Dir: dir}, false
	}
	current := contentDigest(dir)
	env.Dir, env.Digest, env.Altered = dir, current, current != env.Digest
	return env, true
}
