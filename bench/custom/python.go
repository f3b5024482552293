package custom

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/pycode"
)

// The steps of a program.
const (
	setupStep  = "setup"
	answerStep = "answer"
	testsStep  = "tests"
)

// The answer runs as if it were imported, so a demonstration under
// if __name__ == "__main__" stays idle. The tests run as the main program.
const (
	enterModule = `__import__("sys").modules["solution"] = __import__("sys").modules["__main__"]; __name__ = "solution"`
	leaveModule = `__name__ = "__main__"`
)

// callTestFunctions runs the tests that are written for pytest or unittest, which
// would otherwise be only defined, and so pass every answer.
const callTestFunctions = `
def _run_tests(defined: dict) -> None:
    import sys
    unittest = sys.modules.get("unittest")
    for name, item in defined.items():
        code = getattr(item, "__code__", None)
        if code and name.startswith("test") and code.co_filename == "<tests>" and not code.co_argcount:
            item()
        elif unittest and isinstance(item, type) and issubclass(item, unittest.TestCase) and item.__module__ != "solution":
            unittest.defaultTestLoader.loadTestsFromTestCase(item).debug()

_run_tests(dict(globals()))
`

func (d *definition) addPython(p *protocol) error {
	spec := d.Scorer
	timeout, err := time.ParseDuration(cmp.Or(spec.Timeout, "30s"))
	if err != nil {
		timeout, err = time.ParseDuration(spec.Timeout + "s")
	}
	if err != nil || timeout <= 0 {
		return d.errorf("scorer.timeout", "%q is not a time above zero, such as 30s", spec.Timeout)
	}
	setup, tests := template(spec.Setup), template(cmp.Or(spec.Tests, "{tests}"))
	d.addFields(p, "scorer.setup", setup, false)
	d.addFields(p, "scorer.tests", tests, true)
	d.addFields(p, "scorer.function", template(spec.Function), false)
	p.needs.keepSpace, p.needs.optionalTarget = true, true
	p.prompt, p.extractor = "{question}\n\nGive the complete Python code in one fenced block.", codeBlock

	if p.task.Environment, err = d.environment(); err != nil {
		return err
	}
	warmup := ""
	if len(spec.Preload) > 0 {
		warmup = "preload"
		p.task.Environment.Warmups = map[string]steelyard.Warmup{warmup: {Imports: spec.Preload}}
	}
	p.setup, p.tests = setup.renderCode, tests.renderCode
	// unittest.main would end the program, and the test runner does its work.
	unittestMain := regexp.MustCompile(`(?m)(^[ \t]*|: *)unittest\.main\(.*\)[ \t\r]*$`)
	onlyStrings := regexp.MustCompile(`(?s)^\s*[\[({]\s*["']+assert\b.*["'],?\s*[\])}]\s*$`)
	p.scoreAnswer = func(ctx context.Context, req steelyard.ScoreRequest, code string) (steelyard.Score, error) {
		setupSource, testSource := setup.renderCode(req.Sample), tests.renderCode(req.Sample)
		if isBlank(testSource) {
			return steelyard.Score{}, fmt.Errorf("sample %s has no tests", req.Sample.ID)
		}
		if onlyStrings.MatchString(testSource) {
			return steelyard.Score{}, fmt.Errorf(`the tests of sample %s are strings in brackets, which would pass any answer; write them as ["...", "..."] or one a line`, req.Sample.ID)
		}
		testSource = unittestMain.ReplaceAllString(testSource, "${1}pass")
		if p.seals != nil && p.seals(req.Sample) {
			steps := []steelyard.Step{{Name: testsStep, Source: testSource}, {Name: "test runner", Source: callTestFunctions}}
			return d.scoreSealed(ctx, req, pycode.Script{Setup: setupSource, Tests: steps, Timeout: timeout, Warmup: warmup}, code)
		}
		program := wholeProgram(code, setupSource, req.Sample.Question)
		execution, err := req.Sandbox.Run(ctx, withEvidence(steelyard.Program{Warmup: warmup, Timeout: timeout, Steps: []steelyard.Step{
			{Name: setupStep, Source: closeStub(setupSource)},
			{Name: "before the answer", Source: enterModule},
			{Name: answerStep, Source: program},
			{Name: "after the answer", Source: leaveModule},
			{Name: testsStep, Source: testSource},
			{Name: "test runner", Source: callTestFunctions},
		}}))
		if err != nil {
			return steelyard.Score{}, err
		}
		return scoreWithEvidence(execution, code, program)
	}
	return nil
}

func scoreExecution(e steelyard.Execution) (steelyard.Score, error) {
	score := steelyard.Score{Outcome: steelyard.Wrong}
	switch {
	case e.Status == steelyard.Finished:
		return steelyard.Score{Outcome: steelyard.Correct, Explanation: "The answer passed the tests."}, nil
	case e.Step == setupStep:
		return steelyard.Score{}, fmt.Errorf("the benchmark's setup failed before the answer ran: %s", e.Reason)
	case e.Status == steelyard.TimeLimit:
		score.Outcome, score.Cause, score.Explanation = steelyard.Timeout, "timeout", "The answer did not finish: "
	case e.Status != steelyard.Raised:
		score.Cause, score.Explanation = string(e.Status), "The answer ended before its tests did: "
	case slices.Contains(e.Frames, "<"+answerStep+">"):
		score.Cause, score.Explanation = "raised", "The answer raised "
		score.Labels = map[string]string{"exception": e.Exception}
	case e.Step == answerStep:
		score.Cause, score.Explanation = "syntax", "The answer failed to parse: "
	default:
		score.Cause, score.Explanation = "wrong_result", "The answer failed a test: "
	}
	score.Explanation = strings.TrimSpace(score.Explanation + e.Reason + "\n\n" + e.Traceback)
	return score, nil
}
