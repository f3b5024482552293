package pyenv

import (
	"context"
	"errors"
)

func fetch(context.Context, Config, string, string, string) error { return errors.ErrUnsupported }
