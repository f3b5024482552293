package cli

import (
	"context"
	"errors"
)

type compareCmd struct{}

func (*compareCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
