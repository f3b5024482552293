package dataset

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v4"
)

const (
	quotedItem = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
	listItem   = quotedItem + `|null|None|nan|NaN|[-+]?\.?\d[\d.eE+-]*`
)

var (
	// NumPy, and so pandas, writes no commas between the items.
	listPattern = regexp.MustCompile(`(?s)^\[\s*(?:` + listItem + `)(?:(?:\s*,\s*|\s+)(?:` + listItem + `))*[\s,]*\]$`)
	itemPattern = regexp.MustCompile(`(?s)` + listItem)
	// \b and \f before a letter are LaTeX far more often than control characters.
	escapePattern = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\x[[:xdigit:]]{2}|\\U[[:xdigit:]]{8}|\\[\\'"/nrt]|\\[bf]\b`)
)

// SplitCell reads a list that a table had to keep as text: a|b, or in brackets
// as JSON, Python, NumPy or YAML write it. A missing item is "", and any other
// text is a list of one. quoted reports a list of quoted strings, which is the
// one form that ordinary text and code do not take by chance.
func SplitCell(cell string) (items []string, quoted bool) {
	cell = strings.TrimSpace(cell)
	if !strings.HasPrefix(cell, "[") {
		return strings.Split(cell, "|"), false
	}
	if listPattern.MatchString(cell) {
		items = itemPattern.FindAllString(cell, -1)
		for i, item := range items {
			switch item[0] {
			case '"', '\'':
				items[i], quoted = escapePattern.ReplaceAllStringFunc(item[1:len(item)-1], unescape), true
			case 'n', 'N':
				items[i] = ""
			}
		}
		return items, quoted
	}
	var list struct{ Items yaml.Node }
	if yaml.Unmarshal([]byte("items: "+cell), &list) != nil {
		return strings.Split(cell, "|"), false
	}
	for _, item := range list.Items.Content {
		if item.Kind != yaml.ScalarNode {
			return []string{cell}, false
		}
		items = append(items, item.Value)
	}
	return items, false
}

func unescape(escape string) string {
	switch escape[1] {
	case '\\', '\'', '"', '/':
		return escape[1:]
	case 'u':
		var units []uint16
		for digits := range strings.SplitSeq(escape[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	}
	r, _, _, err := strconv.UnquoteChar(escape, 0)
	if err != nil {
		return escape
	}
	return string(r)
}
