package custom

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/steelyard-eval/steelyard"
)

// template is text with {fields}. A doubled brace stands for a single one, and
// braces round anything but a name are left alone.
type template string

// The fields that are not columns.
const (
	questionField = "question"
	choicesField  = "choices"
)

var fieldPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{|\}\}|\{[\pL_][\pL\pN_. -]*\}`)
})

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
	return fieldPattern().ReplaceAllStringFunc(string(t), func(match string) string {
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
