package pyenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard/internal/termtext"
)

func build(ctx context.Context, cfg Config) (Env, error) {
	env := Env{Dir: cfg.dir(), Name: cfg.Name, Packages: cfg.Packages}
	tool, err := findInstaller(ctx, cfg)
	if err != nil {
		return Env{}, err
	}
	if err := discard(env.Dir); err != nil {
		return Env{}, err
	}
	log, err := os.Create(env.Dir + ".log")
	if err != nil {
		return Env{}, err
	}
	defer log.Close()

	cfg.Notify.Infof("Building the %s environment with %s, once, in %s", cfg.Name, tool.name, env.Dir)
	start := time.Now()
	stop := reportProgress(cfg, start)
	err = run(tool.create(ctx, env.Dir, cfg.Packages), log)
	if err == nil {
		compile(ctx, env, log)
	}
	stop()
	if ctx.Err() != nil {
		return Env{}, context.Cause(ctx)
	}
	if err != nil {
		_ = os.RemoveAll(env.Dir) // without a manifest it is only wasted space
		return Env{}, fmt.Errorf("%s: %w\n%s\nThe whole log is in %s", tool.name, err, tail(log.Name()), log.Name())
	}

	builds := installedBuilds(env.Dir)
	if len(builds) == 0 {
		return Env{}, fmt.Errorf("%s installed nothing; see %s", tool.name, log.Name())
	}
	env.Digest, env.Built = digest(builds), time.Now().UTC().Truncate(time.Second)
	if err := writeManifest(env); err != nil {
		return Env{}, err
	}
	cfg.Notify.Infof("Built the %s environment: %d packages in %s", cfg.Name, len(builds), since(start))
	return env, nil
}

// compile brings the bytecode up to date. A sandbox sees the environment
// read-only, so what is missing now would be compiled at every import.
func compile(ctx context.Context, env Env, log *os.File) {
	const script = "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2, workers=0)"
	// An environment may have no Python, and packages ship samples of bad syntax.
	_ = run(exec.CommandContext(ctx, env.Python(), "-I", "-W", "ignore", "-c", script), log)
}

func run(cmd *exec.Cmd, log *os.File) error {
	cmd.Stdout, cmd.Stderr = log, log
	// The signal for a parent's death follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	dieWithParent(cmd)
	return cmd.Run()
}

// reportProgress watches the folder, which works alike for every installer.
func reportProgress(cfg Config, start time.Time) (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(10 * time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			stage := "resolving and downloading"
			if n := len(installedBuilds(cfg.dir())); n > 0 {
				stage = fmt.Sprintf("%d packages installed", n)
			}
			cfg.Notify.Infof("Building the %s environment: %s (%s)", cfg.Name, stage, since(start))
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Second) }

// installedBuilds returns NAME-VERSION-BUILD of each package, sorted.
func installedBuilds(dir string) []string {
	entries, _ := os.ReadDir(filepath.Join(dir, "conda-meta"))
	var builds []string
	for _, entry := range entries {
		if build, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			builds = append(builds, build)
		}
	}
	return builds
}

// writeManifest needs no rename: a torn manifest does not parse, and so does not count.
func writeManifest(env Env) error {
	raw, err := json.MarshalIndent(env, "", "  ")
	return errors.Join(err, os.WriteFile(filepath.Join(env.Dir, manifestName), raw, 0o644))
}

func tail(logPath string) string {
	const linesShown = 12
	raw, _ := os.ReadFile(logPath)
	lines := slices.DeleteFunc(strings.Split(strings.ReplaceAll(string(raw), "\r", ""), "\n"),
		func(line string) bool { return strings.TrimSpace(line) == "" })
	return termtext.Block("  " + strings.Join(lines[max(0, len(lines)-linesShown):], "\n  "))
}
