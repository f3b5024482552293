package ds1000

import (
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// judge turns the way in which the tests ended into a verdict and its reason.
func judge(code string, execution steelyard.Execution) steelyard.Score {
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
