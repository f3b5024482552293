package e2e_test

import (
	"strings"
	"testing"
)

func TestPartialCreditFromTheScorerToTheGate(t *testing.T) {
	dir := t.TempDir()
	saveFile(t, dir, "cars.yaml", "source: cars.csv\nscorer: [f1, exact]\n")
	saveFile(t, dir, "cars.csv", "question,answer\nFirst?,red car\nSecond?,blue van\nThird?,old bus\nFourth?,tram\n")
	saveFile(t, dir, "replies.jsonl", `{"id": 0, "response": "ANSWER: The red car."}
{"id": 1, "response": "ANSWER: blue car"}
{"id": 2, "response": "ANSWER: old b", "stop": "max_tokens"}
{"id": 3, "response": "ANSWER: tram"}`)
	wantRun(t, dir, "eval cars.yaml --model replay:replies.jsonl --out run --fail-under 75%", 0, "f1 75.00% (2 of 4 in full, 2 in part)", "truncated 1", "25.00%")
	wantRun(t, dir, "report run --fail-under 76%", 3)
	wantRun(t, dir, "export run --format csv", 0, "question_digest,value", ",0.5,")
	wantRun(t, dir, "export run --format junit", 0, `failures="2"`, "credit 0.50")
	wantRun(t, dir, "export run --format baseline --out before.json", 0)

	saveFile(t, dir, "cars.csv", "question,answer\nFirst?,red car\nSecond?,blue car park\nThird?,old bus\nFourth?,tram\n")
	wantRun(t, dir, "score run --data cars.csv", 0, "f1 82.50%", "wrong (credit 0.50) to wrong (credit 0.80)")
	if _, others, _ := strings.Cut(printed(t, dir, "report", "run"), "other scoring"); !strings.Contains(others, "75.00%") {
		t.Errorf("the earlier scoring lost its partial credit: %s", others)
	}
	wantRun(t, dir, "compare before.json run", 0, "83.33%", "agree on every sample")
}
