package ds1000

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/steelyard-eval/steelyard"
)

const (
	otherExtraction = "other_extraction"
	// A diagnosis is not worth waiting out an endless loop for.
	otherExtractionTimeout = 30 * time.Second
)

// The steps of a program.
const (
	contextStep    = "context"
	testsStep      = "tests"
	constraintStep = "constraint"
)

type scorer struct {
	chosen, other protocol
	files         *dataFiles
}

// Score runs even an empty extraction, as both protocols do: a few tests pass with no code.
func (s scorer) Score(ctx context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
	code := s.chosen.extract(req.Response)
	execution, err := s.run(ctx, req, code, steelyard.Program{Timeout: s.chosen.timeout})
	if err != nil {
		return steelyard.Score{}, err
	}
	score := scoreExecution(code, execution)
	score.Alternates = map[string]bool{otherExtraction: score.Outcome == steelyard.Correct}

	otherCode := s.other.extract(req.Response)
	failed := score.Outcome == steelyard.Wrong || score.Outcome == steelyard.Unparsed
	if !failed || isBlank(otherCode) || strings.Trim(otherCode, "\n") == strings.Trim(code, "\n") {
		return score, nil
	}
	// The verdict stands even if the diagnosis cannot be made.
	execution, err = s.run(ctx, req, otherCode, steelyard.Program{Timeout: otherExtractionTimeout, FixedTimeout: true})
	if ctx.Err() != nil || errors.Is(err, steelyard.ErrFatal) {
		return steelyard.Score{}, errors.Join(err, ctx.Err())
	}
	if err == nil && execution.Status == steelyard.Finished {
		score.Alternates[otherExtraction] = true
		score.Explanation += "\n\nThe code that the " + s.other.name + " protocol extracts from this reply passes."
	}
	return score, nil
}

// run tests code, in a program of which only the time limit is given.
func (s scorer) run(ctx context.Context, req steelyard.ScoreRequest, code string, program steelyard.Program) (steelyard.Execution, error) {
	tests := req.Sample.Metadata[contextKey]
	if tests == "" {
		return steelyard.Execution{}, fmt.Errorf("problem %s has no %s to test an answer with", req.Sample.ID, contextKey)
	}
	program.Warmup = warmupFor(req.Sample.Groups[libraryGroup], tests, code)
	program.Steps = []steelyard.Step{
		{Name: contextStep, Source: tests},
		{Name: testsStep, Source: "solution = " + pythonString(code) + "\ntest_execution(solution)\n"},
	}
	if strings.Contains(tests, "test_string(") {
		program.Steps = append(program.Steps, steelyard.Step{Name: constraintStep, Source: "test_string(solution)\n"})
	}
	if err := s.files.attach(ctx, &program, tests, code); err != nil {
		return steelyard.Execution{}, err
	}
	execution, err := req.Sandbox.Run(ctx, program)
	if err == nil && execution.Status != steelyard.Finished && execution.Step == contextStep {
		err = fmt.Errorf("the problem's own set-up failed before the answer ran: %s", execution.Reason)
	}
	return execution, err
}

// scoreExecution turns the way in which the tests ended into a verdict and its reason.
func scoreExecution(code string, execution steelyard.Execution) steelyard.Score {
	score := steelyard.Score{Outcome: steelyard.Wrong, Answer: code}
	switch {
	case execution.Status == steelyard.Finished:
		score.Outcome, score.Explanation = steelyard.Correct, "The answer passed the tests."
		return score
	case execution.Status == steelyard.TimeLimit:
		score.Outcome, score.Cause = steelyard.Timeout, "timeout"
		score.Explanation = "The answer did not finish: " + execution.Reason
	case isBlank(code):
		score.Outcome, score.Cause = steelyard.Unparsed, "no_code"
		score.Explanation = "No code could be extracted from the reply."
		return score
	case execution.Status == steelyard.Raised:
		score.Cause, score.Explanation = blame(execution)
		if score.Cause == "syntax" || score.Cause == "raised" {
			score.Labels = map[string]string{"exception": execution.Exception}
		}
	default:
		score.Cause = string(execution.Status)
		score.Explanation = "The answer ended before its tests did: " + execution.Reason
	}
	if traceback := strings.TrimRight(execution.Traceback, "\n"); traceback != "" {
		score.Explanation += "\n\n" + traceback
	}
	if !isBlank(execution.Output) {
		score.Explanation += "\n\nOutput:\n" + strings.TrimRight(execution.Output, "\n")
	}
	return score
}

// blame tells the answer's exceptions from the tests' by the stack. Every
// problem's test_execution hands the answer to exec, which names it <string>,
// and then compares the variable "result" with the expected one.
func blame(execution steelyard.Execution) (cause, explanation string) {
	if execution.Step == constraintStep {
		return "constraint", "The answer gave the right result, but broke the problem's constraint on how it is written."
	}
	calledByTest := execution.Frames[slices.Index(execution.Frames, "<"+contextStep+">")+1:]
	switch {
	case len(calledByTest) > 0 && calledByTest[0] == "<string>":
		return "raised", "The answer raised " + execution.Reason
	case len(calledByTest) == 0 && comesFromCompiler(execution.Exception):
		return "syntax", "The answer failed to parse: " + execution.Reason
	case len(calledByTest) == 0 && execution.Exception == "KeyError":
		return "wrong_result", "The answer ran, but gave a wrong result: it did not set the variable that the test reads."
	default:
		return "wrong_result", "The answer ran, but gave a wrong result."
	}
}

func comesFromCompiler(exception string) bool {
	switch exception {
	case "SyntaxError", "IndentationError", "TabError",
		"ValueError",         // a NUL byte
		"UnicodeEncodeError", // a byte that is not UTF-8
		"RecursionError":     // nesting too deep
		return true
	}
	return false
}

// pythonString writes text as an ASCII literal. A byte that is not UTF-8 becomes
// a lone surrogate, which Python refuses to compile.
func pythonString(text string) string {
	var literal strings.Builder
	literal.WriteByte('"')
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&literal, `\udc%02x`, text[0])
		case r == '\n':
			literal.WriteString(`\n`)
		case r == '"' || r == '\\':
			literal.WriteString(`\` + text[:1])
		case r < ' ' || r > '~':
			fmt.Fprintf(&literal, `\U%08x`, r)
		default:
			literal.WriteRune(r)
		}
		text = text[size:]
	}
	literal.WriteByte('"')
	return literal.String()
}

func isBlank(code string) bool { return strings.TrimSpace(code) == "" }
