package phrase_test

import (
	"slices"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/report/phrase"
)

func TestNaturalOrder(t *testing.T) {
	want := []string{"", "2", "10", "a", "step-0900", "step-900", "step-1000", "step-1000b", "stepx"}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, phrase.NaturalOrder); !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
