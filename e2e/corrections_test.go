package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func saveFile(t *testing.T, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// doubles saves a quiz of ten rows whose row 3 has a wrong target, and the right replies to it.
func doubles(t *testing.T, dir string) (rows []string) {
	t.Helper()
	var replies strings.Builder
	for n := range 10 {
		rows = append(rows, fmt.Sprintf("Double %d,%d", n, 2*n))
		fmt.Fprintf(&replies, `{"id": "%d", "response": "ANSWER: %d"}`+"\n", n, 2*n)
	}
	rows[3] = "Double 3,7"
	saveQuiz(t, dir, rows...)
	saveFile(t, dir, "replies.jsonl", replies.String())
	return rows
}

func TestScoringAgainstCorrectedData(t *testing.T) {
	dir := t.TempDir()
	rows := doubles(t, dir)
	wantRun(t, dir, "eval quiz.yaml --model replay:replies.jsonl --out run", 0, "9 of 10")
	if err := os.Remove(filepath.Join(dir, "replies.jsonl")); err != nil {
		t.Fatal(err)
	}
	if output := printed(t, dir, "score", "run"); strings.Contains(output, "no longer matches") {
		t.Errorf("nothing has changed yet:\n%s", output)
	}

	// Deleting a row moves the ids of all that follow.
	rows[3], rows[7] = "Double 3,6", "Treble 7,21"
	saveQuiz(t, dir, slices.Delete(rows, 1, 2)...)
	wantRun(t, dir, "score run", 0, "9 of 10", "no longer matches the run in 3 of its samples", "--data")
	wantRun(t, dir, "score run --data quiz.csv", 0, "8 of 8", "1 target changed and 1 verdict moved",
		"3 7 6 wrong to correct", "2 samples are left out", "1 the data no longer has its question", "7 the data")
	wantRun(t, dir, "report run --json", 0, `"before": "wrong", "after": "correct"`, `"before": [ "7" ], "after": [ "6" ]`)
	wantRun(t, dir, "export run", 0, `"target":"6"`)
	wantRun(t, dir, "report run --scoring 1", 0, "9 of 10")
	wantRun(t, dir, "export run --scoring 1", 0, `"target":"7"`)
	wantRun(t, dir, "score run", 0, "8 of 8", "which corrects 1 sample")

	saveFile(t, dir, "other.csv", "question,answer\nHalve 4,2\n")
	wantRun(t, dir, "score run --data other.csv", 2, "asks none of the run's 10 questions")
	wantRun(t, dir, "report run", 0, "8 of 8")
}

func TestChangedOptionsDoNotKeepTheirReply(t *testing.T) {
	dir := t.TempDir()
	saveFile(t, dir, "pick.yaml", "name: pick\nsource: pick.csv\ncolumns: {choices: [a, b]}\nscorer: multiple_choice\n")
	saveFile(t, dir, "pick.csv", "question,a,b,answer\nHot?,fire,ice,A\nWet?,rain,dust,B\n")
	wantRun(t, dir, "eval pick.yaml --model reference --out run", 0, "2 of 2")
	saveFile(t, dir, "pick.csv", "question,a,b,answer\nHot?,ice,fire,B\nWet?,rain,dust,A\n")
	wantRun(t, dir, "score run --data pick.csv", 0, "0 of 1", "0 its question, options or images have changed", "correct to wrong")
}

func TestExcludedSamplesAreLeftOutAndCounted(t *testing.T) {
	dir := t.TempDir()
	doubles(t, dir)
	const eval = "eval quiz.yaml --model replay:replies.jsonl --out "
	wantRun(t, dir, eval+"all", 0, "9 of 10")
	wantRun(t, dir, eval+"some --limit 5 --exclude-id 3,9", 0, "4 of 4", "1 more excluded")
	wantRun(t, dir, "report some --json", 0, `"excluded": 1`, `"calls": 4`)
	wantRun(t, dir, "resume some --limit 0", 0, "8 of 8", "2 more excluded")
	wantRun(t, dir, eval+"some", 0, "9 of 10")
	wantRun(t, dir, eval+"none --exclude-id *", 2, "--exclude-id leaves none")

	saveFile(t, dir, "ids.txt", "\ufeff# withdrawn\r\n3\r\n\r\n[89]\r\n")
	saveFile(t, dir, "ids.csv", "Withdrawn;\nreason;ID\nwrong, twice;3\n")
	wantRun(t, dir, "report all --exclude-id ids.txt", 0, "7 of 7", "3 more excluded")
	wantRun(t, dir, "report all --exclude-id ids.csv --exclude-id 77", 0, "9 of 9", `"77", which matches no sample`)
	wantRun(t, dir, "report all --exclude-id absent.txt", 2, "absent.txt")
	wantRun(t, dir, "report all", 0, "9 of 10")

	printed(t, dir, "export", "all", "--format", "baseline", "--out", "base.json")
	wantRun(t, dir, "compare base.json some --exclude-id 3 --json", 0, `"n": 9`, `"excluded": 1`, `"coverage": 1`)
	wantRun(t, dir, "score all --exclude-id 3", 0, "9 of 9")
	wantRun(t, dir, "score all --exclude-id 4", 0, "8 of 8", "2 more excluded")
	wantRun(t, dir, "report all --scoring 1", 0, "9 of 10")

	const both = "eval quiz.yaml chartgen --model reference --limit 6 "
	wantRun(t, dir, both+"--exclude-id 3", 2, "must name one: quiz:3")
	wantRun(t, dir, both+"--exclude-id quiz:3 --sample-id chartgen=0,chartgen=1", 0, "5 of 5", "2 of 2")
}
