package replay_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/replay"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// row is a row of data, whose id is its number. Options are in the prompt, and tests are not.
type row struct{ question, image, options, tests, target string }

func (r row) asked() string { return r.question + r.image + r.options }

func (r row) sample(number int) (steelyard.Sample, []steelyard.Message) {
	s := steelyard.Sample{ID: strconv.Itoa(number), Question: r.question, Target: r.target}
	if r.image != "" {
		s.Images = []steelyard.Image{{Read: func() ([]byte, error) { return []byte(r.image), nil }}}
	}
	if r.options+r.tests != "" {
		s.Metadata = map[string]string{"options": r.options, "tests": r.tests}
	}
	return s, []steelyard.Message{steelyard.NewMessage(steelyard.RoleUser, "Q: "+r.question+r.options)}
}

// exported writes replies that repeat what was asked.
func exported(rows []row, withDigests bool) string {
	var text strings.Builder
	for i, r := range rows {
		sample, prompt := r.sample(i)
		line := map[string]string{"id": sample.ID, "cluster": sample.ID, "outcome": "wrong", "question": r.question, "target": r.target, "response": r.asked()}
		var images string
		if r.image != "" {
			images = store.Hash([]byte(r.image))
			line["cluster"] = images
		}
		if withDigests {
			line["question_digest"] = replay.QuestionOf(sample, prompt, images).String()
		}
		_ = json.NewEncoder(&text).Encode(line)
	}
	return text.String()
}

// replies returns each row's reply, or a dash for none.
func replies(t *testing.T, content string, rows []row) ([]string, error) {
	f, err := open(t, content)
	if err != nil {
		return nil, err
	}
	var samples []replay.Sample
	for i, r := range rows {
		samples = append(samples, replay.SampleOf(r.sample(i)))
	}
	pairing, err := f.Pair("quiz", samples)
	if err != nil {
		return nil, err
	}
	texts := slices.Repeat([]string{"-"}, len(rows))
	for i := range rows {
		if reply, found, _ := pairing.Reply(strconv.Itoa(i), 1); found {
			texts[i] = reply.Text
		}
	}
	return texts, nil
}

func TestEveryKeptRowGetsTheReplyToItsOwnQuestion(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		withDigests := rapid.Bool().Draw(rt, "digests")
		before := rapid.SliceOfN(rapid.Custom(func(rt *rapid.T) row {
			one := func(values ...string) string { return rapid.SampledFrom(values).Draw(rt, "value") }
			r := row{question: one("a", "b", "c"), image: one("x", "y", "z")}
			if withDigests {
				r.options = one("1", "2")
			}
			return r
		}), 1, 15).Draw(rt, "rows")
		after := rapid.Permutation(before).Draw(rt, "order")[:rapid.IntRange(1, len(before)).Draw(rt, "kept")]
		after[0].target = "corrected"
		got, err := replies(t, exported(before, withDigests), after)
		if err != nil {
			rt.Fatal(err)
		}
		for i, r := range after {
			if got[i] != r.asked() {
				rt.Fatalf("row %d, %+v, got the reply to %s", i, r, got[i])
			}
		}
	})
}

func TestPairingAfterAnEdit(t *testing.T) {
	a, b, c := row{question: "a"}, row{question: "b"}, row{question: "c"}
	choice := func(n int, target string) row {
		return row{question: "Which?", options: strconv.Itoa(n), target: target}
	}
	choices := []row{a, choice(1, "A"), choice(2, "B"), choice(3, "C")}
	for name, c := range map[string]struct {
		file  string
		after []row
		want  string
	}{
		"a new row":                {exported([]row{a, b}, true), []row{c, a, b}, "[- a b]"},
		"a reworded question":      {exported([]row{a, b}, false), []row{a, c}, "[a -]"},
		"other line ends":          {exported([]row{{question: "a\nb"}}, true), []row{{question: "a\r\nb "}}, "[a\nb]"},
		"corrected tests":          {exported([]row{{question: "a", tests: "1"}}, true), []row{{question: "a", tests: "2"}}, "[a]"},
		"other options":            {exported([]row{a, choice(1, "A")}, true), []row{a, choice(2, "A")}, "[a -]"},
		"other data":               {exported([]row{a, b}, true), []row{c}, "line 1: this answers another question"},
		"two exports in one":       {exported([]row{a}, true) + `{"epoch": 2, ` + exported([]row{b}, true)[1:], []row{a}, "another question on line 1"},
		"no digest, one target":    {exported(choices, false), []row{a, choice(1, "D"), choices[2]}, "[a Which?1 Which?2]"},
		"no digest, a row before":  {exported(choices, false), choices[1:], "export the run again"},
		"no digest, a row among":   {exported(choices[1:], false), choices[2:], "export the run again"},
		"hand-made, moved":         {`{"id": 0, "question": "a", "response": "a"} {"id": 1, "question": "b", "response": "b"}`, []row{b}, "[b]"},
		"hand-made, its own words": {`{"id": 0, "question": "the first", "response": "a"} {"id": 1, "question": [1], "response": "b"}`, []row{a, b}, "[a b]"},
		"the prompt as question":   {exported([]row{{question: "Q: a"}, {question: "Q: b"}}, false), []row{b}, "[Q: b]"},
		"a damaged digest":         {`{"id": 0, "question_digest": "?", "response": ""}`, []row{a}, `line 1: "question_digest"`},
	} {
		got, err := replies(t, c.file, c.after)
		if fmt.Sprint(got) != c.want && (!errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q, %v; want %s", name, got, err, c.want)
		}
	}
}
