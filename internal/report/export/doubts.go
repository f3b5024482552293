package export

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/report"
)

// DoubtsCSV writes one row for each doubt. The file serves as a list of ids to exclude.
func DoubtsCSV(w io.Writer, doubts report.Doubts) error {
	sheet := sheet{csv.NewWriter(w)}
	sheet.add([]string{"benchmark", "id", "question", "images", "target", "answer", "for_answer", "for_target"})
	for _, b := range doubts.Results {
		for _, d := range b.Doubts {
			sheet.add([]string{b.Benchmark, d.ExcludeID, d.Question, strings.Join(d.Images, "|"), d.Target, d.Answer, cellOf(d.ForAnswer), cellOf(d.ForTarget)})
		}
	}
	return sheet.close()
}
