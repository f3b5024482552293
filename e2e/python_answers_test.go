package e2e_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func TestPythonAnswersAsChatModelsWriteThem(t *testing.T) {
	python := testenv.Program(t, "python3")
	if runtime.GOOS != "linux" {
		t.Skip("the native sandbox needs Linux")
	}
	const (
		right, wrong = "def total(xs):\n    return sum(xs)\n", "def total(xs):\n    return 0\n"
		stub         = "from typing import List\n\ndef total(xs: List[int]) -> int:\n    \"\"\"Add up:\n    >>> total([1])\n    1\n    \"\"\"\n"
		loop         = "for x in xs[1:]:\n        xs[0] += x\n    return xs[0]\n"
		guard        = "\nif __name__ == '__main__':\n    "
		testCase     = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): self.assertEqual(total([1, 2]), 3)\n"
	)
	fenced := func(blocks ...string) string {
		return "```python\n" + strings.Join(blocks, "```\nThen:\n```python\n") + "```"
	}
	type row struct{ ID, Question, Answer, Setup, Tests, Response string }
	// An id begins with the outcome that is expected.
	rows := []row{
		{ID: "correct after a draft", Response: fenced(wrong, right)},
		{ID: "wrong after a right draft", Response: fenced(right, wrong)},
		{ID: "correct before an example", Response: fenced(wrong, right, "from mine import total\nprint(total(input()))\n")},
		{ID: "correct in parts", Response: fenced("import math\n", "def total(xs):\n    return add(xs)\n", "def add(xs):\n    return math.fsum(xs)\n")},
		{ID: "correct script", Tests: "assert result == 3", Response: fenced("result = 2\n", "result = 3\n", "print(result)\n")},
		{ID: "correct with a demonstration", Response: right + guard + "print(total(input()))"},
		{ID: "correct with its own failing tests", Response: right + strings.Replace(testCase, "3", "4", 1) + guard + "unittest.main()"},
		{ID: "correct dataclass", Response: "from __future__ import annotations\nimport dataclasses, pickle\n@dataclasses.dataclass\nclass P:\n    x: int\npickle.dumps(P(1))\n" + right},
		{ID: "correct under unittest.main", Tests: testCase + guard + "unittest.main()", Response: right},
		{ID: "wrong under unittest.main", Tests: testCase + guard + "unittest.main()", Response: wrong},
		{ID: "wrong under guarded tests", Tests: guard + "assert total([1]) == 1", Response: wrong},
		{ID: "correct under listed tests", Tests: `['assert total([1]) == 1', 'if True:\n    assert total([]) == 0']`, Response: right},
		{ID: "wrong under listed tests", Tests: `["assert total([]) == 0", "assert total([1]) == 1"]`, Response: wrong},
		{ID: "error under a tuple of tests", Tests: `('assert total([1]) == 1',)`, Response: wrong},
		{ID: "correct body", Setup: stub, Answer: "    " + loop, Response: fenced("    return sum(xs)\n")},
		{ID: "wrong beside a reference body", Setup: stub, Answer: "    " + loop, Response: fenced(wrong)},
		{ID: "correct body after a draft", Setup: stub, Response: fenced("    return 0\n", "    return sum(xs)\n")},
		{ID: "correct body of the question", Question: stub, Response: "    " + loop},
		{ID: "correct trimmed body", Setup: stub, Response: loop},
		{ID: "correct unindented body", Setup: stub, Response: fenced("if not xs:\n    return 0\nreturn sum(xs)\n")},
		{ID: "correct body with a helper", Setup: stub, Response: fenced("    return add(xs)\n\ndef add(xs):\n    return sum(xs)\n")},
		{ID: "correct body of a bare head", Setup: "def total(xs):", Response: fenced("\treturn sum(xs)\n")},
		{ID: "correct indented function", Setup: stub, Response: fenced("  def total(xs):\n    return sum(xs)\n")},
	}
	var data bytes.Buffer
	for _, r := range rows {
		r.Question, r.Tests = cmp.Or(r.Question, "Write total."), cmp.Or(r.Tests, "assert total([1, 2]) == 3")
		if err := json.NewEncoder(&data).Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"d.jsonl": data.String(), "b.yaml": "source: d.jsonl\nscorer: {type: python, setup: '{setup}'}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, run := evalCode(t, dir, nil, "b.yaml", "--model", "replay:d.jsonl", "--python", python, "--no-cache", "--out", "run")
	judged := modelRows(t, dir, "run")
	for _, r := range rows {
		if got := judged[r.ID].Outcome; got != strings.Fields(r.ID)[0] {
			t.Errorf("%s: got %q\n%s", r.ID, got, run.Stderr)
		}
	}
}
