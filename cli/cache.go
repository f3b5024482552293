package cli

import (
	"context"
	"errors"
)

type cacheCmd struct{}

func (*cacheCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
