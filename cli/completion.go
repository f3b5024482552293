package cli

import (
	"context"
	"errors"
)

type completionCmd struct{}

func (*completionCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
