package backend

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/steelyard-eval/steelyard/internal/container"
	"github.com/steelyard-eval/steelyard/internal/sandbox"
)

// engine finds the container engine. nativeFailure is why this machine's kernel
// would not do, if it was tried.
func (p plan) engine(ctx context.Context, nativeFailure error) (container.Engine, error) {
	engine, err := container.Find(ctx, p.engines...)
	switch {
	case err == nil && nativeFailure != nil:
		p.Notify.Infof("No native sandbox works here (\"steelyard doctor\" says why), so answers run in %s", engine.Name)
		return engine, nil
	case err == nil:
		return engine, nil
	case nativeFailure != nil:
		return engine, fmt.Errorf("%w\nNor is there a container engine: %w", nativeFailure, err)
	case runtime.GOOS == "linux":
		return engine, fmt.Errorf("no container engine: %w. The native sandbox needs none (--sandbox native)", err)
	default:
		return engine, fmt.Errorf("no container engine: %w. Or collect replies with --no-score, and resume the run on Linux", err)
	}
}

func (p plan) imageRequest() container.Request {
	return container.Request{
		Name: p.Environment.Name, Recipe: p.recipe, Image: p.Image, BaseImage: p.BaseImage,
		Rebuild: p.BuildImage, Held: p.HeldImage, CacheDir: p.CacheDir, Notify: p.Notify,
	}
}

func (p plan) openContainer(ctx context.Context, engine container.Engine) (sandbox.Runner, error) {
	return nil, errors.ErrUnsupported
}
