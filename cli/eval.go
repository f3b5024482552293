package cli

import (
	"context"
	"errors"
)

type evalCmd struct{}

func (*evalCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
