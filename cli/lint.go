package cli

import (
	"context"
	"errors"
)

type lintCmd struct{}

func (*lintCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
