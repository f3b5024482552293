package cli

import (
	"context"
	"errors"
)

type infoCmd struct{}

func (*infoCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
