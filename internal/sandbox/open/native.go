package open

import (
	"context"
	"runtime"

	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/pyenv"
)

func (p plan) openNative(ctx context.Context) (local.Runner, error) {
	cfg := p.sandboxConfig()
	cfg.Level = p.level
	var err error
	if cfg.Python, cfg.PythonDigest, err = p.interpreter(ctx); err != nil {
		return nil, err
	}
	return local.Open(ctx, cfg)
}

func (p plan) interpreter(ctx context.Context) (path, digest string, err error) {
	if p.Python != "" {
		return p.inspect(ctx, p.Python)
	}
	env, err := pyenv.Ensure(ctx, p.environmentConfig())
	if err != nil {
		return "", "", explainBuild(err, runtime.GOARCH)
	}
	if env.Altered {
		p.Notify.Warnf("Packages in %s were changed after it was built; delete that folder to have it built again", env.Dir)
		return p.inspect(ctx, env.Python())
	}
	return env.Python(), env.Digest, nil
}

func (p plan) inspect(ctx context.Context, python string) (path, digest string, err error) {
	inventory, err := pyenv.Inspect(ctx, python, p.Environment.Packages)
	if err == nil {
		err = p.differs(python, inventory.Differences)
	}
	return inventory.Executable, inventory.Digest, err
}

func (c Config) environmentConfig() pyenv.Config {
	return pyenv.Config{
		Name: c.Environment.Name, Packages: c.Environment.Packages,
		CacheDir: c.CacheDir, Getenv: c.Getenv, Notify: c.Notify,
	}
}
