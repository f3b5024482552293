package chartqa

import (
	"context"
	"errors"

	"github.com/steelyard-eval/steelyard"
)

const testRevision = "9e63b7df1592a1c2158e735cc1725454aef0d6d9"

func loadTest(context.Context, steelyard.ConfigureRequest) (steelyard.Data, error) {
	return steelyard.Data{}, errors.ErrUnsupported
}
