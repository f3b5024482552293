package chartqa

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

const (
	tolerantRule  = "tolerant"
	exactYearRule = "exact_year"
)

func alternates() []steelyard.Alternate {
	return []steelyard.Alternate{
		{Name: tolerantRule, Description: "markup, units, commas, full stops and reasoning removed"},
		{Name: exactYearRule, Description: "a year must be exact, not within 5%"},
	}
}

// scorer gives the protocol's verdict, and beside it the diagnosis.
type scorer struct {
	protocol    protocol
	removeUntil string
}

func (s scorer) Score(_ context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
	reply := req.Response
	if _, after, found := strings.Cut(reply, s.removeUntil); found {
		reply = after
	}
	answer := s.protocol.extract(reply)
	targets := s.protocol.accepted(append([]string{req.Sample.Target}, req.Sample.AlsoAccepted...)...)
	passed := slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return !s.protocol.passes(answer, target) })

	score := steelyard.Score{
		Answer: answer,
		Labels: map[string]string{"answer_kind": answerKind(req.Sample.Target)},
		Alternates: map[string]bool{
			tolerantRule:  len(passed) > 0,
			exactYearRule: slices.ContainsFunc(passed, func(target string) bool { return !missesYear(answer, target) }),
		},
	}
	if len(passed) > 0 {
		score.Outcome, score.Explanation = steelyard.Correct, explainPass(answer, passed[0])
		return score, nil
	}

	score.Outcome = steelyard.Wrong
	if pyStrip(answer) == "" {
		score.Outcome = steelyard.Unparsed
	}
	meant := intendedAnswer(reply)
	if obstacle, ok := s.formatObstacle(reply, answer, meant, targets); ok {
		score.Alternates[tolerantRule] = true
		score.Cause, score.Labels["format"] = "format", obstacle
		score.Explanation = fmt.Sprintf("the reply means %s, but fails because of %s", quote(req.Sample.Target), obstacle)
		return score, nil
	}
	score.Cause, score.Explanation = explainFailure(meant, targets[0])
	if score.Outcome == steelyard.Unparsed && score.Cause != "no_answer" {
		score.Explanation = "the reply has no answer in the protocol's format, and read leniently it is wrong too: " + score.Explanation
	}
	return score, nil
}

// formatObstacle reports whether the tolerant rule passes a reply that the
// protocol failed and, if so, what stood in the way.
func (s scorer) formatObstacle(reply, answer, meant string, targets []string) (string, bool) {
	if _, ok := tolerantMatch(meant, targets); !ok {
		return "", false
	}
	if obstacle, ok := tolerantMatch(answer, targets); ok {
		return obstacle, true
	}
	switch marker := s.protocol.marker; {
	case withoutEchoes(ending(reply)) != ending(reply):
		return "an echoed format line", true
	case specialToken().MatchString(answer):
		return "special tokens", true
	case marker == "" || pyStrip(answer) != "":
		return "text around the answer", true
	case looseMarker().MatchString(afterReasoning(reply)):
		return "an altered " + marker + " marker", true
	default:
		return "a missing " + marker + " line", true
	}
}

// A label is taken for a year if it could be one on a chart: 1950 to 2049.
var year = pattern(`^(19[5-9]|20[0-4])\d$`)

func answerKind(target string) string {
	target = pyStrip(target)
	_, isNumber := readQuantity(target, false)
	switch {
	case year().MatchString(target):
		return "year"
	case isNumber:
		return "number"
	case strings.EqualFold(target, "yes") || strings.EqualFold(target, "no"):
		return "yes/no"
	case listItems(target) != nil:
		return "list"
	default:
		return "text"
	}
}

// missesYear reports whether an answer that passed names another year.
func missesYear(answer, target string) bool {
	if answerKind(target) != "year" {
		return false
	}
	got, _ := fraction(lmEvalTidy(answer))
	want, _ := fraction(target)
	return got != want
}

func explainPass(answer, target string) string {
	switch {
	case missesYear(answer, target):
		return fmt.Sprintf("%s is another year than %s, but within 5%% of it", quote(answer), quote(target))
	case answerKind(target) == "number" && answer != target:
		return fmt.Sprintf("%s is within 5%% of %s", quote(answer), quote(target))
	default:
		return fmt.Sprintf("%s matches %s", quote(answer), quote(target))
	}
}

func explainFailure(meant, target string) (cause, explanation string) {
	// A label in words may itself hold "not" or "or", and so may a wrong one.
	kind := answerKind(target)
	if meant == "" || doubt().MatchString(meant) && (kind != "text" && kind != "list" || len(strings.Fields(meant)) >= shortestReasoning) {
		return "no_answer", "the reply gives no single answer; the target is " + quote(target)
	}
	plain, _ := undress(meant)
	got, answerIsNumber := readQuantity(plain, true)
	want, targetIsNumber := readQuantity(target, false)
	if !answerIsNumber || !targetIsNumber || want.value == 0 {
		return "wrong_value", fmt.Sprintf("%s is not %s", quote(meant), quote(target))
	}
	if relativeError(got.value*100, want.value) <= tolerance || relativeError(got.value/100, want.value) <= tolerance {
		return "wrong_scale", fmt.Sprintf("%s is %s but for a factor of 100", quote(meant), quote(target))
	}
	off := relativeError(got.value, want.value)
	cause = "wrong_value"
	if off <= 2*tolerance {
		cause = "near_miss"
	}
	if off < tolerance+1e-9 {
		return cause, fmt.Sprintf("%s is 5%% away from %s, and floating-point rounding puts it just outside", quote(meant), quote(target))
	}
	// Rounding up keeps a narrow miss from reading as the 5% that passes.
	return cause, fmt.Sprintf("%s is %.1f%% away from %s, and 5%% is allowed", quote(meant), math.Ceil(off*1000-1e-9)/10, quote(target))
}

func quote(text string) string {
	const longest = 80
	if characters := []rune(text); len(characters) > longest {
		text = string(characters[:longest-1]) + "…"
	}
	return fmt.Sprintf("%q", text)
}
