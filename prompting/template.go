package prompting

import (
	"regexp"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

const (
	questionField = "{question}"
	// promptField is Inspect's name for the question.
	promptField  = "{prompt}"
	choicesField = "{choices}"

	// A task's PromptTemplate shows a system message between these.
	shownSystem, shownUser = "System: ", "\nUser: "
)

// splitShown parts a task's PromptTemplate where the user's message begins.
func splitShown(shown string) (system, user string) {
	if before, user, found := strings.Cut(shown, shownUser); found && strings.HasPrefix(before, shownSystem) {
		return before + shownUser, user
	}
	return "", shown
}

func withTemplate(task steelyard.Task, text string) (steelyard.Task, error) {
	system, user := splitShown(task.PromptTemplate)
	if text == "" || text == user {
		return task, nil
	}
	t, err := parseTemplate(text, task.PromptTemplate)
	if err != nil {
		return task, err
	}
	prompt := promptOf(task)
	task.Prompt = func(sample steelyard.Sample) []steelyard.Message {
		messages := slices.Clone(prompt(sample))
		for i, message := range slices.Backward(messages) {
			if message.Role == steelyard.RoleUser {
				messages[i].Parts = replaceText(message.Parts, t.render(sample))
				break
			}
		}
		return messages
	}
	task.PromptTemplate = system + text
	task.Departures = append(task.Departures, "custom prompt")
	return withCheck(task, t.check), nil
}

// replaceText keeps the images on the side of the text where the protocol has them.
func replaceText(parts []steelyard.Part, text string) []steelyard.Part {
	isText := func(part steelyard.Part) bool { return part.Image == nil }
	images := slices.DeleteFunc(slices.Clone(parts), isText)
	return slices.Insert(images, max(0, slices.IndexFunc(parts, isText)), steelyard.Part{Text: text})
}

// template is text with {fields}. As in Python's format strings, a doubled brace
// stands for a single one.
type template struct {
	text   string
	tokens *regexp.Regexp
	// columns are its fields other than the question, which a sample's Metadata fills.
	columns []string
}

// parseTemplate allows the question, and the fields of the protocol's own template.
func parseTemplate(text, protocols string) (template, error) {
	const braces = `\{\{|\}\}`
	isBrace := func(token string) bool { return token == "{{" || token == "}}" }
	isQuestion := func(field string) bool { return field == questionField || field == promptField }

	known, pattern := []string{questionField}, braces+`|\{ *\w+ *\}`
	for _, field := range regexp.MustCompile(braces+`|\{[\pL_][\pL\pN_. -]*\}`).FindAllString(protocols, -1) {
		if !isBrace(field) && !isQuestion(field) && !slices.Contains(known, field) {
			known, pattern = append(known, field), pattern+"|"+regexp.QuoteMeta(field)
		}
	}
	t := template{text: text, tokens: regexp.MustCompile(pattern)}
	fields := slices.DeleteFunc(t.tokens.FindAllString(text, -1), isBrace)
	t.columns = slices.DeleteFunc(slices.Clone(fields), isQuestion)
	for _, field := range t.columns {
		if !slices.Contains(known, field) {
			return t, steelyard.Invalidf("prompt_template has the unknown field %s; it may have %s, and {%s} gives the braces themselves",
				field, strings.Join(known, ", "), field)
		}
	}
	switch _, user := splitShown(protocols); {
	case !slices.ContainsFunc(fields, isQuestion):
		return t, steelyard.Invalidf("prompt_template lacks %s, so the model would never see the question", questionField)
	case strings.Contains(user, choicesField) && !slices.Contains(fields, choicesField):
		return t, steelyard.Invalidf("prompt_template lacks %s, so the model would never see them", choicesField)
	}
	return t, nil
}

func (t template) check(sample steelyard.Sample) error {
	for _, field := range t.columns {
		if _, ok := sample.Metadata[fieldName(field)]; !ok {
			return steelyard.Invalidf("prompt_template has %s, but sample %s has no metadata of that name", field, sample.ID)
		}
	}
	return nil
}

// render makes one pass, so braces in the data stay as they are.
func (t template) render(sample steelyard.Sample) string {
	return t.tokens.ReplaceAllStringFunc(t.text, func(token string) string {
		switch token {
		case "{{", "}}":
			return token[:1]
		case questionField, promptField:
			return sample.Question
		default:
			return sample.Metadata[fieldName(token)]
		}
	})
}

func fieldName(field string) string { return strings.Trim(field, "{} ") }
