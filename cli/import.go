package cli

import (
	"context"
	"errors"
)

type importCmd struct{}

func (*importCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
