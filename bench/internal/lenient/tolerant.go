// Package lenient reads a reply as a person would, to tell a right answer that
// was lost to its format from a wrong one. It never decides a headline score.
package lenient

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// The tolerant rule removes what dresses an answer, and then compares within a
// relative tolerance. Each name here completes "points lost, mostly to ...".

type dressing struct {
	name    string
	match   *regexp.Regexp
	replace string
}

var dressings = []dressing{
	{"special tokens", regexp.MustCompile(specialTokens), ""},
	{"invisible characters", regexp.MustCompile(`\p{Cf}`), ""},
	{"HTML tags", regexp.MustCompile(`(?i)</?(?:answer|b|strong|i|em|u|code|p|br ?/?)>`), ""},
	{"bold markers", regexp.MustCompile(`\*+|^_+|_+$`), ""},
	{"code markers", regexp.MustCompile("`+"), ""},
	{"LaTeX markup", regexp.MustCompile(`\\(?:boxed|text|textbf|mathbf|mathrm)\{([^{}]*)\}|\\([%$])|\{(,)\}`), "$1$2$3"},
	{"LaTeX markup", regexp.MustCompile(`^\$+([^$]+)\$+$|^\\[(\[](.+)\\[)\]]$`), "$1$2"},
	{"full stops", regexp.MustCompile(`[.。!]+$`), ""},
	{"quotation marks", regexp.MustCompile(`^["“]([^"“”]*)["”]$|^['‘]([^'‘’]*)['’]$`), "$1$2"},
	{"brackets", regexp.MustCompile(`^\[(\[.*\]|[^\[\]]*)\]$|^\(([^()]*)\)$|^<([^<>]*)>$`), "$1$2$3"},
	{"currency signs", regexp.MustCompile(`^(-?)(?:US)?\p{Sc} ?`), "$1"},
}

// Undress returns the bare answer, and names the outermost thing it removed.
func Undress(text string) (bare, removed string) {
	const deepest = 8
	text = strings.Join(strings.Fields(text), " ")
	for range deepest {
		before := text
		for _, d := range dressings {
			if next := strings.TrimSpace(d.match.ReplaceAllString(text, d.replace)); next != text {
				text, removed = next, cmp.Or(removed, d.name)
			}
		}
		if text == before {
			break
		}
	}
	return text, removed
}

// Match reports whether the answer means one of the targets, and names
// what hid that.
func Match(answer string, targets []string, tolerance float64) (obstacle string, ok bool) {
	bare, removed := Undress(answer)
	if bare == "" {
		return "", false
	}
	for _, target := range targets {
		if obstacle, ok := bareMatch(bare, target, tolerance); ok {
			return cmp.Or(removed, obstacle, "spacing or punctuation"), true
		}
	}
	return "", false
}

var (
	leadingYesNo = regexp.MustCompile(`(?i)^\W*(yes|no)\W*[,.;:] +(.+)$`)
	yesOrNo      = regexp.MustCompile(`(?i)\b(yes|no|or|but|maybe|perhaps|unless|cannot|can.t|sure|unsure|unable)\b`)
	listBreak    = regexp.MustCompile(`(?i) *(?:,? +and +|[,;]) *`)
)

func bareMatch(answer, target string, tolerance float64) (obstacle string, ok bool) {
	if items := ListItems(target); items != nil {
		return "lists written another way", slices.EqualFunc(listBreak.Split(answer, -1), items, sameText) ||
			slices.EqualFunc(strings.Split(answer, ","), items, sameText)
	}
	if want, isNumber := readQuantity(target, false); isNumber {
		got, isNumber := readQuantity(answer, true)
		return got.dressing, isNumber && got.near(want, tolerance)
	}
	if match := leadingYesNo.FindStringSubmatch(answer); match != nil && IsYesOrNo(target) {
		return "text around the answer", sameText(match[1], target) && !yesOrNo.MatchString(match[2])
	}
	// A percent sign after a word is as idle as one after a number.
	if word, cut := strings.CutSuffix(answer, "%"); cut && sameText(word, target) {
		return "percent signs", true
	}
	if answer != target && strings.EqualFold(answer, target) {
		return "letter case", true
	}
	return "", sameText(answer, target)
}

// IsYesOrNo reports whether a target is one of the two.
func IsYesOrNo(target string) bool {
	target = strings.TrimSpace(target)
	return strings.EqualFold(target, "yes") || strings.EqualFold(target, "no")
}

var typography = strings.NewReplacer("’", "'", "‘", "'", "–", "-", "—", "-", "−", "-")

func plainCharacters(text string) string {
	return strings.ToLower(typography.Replace(width.Fold.String(text)))
}

func sameText(a, b string) bool {
	a, _ = Undress(a)
	b, _ = Undress(b)
	return plainCharacters(a) == plainCharacters(b)
}

// ListItems splits a label such as "[Gambia, Niger]"; nil if it is no list.
func ListItems(label string) []string {
	label = strings.TrimSpace(label)
	if !strings.HasPrefix(label, "[") || !strings.HasSuffix(label, "]") || !strings.Contains(label, ",") {
		return nil
	}
	return strings.Split(label[1:len(label)-1], ",")
}

// quantity is a number as people write it.
type quantity struct {
	value float64
	// scale is what a percent sign or a word such as "million" multiplies by. A
	// label may or may not have it applied.
	scale    float64
	dressing string
}

func (q quantity) near(target quantity, tolerance float64) bool {
	near := func(got, want float64) bool { return got == want || math.Abs(got-want)/math.Abs(want) <= tolerance }
	if q.scale != 1 && target.scale != 1 {
		return near(q.value*q.scale, target.value*target.scale)
	}
	return near(q.value, target.value) || near(q.value*q.scale, target.value*target.scale)
}

var (
	writtenNumber = regexp.MustCompile(`^(about |around |roughly |approximately |approx\. |[~≈] ?)?\p{Sc}?` +
		`([+-]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|[+-]?\.\d+) ?(%|\p{Sc})? ?((?:[\pL°][\pL°²³./]* ?){0,4})$`)
	// Words after a number that make it a bound, a range or one of several.
	notAUnit = regexp.MustCompile(`\b(or|and|to|no|not|but|if|plus|minus|more|less|fewer|least|most|over|under|above|below|` +
		`maybe|perhaps|possibly|is|was|hundred|` + numberWords + `)\b`)
)

const numberWords = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"

// Number reads a number as people write it and, if inWords is set, with a unit or spelt out.
func Number(text string, inWords bool) (float64, bool) {
	q, ok := readQuantity(text, inWords)
	return q.value, ok
}

func parseFloat(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !strings.Contains(text, "x")
}

// readQuantity reads one number with its currency, commas and percent sign and,
// if inWords is set, with a unit or spelt out.
func readQuantity(text string, inWords bool) (quantity, bool) {
	text = plainCharacters(strings.TrimSpace(text))
	if value, ok := parseFloat(text); ok {
		return quantity{value: value, scale: 1, dressing: "numbers written another way"}, !math.IsNaN(value) && !math.IsInf(value, 0)
	}
	if value := slices.Index(strings.Split(numberWords, "|"), text); inWords && value >= 0 {
		return quantity{value: float64(value), scale: 1, dressing: "numbers in words"}, true
	}
	match := writtenNumber.FindStringSubmatch(text)
	if match == nil {
		return quantity{}, false
	}
	about, digits, sign, unit := match[1], match[2], match[3], match[4]
	if !inWords && about+unit != "" || notAUnit.MatchString(unit) {
		return quantity{}, false
	}
	value, _ := parseFloat(strings.ReplaceAll(digits, ",", ""))
	q := quantity{value: value, scale: 1}
	switch {
	case unit != "":
		q.scale, q.dressing = unitScale(unit), "units"
	case sign == "%":
		q.scale, q.dressing = 0.01, "percent signs"
	case about != "":
		q.dressing = "text around the answer"
	case strings.Contains(digits, ","):
		q.dressing = "thousands separators"
	default:
		q.dressing = "currency signs"
	}
	return q, !math.IsInf(value, 0)
}

func unitScale(unit string) float64 {
	switch first, _, _ := strings.Cut(unit, " "); first {
	case "percent":
		return 0.01
	case "thousand":
		return 1e3
	case "million":
		return 1e6
	case "billion":
		return 1e9
	default:
		return 1
	}
}
