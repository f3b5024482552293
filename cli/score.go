package cli

import (
	"context"
	"errors"
)

type scoreCmd struct{}

func (*scoreCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
