package custom

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/bench/internal/lenient"
)

// This file has the rules for free text: contains, f1 and anls.

func (d *definition) addContains(p *protocol) error {
	ignoreCase, err := d.yesOrNo("scorer.ignore_case", cmp.Or(d.Scorer.IgnoreCase, "true"))
	wholeWords, wordsErr := d.yesOrNo("scorer.whole_words", cmp.Or(d.Scorer.WholeWords, "true"))
	contains := func(answer, target string) bool {
		answer, target = evenedOut(answer, ignoreCase), evenedOut(target, ignoreCase)
		return wholeWords && containsWhole(answer, target) || !wholeWords && strings.Contains(answer, target)
	}
	p.prompt, p.extractor, p.needs.numeric = "{question}", wholeReply, true
	p.acceptIf("a text that contains", contains)
	p.tolerate = func(sample steelyard.Sample, answer string) (string, bool) {
		bare, removed := lenient.Undress(answer)
		if removed != "" && verdict(targetsOf(sample), bare, "", contains).Outcome == steelyard.Correct {
			return removed, true
		}
		return lenient.Match(answer, targetsOf(sample), 0)
	}
	return cmp.Or(err, wordsErr)
}

// evenedOut evens out a text's spacing, its encoding and perhaps its letter case.
func evenedOut(text string, ignoreCase bool) string {
	if ignoreCase {
		text = cases.Fold().String(text)
	}
	return strings.Join(strings.Fields(asItLooks(text)), " ")
}

// containsWhole looks for a phrase that is no part of a longer word or number.
func containsWhole(text, phrase string) bool {
	for from := 0; from < len(text); {
		i := strings.Index(text[from:], phrase)
		if i < 0 {
			return false
		}
		start := from + i
		if !splitsWord(text, start) && !splitsWord(text, start+len(phrase)) {
			return true
		}
		from = start + 1
	}
	return false
}

var (
	// These are the two sides of a place within 3.5, 1,250, .5 or -5.
	numberBefore, numberAfter = regexp.MustCompile(`(\d[.,]|(^|[ (])[-−.])$`), regexp.MustCompile(`^[.,]\d`)
	unspacedScripts           = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}
)

func splitsWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	inWord := func(r rune) bool {
		return unicode.In(r, unicode.Letter, unicode.Mark) && !unicode.In(r, unspacedScripts...)
	}
	const context = 5 // bytes, which hold a minus sign and more than what precedes it
	switch {
	case unicode.IsDigit(after):
		return unicode.IsDigit(before) || inWord(before) || numberBefore.MatchString(text[max(0, at-context):at])
	case unicode.IsDigit(before): // a unit may follow, as in 5km
		return numberAfter.MatchString(text[at:])
	}
	return inWord(before) && inWord(after)
}

func (d *definition) addF1(p *protocol) error {
	p.task.Metric = "f1"
	p.creditText(tokenF1)
	return nil
}

func (d *definition) addANLS(p *protocol) error {
	p.task.Metric = "anls"
	p.creditText(normalizedSimilarity)
	p.requireOfTargets(func(target string) error {
		const longest = 10_000 // the time grows with its square
		if utf8.RuneCountInString(target) > longest {
			return fmt.Errorf("the target is longer than the %d characters that the anls scorer takes; use f1", longest)
		}
		return nil
	})
	return nil
}

func (p *protocol) creditText(m measure) {
	p.creditBy(m)
	p.tolerate = func(sample steelyard.Sample, answer string) (string, bool) {
		if bare, removed := lenient.Undress(answer); bare != "" && m.accepts(sample, bare) {
			return cmp.Or(removed, "spacing or punctuation"), true
		}
		return lenient.Match(answer, targetsOf(sample), 0)
	}
}

// tokenF1 is the measure of SQuAD 2.0 (Rajpurkar et al., 2018).
func tokenF1(answer, target string) (float64, string) {
	given, wanted := squadWords(answer), squadWords(target)
	unmatched, shared := map[string]int{}, 0
	for _, word := range wanted {
		unmatched[word]++
	}
	for _, word := range given {
		if unmatched[word] > 0 {
			unmatched[word]--
			shared++
		}
	}
	return f1(shared, len(given), len(wanted)),
		fmt.Sprintf("%d of the %d words of %.200q are among the %d of %.200q", shared, len(given), answer, len(wanted), target)
}

var (
	asciiPunctuation = regexp.MustCompile(`[[:punct:]]`)
	wordCharacters   = regexp.MustCompile(`[\pL\pN]+`)
)

func squadWords(text string) []string {
	text = asciiPunctuation.ReplaceAllString(lowerAsPython(text), "")
	return splitAsPython(wordCharacters.ReplaceAllStringFunc(text, func(word string) string {
		if slices.Contains([]string{"a", "an", "the"}, word) {
			return " "
		}
		return word
	}))
}

// The published measures are written in Python, whose letter case and spaces differ a little from Go's.
func lowerAsPython(text string) string { return cases.Lower(language.Und).String(text) }

func splitAsPython(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' })
}

// normalizedSimilarity is one answer's part of ANLS (Biten et al., 2019).
func normalizedSimilarity(answer, target string) (float64, string) {
	plain := func(text string) string { return strings.Join(splitAsPython(lowerAsPython(text)), " ") }
	// The length is taken in upper case, where ß is two letters, as DocVQA's scorer takes it.
	length := func(text string) int { return utf8.RuneCountInString(cases.Upper(language.Und).String(text)) }
	a, b := plain(answer), plain(target)
	given, wanted, longer := []rune(a), []rune(b), max(length(a), length(b), 1)
	// The difference in length is a floor, which spares a runaway reply the count.
	edits := len(given) - len(wanted)
	if 2*edits < longer {
		edits = editDistance(given, wanted)
	}
	if 2*edits >= longer {
		return 0, fmt.Sprintf("%.200q differs from %.200q in half of its characters or more", answer, target)
	}
	return 1 - float64(edits)/float64(longer), fmt.Sprintf("%.200q differs from %.200q in %d of %d characters", answer, target, edits, longer)
}

// editDistance is Levenshtein's.
func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			replaced := diagonal
			if a[i] != b[j] {
				replaced++
			}
			diagonal, row[j+1] = row[j+1], min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
