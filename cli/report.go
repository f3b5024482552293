package cli

import (
	"context"
	"errors"
)

type reportCmd struct{}

func (*reportCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
