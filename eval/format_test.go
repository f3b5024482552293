package eval_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/report/export"
	"github.com/steelyard-eval/steelyard/internal/store"
)

const frozenPicture = "\x89PNG\r\n\x1a\na picture"

// illustrated is the benchmark of the frozen runs.
func illustrated() steelyard.Benchmark {
	return echo(func(s *steelyard.Sample) {
		s.Images = []steelyard.Image{{Name: "a.png", Read: func() ([]byte, error) { return []byte(frozenPicture), nil }}}
		s.Groups, s.Metadata = map[string]string{"kind": "word"}, map[string]string{"note": "kept"}
	})
}

// thaw unpacks a frozen run, which is never made again: it stands for users' runs.
// It has 4 samples in 2 epochs, scored as strict and then as lenient. The model
// answered word1 in capitals, and failed on word3.
func thaw(t *testing.T, format int, dir string) {
	t.Helper()
	packed, err := os.ReadFile(fmt.Sprintf("../internal/store/testdata/format%d.db.gz", format))
	if err != nil {
		t.Fatalf("each format needs a frozen run: %v", err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(reader)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, store.FileName), content, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestARunOfEveryFormatOpensWhole(t *testing.T) {
	for format := 1; format <= store.FormatVersion; format++ {
		config, server := against(t, parrot)
		config.Out = t.TempDir()
		thaw(t, format, config.Out)
		run := openRun(t, config)

		first, err := report.SummarizeWith(t.Context(), run, report.Options{Scoring: "1"})
		if err != nil || first.Results[0].Protocol != "strict" || first.Results[0].Score != 0.5 {
			t.Errorf("format %d, the first scoring: %+v, %v", format, first, err)
		}
		summary, err := report.Summarize(t.Context(), run)
		if err != nil {
			t.Fatal(err)
		}
		result, usage := summary.Results[0], summary.Usage
		if summary.Status != report.Incomplete || summary.Tags["step"] != "4000" || result.N != 8 || result.Score != 0.75 ||
			result.Groups["kind"]["word"].N != 8 || usage.Input != 42 || usage.Output != 18 || usage.Cost == nil {
			t.Errorf("format %d: %+v", format, summary)
		}
		if image, err := run.Image(t.Context(), store.Hash([]byte(frozenPicture))); err != nil || string(image) != frozenPicture {
			t.Errorf("format %d: the image is %q, %v", format, image, err)
		}
		if got, want := exportedRows(t, run, summary), "0/1 word0 correct;0/2 word0 correct;1/1 WORD1 correct;1/2 WORD1 correct;"+
			"2/1 word2 correct;2/2 word2 correct;3/1  error;3/2  error;"; got != want {
			t.Errorf("format %d exports %s", format, got)
		}

		resumed := stored(t, config, illustrated())
		resumed.Model.APIURL = server.URL
		if result := mustRun(t, resumed); !result.Complete || result.Scores[0].N != 8 || result.Scores[0].Value != 1 || len(server.Requests()) != 2 {
			t.Errorf("format %d resumed: %+v after %d requests", format, result, len(server.Requests()))
		}
	}
}

func exportedRows(t *testing.T, run *store.Run, summary report.Summary) (rows string) {
	t.Helper()
	var lines bytes.Buffer
	if err := export.JSONL(t.Context(), &lines, run, summary); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(lines.Bytes()) {
		var row struct {
			ID, Response, Outcome string
			Epoch                 int
		}
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		rows += fmt.Sprintf("%s/%d %s %s;", row.ID, row.Epoch, row.Response, row.Outcome)
	}
	return rows
}
