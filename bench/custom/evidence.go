package custom

import (
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/bench/internal/evidence"
)

//go:embed examine_tests.py
var examineTests string

var answerFrame = regexp.MustCompile(`(?m)^  File "<` + answerStep + `>", line (\d+)`)

func withEvidence(program steelyard.Program) steelyard.Program {
	return evidence.Gathering(program, examineTests)
}

// scoreWithEvidence counts lines from the answer's first, though a stub may come before it in the program.
func scoreWithEvidence(e steelyard.Execution, answer, program string) (steelyard.Score, error) {
	stub, failedAt := strings.Count(program, "\n")-strings.Count(answer, "\n"), 0
	e.Traceback = answerFrame.ReplaceAllStringFunc(e.Traceback, func(frame string) string {
		line, _ := strconv.Atoi(answerFrame.FindStringSubmatch(frame)[1])
		if line <= stub {
			return "  The code before the answer"
		}
		failedAt = line - stub
		return fmt.Sprintf("  The answer, line %d", failedAt)
	})
	score, err := scoreExecution(e)
	score.Line, score.Evidence = failedAt, evidence.Read(e).Evidence
	return score, err
}
