package export_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report/export"
	"github.com/steelyard-eval/steelyard/internal/report/reporttest"
)

func TestEvidenceIsExportedAsText(t *testing.T) {
	run := reporttest.Run{Samples: reporttest.Marks("w")}
	run.Samples[0].Scores[0].Evidence = []steelyard.Evidence{{Name: "produced", Text: "=8"}, {Name: "expected", Image: []byte("PNG")}}
	stored, summary := run.Open(t)
	var jsonl, csv, junit strings.Builder
	if err := errors.Join(export.JSONL(t.Context(), &jsonl, stored, summary), export.CSV(t.Context(), &csv, stored, summary),
		export.JUnit(t.Context(), &junit, stored, summary)); err != nil {
		t.Fatal(err)
	}
	for got, want := range map[string]string{
		jsonl.String(): `"produced":"=8","expected":"[An image`, csv.String(): `,'=8,"[An image`, junit.String(): "Evidence, produced:&#xA;=8",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}
