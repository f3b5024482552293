package steelyard_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/steelyard-eval/steelyard"
)

var declared = []steelyard.Param{
	{Name: "protocol", Default: "inspect", Choices: []string{"inspect", "official"}, Aliases: map[string]string{"authors": "official"}},
	{Name: "library", Kind: steelyard.ListParam, Choices: []string{"Pandas", "Numpy", "Difficult-Rewrite"}},
	{Name: "subset_list", Kind: steelyard.ListParam, Default: "a,b"},
	{Name: "shuffle", Kind: steelyard.BoolParam, Default: "true"},
	{Name: "few_shot_num", Kind: steelyard.CountParam, Default: "0"},
}

func TestParamsAreReadAsPeopleTypeThem(t *testing.T) {
	got, err := steelyard.ResolveParams(declared, map[string]string{
		"Protocol": "AUTHORS", "library": `["numpy", 'difficult_rewrite', Numpy]`, "shuffle": "False", "few-shot-num": " 03",
	})
	if err != nil {
		t.Fatal(err)
	}
	want := steelyard.Params{"protocol": "official", "library": "Numpy,Difficult-Rewrite", "subset_list": "a,b", "shuffle": "false", "few_shot_num": "3"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got.Bool("shuffle") || got.Count("few_shot_num") != 3 || len(got.List("library")) != 2 {
		t.Errorf("typed values of %v are wrong", got)
	}
}

func TestBadParamsNameTheFix(t *testing.T) {
	for want, given := range map[string]map[string]string{
		`did you mean "library"`:  {"librar": "Numpy"},
		`did you mean "Pandas"`:   {"library": "Numpy,panda"},
		`did you mean "official"`: {"protocol": "oficcial"},
		"true or false":           {"shuffle": "maybe"},
		"whole number":            {"few_shot_num": "-1"},
		"at least one value":      {"subset_list": "[]"},
		"set twice":               {"shuffle": "true", "Shuffle": "false"},
	} {
		_, err := steelyard.ResolveParams(declared, given)
		if !errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want invalid input that says %q", given, err, want)
		}
	}
}

// A run stores resolved parameters and resolves them again when it is resumed.
func TestResolvingTwiceChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		given := map[string]string{"subset_list": rapid.StringMatching(`[\[\]a-c,"' ]{0,12}`).Draw(t, "list")}
		once, err := steelyard.ResolveParams(declared, given)
		if err != nil {
			t.Skip()
		}
		twice, err := steelyard.ResolveParams(declared, once)
		if err != nil || !cmp.Equal(once, twice) {
			t.Fatalf("%v became %v, then %v (%v)", given, once, twice, err)
		}
	})
}
