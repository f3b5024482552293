package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func TestTheGuideFromASpreadsheetToAJudgedScore(t *testing.T) {
	replies := map[string]string{
		"Which region leads, and by how much?": "South is ahead of West, 58 to 47.", "Which region is weakest?": "East",
		"How did delivery time change after March?": "It dropped twice.", "When was delivery fastest?": "In May, at 2.1 days.",
	}
	tested := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		if parts := r.Messages[0].Parts; len(parts) != 2 || parts[1].Image == nil {
			t.Errorf("the model sees no chart in %+v", parts)
		}
		return evaltest.Response{Text: replies[r.Prompt()]}
	})
	judge := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		if strings.Contains(r.Prompt(), "It dropped twice.") {
			return evaltest.Response{Text: "Both describe two falls.\nVERDICT: CORRECT"}
		}
		return findsTheReference(r)
	})

	dir, guide := t.TempDir(), readPage(t, filepath.Join(testenv.Root(), "docs", "guides", "judge-free-text.md"))
	blocks := func(language string) [][]string {
		return regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(guide, -1)
	}
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(), "examples", "charts"))))
	if !strings.HasSuffix(readPage(t, filepath.Join(dir, "explain.yaml")), blocks("yaml")[0][1]) {
		t.Error("the guide shows another definition than the example's")
	}
	saveFile(t, dir, "checked.csv", blocks("csv")[0][1])

	here := strings.NewReplacer("\\\n", "", "http://localhost:8000/v1", tested.URL, "http://localhost:8001/v1", judge.URL)
	for _, block := range blocks("console") {
		command, shown, _ := strings.Cut(here.Replace(block[1]), "\n")
		if strings.Contains(command, "--data") {
			workbook, err := excelize.OpenFile(filepath.Join(dir, "explain.xlsx"))
			check(t, err)
			check(t, workbook.SetCellValue("Questions", "D5", "May"))
			check(t, workbook.Save())
			check(t, workbook.Close())
		}
		output := printed(t, dir, strings.Fields(command)[2:]...)
		for line := range strings.Lines(shown) {
			if !hasLine(output, line) {
				t.Errorf("the guide shows %q, but %s prints:\n%s", line, command, output)
			}
		}
	}
	if len(tested.Requests()) != 4 || len(judge.Requests()) != 3+1 {
		t.Errorf("%d calls of the model and %d of the judge", len(tested.Requests()), len(judge.Requests()))
	}
}
