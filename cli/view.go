package cli

import (
	"context"
	"errors"
)

type viewCmd struct{}

func (*viewCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
