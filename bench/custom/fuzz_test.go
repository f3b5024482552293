package custom

import (
	"slices"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
)

// FuzzExtractAnswer checks that an answer is a part of the reply, and that no
// reply picks both of two options.
func FuzzExtractAnswer(f *testing.F) {
	for _, seed := range []string{"**Answer:** (B) Iron\n", "ANSWER:\nA and c", "answer: wood; glass", "[A, D]", "bad"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		answer := afterLastMarker(reply)
		if !strings.Contains(reply, answer) || strings.Contains(answer, "\n") {
			t.Errorf("the answer is %q", answer)
		}
		for _, several := range []string{"", "one or more"} {
			metadata := map[string]string{severalKey: several}
			if err := storeChoices(metadata, []string{"Wood", "Iron", "Glass", "A cat"}); err != nil {
				t.Fatal(err)
			}
			for _, text := range []string{reply, answer} {
				wrongFor := slices.DeleteFunc([]string{"A", "B", "C", "D", "AC"}, func(target string) bool {
					return scoreChoice(steelyard.Sample{Target: target, Metadata: metadata}, text).Outcome == steelyard.Correct
				})
				if len(wrongFor) < 4 {
					t.Errorf("%q is wrong only for %q", text, wrongFor)
				}
			}
		}
	})
}

// FuzzExtractCode checks that the program which is run keeps each line of the
// chosen code, and that those come from the reply.
func FuzzExtractCode(f *testing.F) {
	const stub = "def add(a, b):\n    \"\"\"Sum.\"\"\"\n"
	f.Add("```python\ndef add(a, b): pass\n```\n  ```py\n  import os\n  def add(a, b):\n    return a\n", "assert add(1, 2)", "")
	f.Add("c = a + b\n    return c", "check(add)", stub)
	f.Add("<code>x = 1</code><code>\treturn x", "assert x", "def add(a, b):")
	f.Fuzz(func(t *testing.T, reply, tests, question string) {
		code, _ := codeForTests(reply, tests)
		program := wholeProgram(code, "", question)
		for line := range strings.Lines(code) {
			if line = strings.TrimSpace(line); !strings.Contains(reply, line) || !strings.Contains(program, line) {
				t.Errorf("the line %q, of the program %q", line, program)
			}
		}
	})
}
