package cli

import (
	"context"
	"errors"
)

type resumeCmd struct{}

func (*resumeCmd) Run(context.Context, *app) error { return errors.ErrUnsupported }
