package chartqa

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/width"
)

// The tolerant rule removes what dresses an answer, and then compares as the
// published rule does. Each name here completes "points lost, mostly to ...".

type dressing struct {
	name    string
	match   *regexp.Regexp
	replace string
}

var dressings = sync.OnceValue(func() []dressing {
	return []dressing{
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
})

// undress returns the bare answer, and names the outermost thing it removed.
func undress(text string) (bare, removed string) {
	const deepest = 8
	text = strings.Join(strings.FieldsFunc(text, pyIsSpace), " ")
	for range deepest {
		before := text
		for _, d := range dressings() {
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

// tolerantMatch reports whether the answer means one of the targets, and names
// what hid that.
func tolerantMatch(answer string, targets []string) (obstacle string, ok bool) {
	bare, removed := undress(answer)
	if bare == "" {
		return "", false
	}
	for _, target := range targets {
		if obstacle, ok := bareMatch(bare, target); ok {
			return cmp.Or(removed, obstacle, "spacing or punctuation"), true
		}
	}
	return "", false
}

var (
	leadingYesNo = pattern(`(?i)^\W*(yes|no)\W*[,.;:] +(.+)$`)
	yesOrNo      = pattern(`(?i)\b(yes|no|or|but|maybe|perhaps|unless|cannot|can.t|sure|unsure|unable)\b`)
	listBreak    = pattern(`(?i) *(?:,? +and +|[,;]) *`)
)

func bareMatch(answer, target string) (obstacle string, ok bool) {
	if items := listItems(target); items != nil {
		return "lists written another way", slices.EqualFunc(listBreak().Split(answer, -1), items, sameText) ||
			slices.EqualFunc(strings.Split(answer, ","), items, sameText)
	}
	if want, isNumber := readQuantity(target, false); isNumber {
		got, isNumber := readQuantity(answer, true)
		return got.dressing, isNumber && got.near(want)
	}
	if match := leadingYesNo().FindStringSubmatch(answer); match != nil && answerKind(target) == "yes/no" {
		return "text around the answer", sameText(match[1], target) && !yesOrNo().MatchString(match[2])
	}
	// A percent sign after a word is as idle as one after a number.
	if word, cut := strings.CutSuffix(answer, "%"); cut && sameText(word, target) {
		return "percent signs", true
	}
	return "", sameText(answer, target)
}

var typography = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("’", "'", "‘", "'", "–", "-", "—", "-", "−", "-")
})

func plainCharacters(text string) string {
	return pyLower(typography().Replace(width.Fold.String(text)))
}

func sameText(a, b string) bool {
	a, _ = undress(a)
	b, _ = undress(b)
	return plainCharacters(a) == plainCharacters(b)
}

// listItems splits a label such as "[Gambia, Niger]"; nil if it is no list.
func listItems(label string) []string {
	label = pyStrip(label)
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

func (q quantity) near(target quantity) bool {
	near := func(got, want float64) bool { return got == want || relativeError(got, want) <= tolerance }
	if q.scale != 1 && target.scale != 1 {
		return near(q.value*q.scale, target.value*target.scale)
	}
	return near(q.value, target.value) || near(q.value*q.scale, target.value*target.scale)
}

var (
	writtenNumber = pattern(`^(about |around |roughly |approximately |approx\. |[~≈] ?)?\p{Sc}?` +
		`([+-]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|[+-]?\.\d+) ?(%|\p{Sc})? ?((?:[\pL°][\pL°²³./]* ?){0,4})$`)
	// Words after a number that make it a bound, a range or one of several.
	notAUnit = pattern(`\b(or|and|to|no|not|but|if|plus|minus|more|less|fewer|least|most|over|under|above|below|` +
		`maybe|perhaps|possibly|is|was|hundred|` + numberWords + `)\b`)
)

const numberWords = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"

// readQuantity reads one number with its currency, commas and percent sign and,
// if inWords is set, with a unit or spelt out.
func readQuantity(text string, inWords bool) (quantity, bool) {
	text = plainCharacters(pyStrip(text))
	if value, ok := pyFloat(text); ok {
		return quantity{value: value, scale: 1, dressing: "numbers written another way"}, !math.IsNaN(value) && !math.IsInf(value, 0)
	}
	if value := slices.Index(strings.Split(numberWords, "|"), text); inWords && value >= 0 {
		return quantity{value: float64(value), scale: 1, dressing: "numbers in words"}, true
	}
	match := writtenNumber().FindStringSubmatch(text)
	if match == nil {
		return quantity{}, false
	}
	about, digits, sign, unit := match[1], match[2], match[3], match[4]
	if !inWords && about+unit != "" || notAUnit().MatchString(unit) {
		return quantity{}, false
	}
	value, _ := pyFloat(without(digits, ","))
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
