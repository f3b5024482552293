package report_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/report/reporttest"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// answering writes a run with a word for each question, and its epochs parted by
// slashes: = is right, ~ right but for its format, ? no answer, and others are wrong.
func answering(t *testing.T, model, words string, change ...func(*reporttest.Run)) string {
	run := reporttest.Run{Meta: store.Meta{Model: model}}
	for word := range strings.FieldsSeq(words) {
		var sample reporttest.Sample
		for answer := range strings.SplitSeq(word, "/") {
			score, special := map[string]steelyard.Score{
				"=": {Outcome: steelyard.Correct}, "~": {Outcome: steelyard.Wrong, Cause: "format", Answer: "~"}, "?": {Outcome: steelyard.Unparsed},
			}[answer]
			if !special {
				score = steelyard.Score{Outcome: steelyard.Wrong, Answer: answer}
			}
			sample.Scores = append(sample.Scores, score)
		}
		run.Samples = append(run.Samples, sample)
	}
	for _, change := range change {
		change(&run)
	}
	return run.Write(t, t.TempDir())
}

// wantDoubts returns the notes.
func wantDoubts(t *testing.T, options report.DoubtOptions, dirs []string, want ...string) string {
	t.Helper()
	doubts, err := report.FindDoubts(t.Context(), dirs, options)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range doubts.Results[0].Doubts {
		got = append(got, fmt.Sprintf("%s: %s, %d to %d", d.ExcludeID, d.Answer, d.ForAnswer, d.ForTarget))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	return strings.Join(doubts.Results[0].Notes, " ")
}

func TestDoubtsBeginWithTheWidestAgreementOnTheRarestAnswer(t *testing.T) {
	wantDoubts(t, report.DoubtOptions{MinScore: new(0.0)}, []string{
		answering(t, "a", "Lima     no   1,250.50 ~ ? 5  no 7"),
		answering(t, "b", "**lima** No.  1250.5   ~ ? 50 =  -7"),
		answering(t, "c", "=        no   $1250.5  ~ ? .5 =  ="),
	}, "2: 1,250.50, 3 to 0", "1: no, 3 to 0", "0: Lima, 2 to 1")
}

func TestAModelCountsOnceHoweverOftenItRan(t *testing.T) {
	same := []string{answering(t, "a", "x/x x/x x/= =/="), answering(t, "a", "x x = =")}
	if _, err := report.FindDoubts(t.Context(), same, report.DoubtOptions{}); !errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), "--each-run") {
		t.Errorf("got %v", err)
	}
	wantDoubts(t, report.DoubtOptions{EachRun: true}, same, "0: x, 2 to 0", "1: x, 2 to 0")
	wantDoubts(t, report.DoubtOptions{}, append(same, answering(t, "b", "x = x =")), "0: x, 2 to 0")

	misses := strings.Repeat("x ", 20)
	twins, err := report.FindDoubts(t.Context(), []string{answering(t, "a", misses), answering(t, "b", misses)}, report.DoubtOptions{})
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, strings.Join(twins.Results[0].Notes, ""), "a and b give the same answer to 20 of the 20")
	notes := wantDoubts(t, report.DoubtOptions{MinScore: new(0.0)},
		[]string{answering(t, "a", misses), answering(t, "b", misses), answering(t, "c", "x"+strings.Repeat(" =", 19))}, "0: x, 2 to 0")
	wantText(t, notes, "only the first counts")
}

func TestWeakRunsAndChangedQuestionsDoNotCount(t *testing.T) {
	notes := wantDoubts(t, report.DoubtOptions{}, []string{
		answering(t, "a", "x y z = = ="),
		answering(t, "b", "x y = = = =", func(r *reporttest.Run) { r.Samples[1].Target = "another" }),
		answering(t, "weak", "= w z w w w"), answering(t, "reference", "= = = = = ="),
	}, "0: x, 2 to 0")
	wantText(t, notes, "scores 16.67%", "no model gave", "1 sample is left out")
}
