package cli

import (
	"context"
	"errors"
)

type doctorCmd struct{}

func (*doctorCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
