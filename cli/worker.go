package cli

import (
	"context"
	"errors"
)

type workerCmd struct{}

func (*workerCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
