package steelyard_test

import (
	"math"
	"testing"

	"github.com/steelyard-eval/steelyard"
)

func TestAValueMustAgreeWithItsVerdict(t *testing.T) {
	for _, c := range []struct {
		value          float64
		correct, valid bool
	}{
		{1, true, true}, {0, false, true}, {0.5, false, true},
		{0.5, true, false}, {1, false, false}, {-0.1, false, false}, {50, false, false}, {math.NaN(), false, false},
	} {
		outcome := map[bool]steelyard.Outcome{true: steelyard.Correct, false: steelyard.Wrong}[c.correct]
		headline := steelyard.Score{Outcome: outcome, Value: &c.value}
		beside := steelyard.Score{Outcome: outcome, Alternates: map[string]bool{"f1": c.correct}, AlternateValues: map[string]float64{"f1": c.value}}
		if a, b := headline.Validate(), beside.Validate(); (a == nil) != c.valid || (b == nil) != c.valid {
			t.Errorf("%+v: %v, and as an alternate %v", c, a, b)
		}
	}
	if (steelyard.Score{Outcome: steelyard.Wrong, AlternateValues: map[string]float64{"f1": 0.5}}).Validate() == nil {
		t.Error("an alternate's value needs no verdict")
	}
}
