package custom

import (
	"regexp"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// template is text with {fields}. A doubled brace stands for a single one, and
// braces round anything but a name are left alone.
type template string

// The fields that are not columns.
const (
	questionField = "question"
	choicesField  = "choices"
)

var fieldPattern = regexp.MustCompile(`\{\{|\}\}|\{[\pL_][\pL\pN_. -]*\}`)

func (t template) fields() []string {
	var names []string
	t.expand(func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

func (t template) has(field string) bool { return slices.Contains(t.fields(), field) }

// expand makes one pass, so braces in the data stay as they are.
func (t template) expand(value func(field string) string) string {
	return fieldPattern.ReplaceAllStringFunc(string(t), func(match string) string {
		if match == "{{" || match == "}}" {
			return match[:1]
		}
		return value(strings.Trim(match, "{} "))
	})
}

func (t template) render(sample steelyard.Sample) string {
	return t.expand(func(field string) string {
		if field == questionField {
			return sample.Question
		}
		return sample.Metadata[field]
	})
}

// renderCode gives a field that is alone on its line one statement a line, if
// its cell lists them. As one expression, a list of assertions would pass anything.
func (t template) renderCode(sample steelyard.Sample) string {
	var code strings.Builder
	for line := range strings.Lines(string(t)) {
		text, bare := template(line).render(sample), strings.TrimRight(line, " \r\n")
		if bare != "" && fieldPattern.FindString(line) == bare {
			if items, quoted := dataset.SplitCell(text); quoted || len(items) == 0 {
				text = strings.Join(items, "\n") + line[len(bare):]
			}
		}
		code.WriteString(text)
	}
	return code.String()
}
