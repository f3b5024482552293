package chartqa

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// The published rules are written in Python, whose string functions differ from
// Go's at the edges. This file has the ones that a verdict depends on.

// pySpace is Python's \s.
const pySpace = `[\t-\r\x1c-\x20\x85\pZ]`

func pyIsSpace(r rune) bool { return unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' }

func pyStrip(text string) string { return strings.TrimFunc(text, pyIsSpace) }

// pyLower knows, as strings.ToLower does not, the final sigma and the dotted I.
func pyLower(text string) string { return cases.Lower(language.Und).String(text) }

// pyDigit is str.isdigit, which takes in raised, lowered and circled digits.
var pyDigit = regexp.MustCompile(`[\p{Nd}²³¹፩-፱᧚⁰⁴-⁹₀-₉①-⑨⑴-⑼⒈-⒐⓪⓵-⓽⓿❶-❾➀-➈➊-➒` +
	`\x{10A40}-\x{10A43}\x{10E60}-\x{10E68}\x{11052}-\x{1105A}\x{1F100}-\x{1F10A}]`)

// pyPunctuation is string.punctuation.
const pyPunctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

var pyDecimal = regexp.MustCompile(`^[+-]?(\d(_?\d)*(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)([eE][+-]?\d(_?\d)*)?$`)

// pyFloat is float(text). It takes the digits of any script, underscores
// between digits and white space around the number, but no hexadecimal.
func pyFloat(text string) (float64, bool) {
	text = strings.Map(asciiDigit, strings.TrimSpace(text))
	if pyDecimal.MatchString(text) {
		value, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		return value, err == nil || errors.Is(err, strconv.ErrRange)
	}
	switch pyLower(text) {
	case "inf", "+inf", "infinity", "+infinity":
		return math.Inf(1), true
	case "-inf", "-infinity":
		return math.Inf(-1), true
	case "nan", "+nan", "-nan":
		return math.NaN(), true
	}
	return 0, false
}

// asciiDigit relies on Unicode's promise that digits come in runs from 0 to 9.
func asciiDigit(r rune) rune {
	if r <= unicode.MaxASCII || !unicode.IsDigit(r) {
		return r
	}
	first := r
	for unicode.IsDigit(first - 1) {
		first--
	}
	return '0' + (r-first)%10
}

var pyListItem = regexp.MustCompile(`^\s*(?:([+-]?(?:\d+\.\d*|\.\d+|0+|[1-9]\d*))|'([^'\\\n]*)'|"([^"\\\n]*)")\s*(?:,\s*|$)`)

// pyList reads a list literal of plain numbers and strings, and returns the
// items as str() prints them, or nil if the text is anything else.
func pyList(text string) []string {
	rest, opens := strings.CutPrefix(strings.TrimSpace(text), "[")
	rest, closes := strings.CutSuffix(rest, "]")
	if !opens || !closes {
		return nil
	}
	var items []string
	for rest != "" {
		match := pyListItem.FindStringSubmatch(rest)
		if match == nil {
			return nil
		}
		items = append(items, pyLiteral(match[1])+match[2]+match[3])
		rest = rest[len(match[0]):]
	}
	return items
}

// pyLiteral respells zero, the one number that the rules compare as text.
func pyLiteral(number string) string {
	switch value, ok := pyFloat(number); {
	case !ok || value != 0:
		return number
	case strings.Contains(number, "."):
		return strconv.FormatFloat(value, 'f', 1, 64)
	default:
		return "0"
	}
}
