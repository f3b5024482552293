package dataset_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	fmt.Fprint(w, text)
	w.Close()
	return packed.String()
}

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

// readTexts returns each row's required columns, joined by " = ".
func readTexts(t *testing.T, req dataset.OpenRequest) ([]string, error) {
	table, err := dataset.Open(t.Context(), req)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	var rows []string
	for row, err := range table.Rows() {
		if err != nil {
			return nil, err
		}
		var texts []string
		for _, column := range req.Required {
			texts = append(texts, row.Text(column))
		}
		rows = append(rows, strings.Join(texts, " = "))
	}
	return rows, nil
}

func readAnswers(t *testing.T, name, content string) ([]string, error) {
	path := write(t, t.TempDir(), name, content)
	return readTexts(t, dataset.OpenRequest{Paths: []string{path}, Required: []string{"the_question", "answer"}, Numeric: []string{"answer"}})
}

func TestEveryWayOfSavingGivesTheSameRows(t *testing.T) {
	const rows = "\"Café, or \"\"tea\"\"?\",007\n\"Two\nlines\",1.10\n"
	const csv = "the_question,answer\n" + rows
	const first, second = `{"the_question": "Caf\u00e9, or \"tea\"?", "answer": "007"}`, `{"the_question": "Two\nlines", "answer": 1.10, "other": NaN}`
	const jsonl = first + "\n" + second + "\n"
	want := []string{`Café, or "tea"? = 007`, "Two\nlines = 1.10"}
	for name, content := range map[string]string{
		"clean.csv":            csv,
		"no extension":         csv,
		"bom.csv":              "\ufeff" + csv,
		"crlf.csv":             strings.ReplaceAll(csv, "\n", "\r\n"),
		"cr.csv":               strings.ReplaceAll(csv, "\n", "\r"),
		"no last newline.csv":  strings.TrimSpace(csv),
		"utf16.csv":            utf16(csv, unicode.LittleEndian, unicode.UseBOM),
		"big-endian utf16.csv": utf16(csv, unicode.BigEndian, unicode.UseBOM),
		"packed.csv.gz":        gzipped(csv),
		"header case.csv":      " The Question , ANSWER\n" + rows,
		"title.csv":            "Quiz, week 3\nAnswer,\n,\n\n" + csv + ",\n \n",
		"joined.csv":           "the_question,answer\n\ufeff" + csv,
		"index and blanks.csv": ",the_question,answer,,\n0, \"Café, or \"\"tea\"\"?\",\"=\"\"007\"\"\",,\n1,\"Two\nlines\",1.10\n",
		"semicolons.csv":       "sep=;\nthe_question;answer\nCafé, or \"tea\"?;007\n\"Two\nlines\";1,10\n",
		"tabs.tsv":             "the_question\tanswer\nCafé, or \"tea\"?\t007\n\"Two\nlines\"\t1.10\n",
		"clean.jsonl":          jsonl,
		"packed.jsonl.gz":      gzipped(jsonl),
		"utf16.jsonl":          utf16(jsonl, unicode.LittleEndian, unicode.UseBOM),
		"joined.jsonl":         "\ufeff" + first + "\r\n\r\n\ufeff" + second,
		"key case.jsonl":       strings.ReplaceAll(jsonl, "the_question", "The Question"),
		"list of one.jsonl":    strings.Replace(jsonl, `"007"`, `["007"]`, 1),
		"lines.json":           jsonl,
		"array.json":           "[\n" + first + ",\n" + second + "\n]",
		"wrapped.json":         `{"version": 1, "data": [` + first + "," + second + `], "n": 2}`,
	} {
		got, err := readAnswers(t, name, content)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadFilesAreRefusedWithTheirPlace(t *testing.T) {
	const header, line = "the_question,answer\nq,1\n", `{"the_question": "q", "answer": 1}` + "\n"
	packed := gzipped(strings.Repeat(line, 9000))
	for _, c := range []struct{ name, content, want string }{
		{"a.csv", " \n", "is empty"},
		{"a.csv", "the_question,anwser\nq,1\n", `unknown column "answer"; did you mean "anwser"`},
		{"a.csv", "prompt,code\np,c\n", `lacks the columns ["the_question" "answer"]; it has ["prompt" "code"]`},
		{"a.csv", header + "Red, or blue?,2\n", "line 3: the row has more cells"},
		{"a.csv", header + "\"open,2\nq,3\n", "line 3: a quote opens a cell"},
		{"a.csv", header + "\"a\"b,2\n", "line 3: text follows the quote"},
		{"a.csv", header + "cut", `line 3: column "answer": it has no value`},
		{"a.csv", header + "caf\xe9,2\n", `line 3: column "the_question": the text is not UTF-8`},
		{"a.csv", "the_question,Answer,ANSWER\nq,1,2\n", "is there twice"},
		{"a.csv", header + "q,\"1,5\"\n", `line 3: column "answer": "1,5" can be read in two ways`},
		{"a.csv", "the_question;answer\nq;1,234\n", `line 2: column "answer": "1,234" can be read in two ways`},
		{"a.csv", "the_question;answer\nq;1,5\nq;2.000\n", `line 3: column "answer": "2.000" can be read in two ways`},
		{"a.csv", utf16(header, unicode.BigEndian, unicode.IgnoreBOM), "save it as UTF-8"},
		{"a.csv", "\xff\xfe\x00\x00q\x00\x00\x00", "save it as UTF-8"},
		{"a.jsonl", line + `{"the_question": "C:\data", "answer": 1}`, "line 2: column \"the_question\": a backslash begins no JSON escape at `\\data"},
		{"a.jsonl", line + "{\"the_question\": \"two\r\nlines\"}", "line 2: not valid JSON: the line ends inside a string"},
		{"a.jsonl", line + `{"the_question": "a\` + "\t" + `b", "answer": 1}`, "a backslash begins no JSON escape"},
		{"a.json", `{"data" [` + line + "]}", "line 1: not valid JSON"},
		{"a.jsonl", line + `{"answer": 1NaN}`, "line 2: not valid JSON"},
		{"a.jsonl", line + `{"long": [` + strings.Repeat("NaN,", 100_001) + "]}", "line 2: a list or object has more items than the limit of 100000"},
		{"a.xlsx", "PK\x03\x04", "spreadsheet is cut short"},
		{"a.xls", "\xd0\xcf\x11\xe0", "old .xls format"},
		{"a.parquet", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
		{"a.parquet", "PAR1 and then cut", "cut short"},
		{"a.parquet", header, "not a parquet file"},
		{"a.jsonl", "<!DOCTYPE html>", "web page"},
		{"a.jsonl", line + `{"the_question": "cut`, "line 2: the file ends in the middle"},
		{"a.jsonl", line + "{'the_question': 'q'}\n", "line 2: not valid JSON"},
		{"a.jsonl", "```json\n" + line, "line 1: not valid JSON: the line is a Markdown fence"},
		{"a.jsonl", line + "// exported", "line 2: not valid JSON: the line is a comment"},
		{"a.jsonl", line + `{"the_question": "q", "answer": 007}`, "line 2: not valid JSON"},
		{"a.jsonl", line + `{"the_question": "q"}`, `line 2: column "answer": it has no value`},
		{"a.jsonl", line + `{"the_question": "q", "answer": [1, 2]}`, "a list of 2"},
		{"a.jsonl", line + `{"the_question": {}, "answer": 1}`, "an object stands"},
		{"a.jsonl", line + `{"deep": ` + strings.Repeat("[", 100_000), "line 2: values are nested deeper than the limit of 64"},
		{"a.jsonl", line + `{"the_question": "` + strings.Repeat("x", 65<<20), "line 2: the record is larger than the limit of 64 MiB"},
		{"a.jsonl.gz", packed[:len(packed)-20], "cut short"},
		{"a.json", "[" + line + ",", "before its closing ]"},
		{"a.json", "[{\n\"answer\": 1,\n\"the_question\" \"q\"}]", "line 3: not valid JSON"},
		{"a.json", strings.Repeat(`{"data": [`+line+"]}\n", 2), "name the file .jsonl"},
	} {
		_, err := readAnswers(t, c.name, c.content)
		if !errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("%.60q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestDecimalMark(t *testing.T) {
	for _, c := range []struct{ separator, stated, cells, want string }{
		{";", "", "1,234|0,5|1.234,5|-2,5%|a,b", "1.234|0.5|1234.5|-2.5%|a,b"},
		{";", "", "1,234|0.5", "1,234|0.5"},
		{",", "", "1,234|[1,2]", "1,234|[1,2]"},
		{",", "comma", "1,5|2.000", "1.5|2000"},
		{";", "point", "1,5", "1,5"},
	} {
		content := "q" + c.separator + "answer\n"
		for cell := range strings.SplitSeq(c.cells, "|") {
			content += fmt.Sprintf("q%s%q\n", c.separator, cell)
		}
		answer := []string{"answer"}
		got, err := readTexts(t, dataset.OpenRequest{Paths: []string{write(t, t.TempDir(), "a.csv", content)}, Required: answer, Numeric: answer, Decimal: c.stated})
		if strings.Join(got, "|") != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestDottedNamesAcrossShards(t *testing.T) {
	dir := t.TempDir()
	paths := []string{
		write(t, dir, "a.jsonl", `{"meta": {"kind": "nested"}}`+"\n"+`{"meta": [{"kind": "in a list"}]}`),
		write(t, dir, "b.csv", "meta.kind\nflat\n"),
	}
	got, err := readTexts(t, dataset.OpenRequest{Paths: paths, Required: []string{"meta.kind"}})
	if diff := cmp.Diff([]string{"nested", "in a list", "flat"}, got); diff != "" {
		t.Error(err, diff)
	}
}

func TestVerifyWarnsOfOtherContent(t *testing.T) {
	var warnings []steelyard.Notice
	digest := func(want string, sample steelyard.Sample) string {
		got, err := dataset.Verify(t.Context(), dataset.VerifyRequest{
			Want: want, Notify: func(n steelyard.Notice) { warnings = append(warnings, n) },
			Samples: func(yield func(steelyard.Sample, error) bool) { yield(sample, nil) },
		})
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	pinned := digest("", steelyard.Sample{Question: "ab", Target: "c"})
	if digest(pinned, steelyard.Sample{Question: "ab", Target: "c", Cluster: "chart.png", Images: []steelyard.Image{{}}}) != pinned || warnings != nil {
		t.Errorf("another copy of the same data differs: %v", warnings)
	}
	for i, other := range []steelyard.Sample{{Question: "a", Target: "bc"}, {Question: "ab", Target: "c", Metadata: map[string]string{"tests": ""}}} {
		if digest(pinned, other) == pinned || len(warnings) != i+1 || !warnings[i].Warning {
			t.Errorf("%+v passed for the pinned data: %v", other, warnings)
		}
	}
}
