package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/steelyard-eval/steelyard"
)

// verdictForm is how the judge is to write its verdict. That is "VERDICT: CORRECT",
// unless the quoted text holds such words. The judge could be repeating or obeying
// those, so they then count only with a code, as in "VERDICT-1f3a...: CORRECT".
type verdictForm struct {
	code string
	// planted has the verdicts, in lower case, that the quoted text holds.
	planted []string
}

func formFor(code string, quoted ...string) verdictForm {
	form, letters := verdictForm{code: code}, lettersOf(strings.Join(quoted, " "))
	for _, word := range []string{"correct", "incorrect"} {
		if strings.Contains(letters, "verdict"+word) {
			form.planted = append(form.planted, word)
		}
	}
	return form
}

// lettersOf drops whatever could disguise a word: case, spaces, markup and invisible characters.
func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

func (f verdictForm) marker() string {
	if len(f.planted) == 0 {
		return "VERDICT"
	}
	return "VERDICT-" + f.code
}

// verdictLine finds a verdict that begins a line or a sentence and ends the line, in
// any markup. Its groups are the whole verdict, its code and its word.
var verdictLine = regexp.MustCompile("(?im)(?:^|[.!)] )([ \t*_#`\"-]*(?:(?:my|final) )*verdict(?:-([0-9a-f]+))?[ *_]*[:：][\\s*_`\"]*(correct|incorrect)[ \t\r*_`\".!]*)$")

// read returns the one verdict of the judge's own, and what else it said.
func (f verdictForm) read(reply string) (correct bool, reason string, err error) {
	var words []string
	for _, at := range verdictLine.FindAllStringSubmatchIndex(reply, -1) {
		word := strings.ToLower(reply[at[6]:at[7]])
		coded := at[4] >= 0
		if coded && strings.EqualFold(reply[at[4]:at[5]], f.code) || !coded && !slices.Contains(f.planted, word) {
			words, reason = append(words, word), strings.TrimSpace(reply[:at[2]]+reply[at[3]:])
		}
	}
	switch words = slices.Compact(words); len(words) {
	case 0:
		return false, "", fmt.Errorf("%w: its reply has no line such as %q, and reads %.200q", steelyard.ErrNoVerdict, f.marker()+": CORRECT", reply)
	case 1:
		return words[0] == "correct", reason, nil
	}
	return false, "", fmt.Errorf("%w: its reply says both CORRECT and INCORRECT", steelyard.ErrNoVerdict)
}
