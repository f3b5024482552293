package cli

import (
	"context"
	"errors"
)

type fetchCmd struct{}

func (*fetchCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
