package chartqa

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/steelyard-eval/steelyard"
)

// protocol is one harness's way to ask a question and to score the reply.
type protocol struct {
	name string
	// template is the published prompt, letter for letter, typing errors included.
	template   string
	imageFirst bool
	maxTokens  int
	// marker introduces the answer. Without one, the reply is the answer.
	marker  string
	extract func(reply string) string
	passes  func(answer, target string) bool
	// listsAreChoices makes each item of a list label an accepted answer.
	listsAreChoices bool
	// caveat is what a reader of a ChartQA score under this protocol should know.
	caveat string
}

const (
	evalscopeTemplate = "\n{question}\n\nThe last line of your response should be of the form \"ANSWER: [ANSWER]\" " +
		"(without quotes) where [ANSWER] is the a single word answer or number to the problem.\n"

	lmEvalTemplate = `{question}
Analyze the image and question carefully, using step-by-step reasoning.
First, describe any image provided in detail. Then, present your reasoning. And finally your final answer in this format:
Final Answer: <answer>
where <answer> follows the following instructions:
- <answer> should should be a single phrase or number.
- <answer> should not paraphrase or reformat the text in the image.
- If <answer> is a ratio, it should be a decimal value like 0.25 instead of 1:4.
- If the question is a Yes/No question, <answer> should be Yes/No.
- If <answer> is a number, it should not contain any units.
- If <answer> is a percentage, it should include a % sign.
- If <answer> is an entity, it should include the full label from the graph.
IMPORTANT: Remember, to end your answer with Final Answer: <answer>.
`
)

// protocols lists the default first.
func protocols() []protocol {
	return []protocol{
		{
			name: "evalscope-1.14", template: evalscopeTemplate,
			marker: "ANSWER", extract: lastAnswerLineInAnyStyle, passes: relaxedWithZero,
		},
		{
			name: "evalscope", template: evalscopeTemplate,
			marker: "ANSWER", extract: lastAnswerLine, passes: relaxed,
			caveat: "protocol=evalscope is the rule of evalscope's earlier releases, which fails bold and lower-case ANSWER lines; " +
				"its newer rule is protocol=evalscope-1.14, the default",
		},
		{
			name: "lmms-eval", template: "{question}\nAnswer the question with a single word.", imageFirst: true, maxTokens: 16,
			extract: func(reply string) string { return reply }, passes: relaxed,
		},
		{
			name: "vlmevalkit", template: "{question}\nAnswer the question using a single word or phrase.", imageFirst: true,
			extract: pyStrip, passes: relaxed, listsAreChoices: true,
		},
		{
			name: "lm-eval", template: lmEvalTemplate, imageFirst: true, maxTokens: 512,
			marker: "Final Answer", extract: finalAnswer, passes: lmEvalRelaxed,
			caveat: "lm-eval drops brackets and final punctuation from the answer but not from the label, so no reply passes a label that has them",
		},
	}
}

func (p protocol) prompt(sample steelyard.Sample) []steelyard.Message {
	message := steelyard.NewMessage(steelyard.RoleUser, strings.Replace(p.template, "{question}", sample.Question, 1), sample.Images...)
	if p.imageFirst {
		message.Parts = slices.Concat(message.Parts[1:], message.Parts[:1])
	}
	return []steelyard.Message{message}
}

// accepted returns the answers that the labels stand for.
func (p protocol) accepted(labels ...string) []string {
	var targets []string
	for _, label := range labels {
		if items := pyList(label); p.listsAreChoices && items != nil {
			targets = append(targets, items...)
		} else {
			targets = append(targets, label)
		}
	}
	return targets
}

// reply puts a label in the form that the prompt asks for.
func (p protocol) reply(label string) string {
	if p.marker == "" {
		return p.accepted(label)[0]
	}
	return p.marker + ": " + label
}

var (
	answerLine     = regexp.MustCompile(`ANSWER:` + pySpace + `*(.*)`)
	anyStyleMarker = regexp.MustCompile(`(?i)ANSWER` + pySpace + `*:` + pySpace + `*\**` + pySpace + `*`)
	boldMarker     = regexp.MustCompile(`([aA]nswer)\**:\**`)
)

func lastAnswerLine(reply string) string {
	matches := answerLine.FindAllStringSubmatch(reply, -1)
	if matches == nil {
		return ""
	}
	return pyStrip(matches[len(matches)-1][1])
}

func lastAnswerLineInAnyStyle(reply string) string {
	markers := anyStyleMarker.FindAllStringIndex(reply, -1)
	if markers == nil {
		return ""
	}
	line, _, _ := strings.Cut(reply[markers[len(markers)-1][1]:], "\n")
	return pyStrip(strings.Trim(pyStrip(line), "*"))
}

func finalAnswer(reply string) string {
	const marker = "answer:"
	reply = boldMarker.ReplaceAllString(reply, "$1:")
	lowered := pyLower(reply)
	at := strings.LastIndex(lowered, marker)
	if at < 0 {
		return ""
	}
	// lm-eval cuts the reply at a position that it found in the lowered copy.
	characters := []rune(reply)
	start := min(utf8.RuneCountInString(lowered[:at])+len(marker), len(characters))
	line, _, _ := strings.Cut(pyStrip(string(characters[start:])), "\n")
	return without(pyStrip(line), "*_[]()")
}

func without(text, characters string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(characters, r) {
			return -1
		}
		return r
	}, text)
}

// tolerance is the relative error that relaxed accuracy allows.
const tolerance = 0.05

func relativeError(answer, target float64) float64 {
	return math.Abs(answer-target) / math.Abs(target)
}

// fraction reads a number, which a percent sign divides by 100.
func fraction(text string) (float64, bool) {
	value, ok := pyFloat(strings.TrimRight(text, "%"))
	if strings.HasSuffix(text, "%") {
		value /= 100
	}
	return value, ok
}

// relaxed is the rule of the ChartQA paper as pix2struct wrote it down.
func relaxed(answer, target string) bool {
	got, answerIsNumber := fraction(answer)
	want, targetIsNumber := fraction(target)
	if answerIsNumber && targetIsNumber && want != 0 {
		return relativeError(got, want) <= tolerance
	}
	return pyLower(answer) == pyLower(target)
}

// relaxedWithZero compares a target of zero as a number too.
func relaxedWithZero(answer, target string) bool {
	if want, ok := fraction(target); ok && want == 0 {
		got, ok := fraction(answer)
		return ok && got == 0
	}
	return relaxed(answer, target)
}

// lmEvalRelaxed ignores commas, dollars and final punctuation, and reads a
// percentage either way.
func lmEvalRelaxed(answer, target string) bool {
	if answer == "" {
		return false
	}
	answer, target = lmEvalTidy(answer), lmEvalTidy(target)
	got, want := lmEvalReadings(answer), lmEvalReadings(target)
	near := func(got, want float64) bool { return math.Abs(got-want)/max(math.Abs(want), 1e-10) <= tolerance }
	letter, size := utf8.DecodeRuneInString(target)
	switch {
	case got != nil && want != nil:
		return slices.ContainsFunc(got, func(g float64) bool { return near(g, want[0]) }) ||
			slices.ContainsFunc(want, func(w float64) bool { return near(got[0], w) })
	case size == len(target) && unicode.IsLetter(letter) && answer != "":
		first, _ := utf8.DecodeRuneInString(answer)
		return pyLower(string(first)) == pyLower(target)
	default:
		return pyLower(strings.TrimRight(answer, pyPunctuation)) == pyLower(target)
	}
}

func lmEvalTidy(text string) string {
	if pyDigit.MatchString(text) {
		return without(strings.TrimRightFunc(text, func(r rune) bool {
			return r != '%' && (pyIsSpace(r) || strings.ContainsRune(pyPunctuation, r))
		}), ",$")
	}
	for _, quote := range []string{`"`, "'"} {
		if strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return strings.TrimSuffix(text[1:], quote)
		}
	}
	return text
}

// lmEvalReadings returns a number as written and, for a percentage, as a fraction.
func lmEvalReadings(text string) []float64 {
	text = pyStrip(text)
	switch value, ok := pyFloat(strings.TrimRight(text, "%")); {
	case !ok:
		return nil
	case strings.HasSuffix(text, "%"):
		return []float64{value, value / 100}
	default:
		return []float64{value}
	}
}
