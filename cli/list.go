package cli

import (
	"context"
	"errors"
)

type listCmd struct{}

func (*listCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
