package dataset_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// FuzzSplitCell checks that text outside brackets loses nothing, and that any
// items come back from a JSON list.
func FuzzSplitCell(f *testing.F) {
	for _, seed := range []string{"a|b", `["a", null, "\u00e9"]`, `['a' "b\x41"]`, "[a, b]", "[1.5, nan]", "[[1], {a: b}]", "[&a x, *a]", "[a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		items, quoted := dataset.SplitCell(cell)
		if bare := strings.TrimSpace(cell); !strings.HasPrefix(bare, "[") && (quoted || strings.Join(items, "|") != bare) {
			t.Errorf("%q became %q", cell, items)
		}
		// \b and \f before a letter are left as they are, for LaTeX.
		if want := strings.Split(cell, "|"); utf8.ValidString(cell) && !strings.ContainsAny(cell, "\b\f") {
			list, _ := json.Marshal(want)
			if got, quoted := dataset.SplitCell(string(list)); !quoted || !slices.Equal(got, want) {
				t.Errorf("%s became %q", list, got)
			}
		}
	})
}

// FuzzTable reads any text through the search for a header and a decimal mark.
func FuzzTable(f *testing.F) {
	for _, seed := range []string{
		"the_question,answer\nq,1\n", "Title\n\nThe Question;Answer;\nq;1,5\n", "```\nthe_question|answer\n\"a\nb\"|=\"007\"\n```", `{"the_question": ["q"], "answer": NaN}`,
	} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		request := dataset.OpenRequest{Paths: []string{write(t, dir, "table", content)}, Required: []string{"the_question", "answer"}, Numeric: []string{"answer"}}
		if _, err := readTexts(t, request); err != nil && (!errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), request.Paths[0])) {
			t.Errorf("the refusal does not blame the file: %v", err)
		}
	})
}
