package cli

import (
	"context"
	"errors"
)

type exportCmd struct{}

func (*exportCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
