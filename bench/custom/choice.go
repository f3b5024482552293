package custom

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// The ways in which the data may name the right choice.
const (
	letterOrText = "auto"
	byLetter     = "letter"
	byText       = "text"
	fromZero     = "index0"
	fromOne      = "index1"
)

func (d *definition) addMultipleChoice(p *protocol) (err error) {
	p.prompt = "{question}\n\n{choices}\n\nEnd your reply with a line of the form \"ANSWER: X\", where X is the letter of your choice."
	p.needs.choices, err = d.oneOf("scorer.targets", cmp.Or(d.Scorer.Targets, letterOrText), letterOrText, byLetter, byText, fromZero, fromOne)
	// B, (B), b. or B) and its text; but not the A of "A cat", nor the U of "U.S.".
	lettered := regexp.MustCompile(`^[*"'(\[$]*([A-Za-z])(?:[*"')\].:$]*$|[*"']*[)\].:][*"']*\s)`)
	p.judge = func(_ context.Context, req steelyard.ScoreRequest, answer string) (steelyard.Score, error) {
		options := storedChoices(req.Sample.Metadata)
		chosen := -1
		if match := lettered.FindStringSubmatch(answer); match != nil {
			chosen = letterIndex(match[1], options)
		}
		if chosen < 0 {
			chosen = textIndex(answer, options)
		}
		if chosen < 0 {
			return steelyard.Score{Outcome: steelyard.Unparsed, Cause: "no_choice", Explanation: fmt.Sprintf("%.200q is not one of the choices", answer)}, nil
		}
		return verdict(req.Sample, letters[chosen:chosen+1], "the right choice,", strings.EqualFold), nil
	}
	return err
}

func choiceKey(i int) string { return "choice " + letters[i:i+1] }

func storeChoices(metadata map[string]string, options []string) error {
	if len(options) < 2 || len(options) > len(letters) {
		return fmt.Errorf("a question needs 2 to %d choices, and this one has %d; in one cell, write them as a|b|c", len(letters), len(options))
	}
	var lines []string
	for i, option := range options {
		if isBlank(option) {
			return fmt.Errorf("choice %c is empty", letters[i])
		}
		metadata[choiceKey(i)] = strings.TrimSpace(option)
		lines = append(lines, fmt.Sprintf("%c) %s", letters[i], strings.TrimSpace(option)))
	}
	metadata[choicesField] = strings.Join(lines, "\n")
	return nil
}

func storedChoices(metadata map[string]string) []string {
	var options []string
	for i := 0; i < len(letters) && metadata[choiceKey(i)] != ""; i++ {
		options = append(options, metadata[choiceKey(i)])
	}
	return options
}

func letterIndex(text string, options []string) int {
	if len(text) != 1 {
		return -1
	}
	return strings.Index(letters[:len(options)], strings.ToUpper(text))
}

func textIndex(text string, options []string) int {
	text = asItLooks(text)
	if exact := slices.IndexFunc(options, func(option string) bool { return asItLooks(option) == text }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(asItLooks(option), text) })
}

// targetLetter never guesses at a number, which could count from 0 or from 1.
func targetLetter(target string, options []string, form string) (string, error) {
	asLetter, asText := letterIndex(target, options), textIndex(target, options)
	number, err := strconv.Atoi(target)
	if err != nil {
		number = -1
	}
	chosen := map[string]int{letterOrText: max(asLetter, asText), byLetter: asLetter, byText: asText, fromZero: number, fromOne: number - 1}[form]
	const fix = "set scorer.targets to letter, text, index0 or index1 to say how targets are written"
	switch {
	case form == letterOrText && min(asLetter, asText) >= 0 && asLetter != asText:
		return "", fmt.Errorf("the target %q is one choice's letter and another's text; %s", target, fix)
	case chosen < 0 || chosen >= len(options):
		return "", fmt.Errorf("the target %.80q names none of the %d choices; correct it, or %s", target, len(options), fix)
	}
	return letters[chosen : chosen+1], nil
}
