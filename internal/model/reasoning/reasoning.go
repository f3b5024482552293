// Package reasoning parts a model's thinking from its answer, where the server
// has left both in one text.
package reasoning

import (
	"regexp"
	"strings"
	"unicode"
)

// tokens finds the tags that open (1) and close (2) reasoning, and the marks that
// begin or end a block of code (3).
var tokens = regexp.MustCompile(`(?m)` +
	`(<think(?:\s+\w+="[^"<>]*")*\s*>|<thinking>|<seed:think>|◁think▷|\[THINK\]|<\|channel\|>analysis<\|message\|>)|` +
	`(</think>|</thinking>|</seed:think>|◁/think▷|\[/THINK\]|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>)|` +
	"(^[ \t]*```[\\w+-]*[ \t\r]*$|^[ \t]*<code>|</code>)")

// Split returns a reply's reasoning and its answer. Reasoning is
//
//   - what stands between an opening tag and a closing one;
//   - all that precedes a closing tag with no opening one, since a chat template
//     may have opened the block in the prompt;
//   - all that follows an opening tag that starts a line and is never closed, as
//     in a reply that was cut short.
//
// A tag in quotes, or inside a line of a code block, is only mentioned. A reply
// with no reasoning comes back unchanged.
func Split(text string) (thinking, answer string) {
	tags := findTags(text)
	if len(tags) == 0 {
		return "", text
	}
	var thoughts, said []string
	from, open := 0, false
	for _, tag := range tags {
		switch before := text[from:tag.start]; {
		case tag.opens:
			said = append(said, before)
		case open:
			thoughts = append(thoughts, before)
		default:
			thoughts, said = append(thoughts, strings.Join(said, "")+before), nil
		}
		from, open = tag.end, tag.opens
	}
	if open {
		thoughts = append(thoughts, text[from:])
	} else {
		said = append(said, text[from:])
	}
	return Join(thoughts...), trim(strings.Join(said, ""))
}

// Join makes one text of several pieces of reasoning.
func Join(pieces ...string) string {
	var kept []string
	for _, piece := range pieces {
		if piece = strings.TrimSpace(piece); piece != "" {
			kept = append(kept, piece)
		}
	}
	return strings.Join(kept, "\n\n")
}

type tag struct {
	start, end int
	opens      bool
}

// findTags returns the tags that count. No opening one follows another.
func findTags(text string) []tag {
	// The expression is slow on a long text, and most replies have no tag.
	if !strings.Contains(text, "think") && !strings.Contains(text, "THINK]") && !strings.Contains(text, "<|channel|>") {
		return nil
	}
	var tags []tag
	open, inCode := false, false
	for _, at := range tokens.FindAllStringSubmatchIndex(text, -1) {
		found := tag{start: at[0], end: at[1], opens: at[2] >= 0}
		switch mark := text[found.start:found.end]; {
		case at[6] >= 0:
			inCode = !open && mark != "</code>" && (!inCode || strings.HasSuffix(mark, "<code>"))
		case quoted(text, found), inCode && !startsLine(text, found):
		case found.opens && open:
			if last := &tags[len(tags)-1]; !startsLine(text, *last) && startsLine(text, found) {
				*last = found
			}
		default:
			tags, open, inCode = append(tags, found), found.opens, false
		}
	}
	if open && !startsLine(text, tags[len(tags)-1]) {
		return tags[:len(tags)-1]
	}
	return tags
}

func quoted(text string, t tag) bool {
	return t.start > 0 && t.end < len(text) && text[t.start-1] == text[t.end] && strings.IndexByte("\"'`", text[t.end]) >= 0
}

func startsLine(text string, t tag) bool {
	before := strings.TrimRight(text[:t.start], " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// trim drops the space around an answer, but not the indentation of a first line
// that has a line to itself: in code, that has a meaning.
func trim(answer string) string {
	answer = strings.TrimRightFunc(answer, unicode.IsSpace)
	start := len(answer) - len(strings.TrimLeftFunc(answer, unicode.IsSpace))
	if newline := strings.LastIndexByte(answer[:start], '\n'); newline >= 0 {
		start = newline + 1
	}
	return answer[start:]
}
