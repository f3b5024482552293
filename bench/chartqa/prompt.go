package chartqa

import (
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// prompter builds the messages for a sample.
type prompter struct {
	protocol protocol
	// around is the template's text before, between and after its questions.
	around []string
	system string
	// examples are shown as earlier turns, each with its chart and its answer.
	examples []steelyard.Sample
}

func (p *prompter) prompt(sample steelyard.Sample) []steelyard.Message {
	var messages []steelyard.Message
	if p.system != "" {
		messages = append(messages, steelyard.NewMessage(steelyard.RoleSystem, p.system))
	}
	for _, example := range p.examples {
		messages = append(messages, p.ask(example), steelyard.NewMessage(steelyard.RoleAssistant, p.protocol.reply(example.Target)))
	}
	return append(messages, p.ask(sample))
}

func (p *prompter) ask(sample steelyard.Sample) steelyard.Message {
	message := steelyard.NewMessage(steelyard.RoleUser, strings.Join(p.around, sample.Question), sample.Images...)
	if p.protocol.imageFirst {
		message.Parts = slices.Concat(message.Parts[1:], message.Parts[:1])
	}
	return message
}

const questionField = "{question}"

// As in Python's format strings, a doubled brace stands for a single one.
var templateField = pattern(`\{\{|\}\}|\{ *\w+ *\}`)

// splitTemplate cuts a checked template at each of its questions.
func splitTemplate(template string) []string {
	pieces, end := []string{""}, 0
	for _, field := range templateField().FindAllStringIndex(template, -1) {
		pieces[len(pieces)-1] += template[end:field[0]]
		if end = field[1]; template[field[0]:end] == questionField {
			pieces = append(pieces, "")
		} else {
			pieces[len(pieces)-1] += template[end-1 : end]
		}
	}
	pieces[len(pieces)-1] += template[end:]
	return pieces
}

func checkTemplate(template string) error {
	fields := templateField().FindAllString(template, -1)
	for _, field := range fields {
		if field != questionField && field != "{{" && field != "}}" {
			return steelyard.Invalidf("prompt_template has the unknown field %s; the only field is %s, and {{%s}} gives the braces themselves",
				field, questionField, strings.Trim(field, "{}"))
		}
	}
	if !slices.Contains(fields, questionField) {
		return steelyard.Invalidf("prompt_template lacks %s, so the model would never see the question", questionField)
	}
	return nil
}
