// Package term makes untrusted text safe to print on a terminal.
package term

import (
	"strconv"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"
)

// Block spells out control and direction characters, but keeps newlines and tabs.
func Block(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && steersTerminal(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func steersTerminal(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Line is [Block] on one line of at most limit characters; 0 means any length.
func Line(text string, limit int) string {
	line := []rune(Block(strings.Join(strings.Fields(text), " ")))
	if limit > 0 && len(line) > limit {
		return string(line[:limit-1]) + "…"
	}
	return string(line)
}

// ShellWord quotes a word, if need be, for a command that a user will paste.
func ShellWord(word string) string { return shellescape.Quote(word) }
