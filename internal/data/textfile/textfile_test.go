package textfile_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/data/textfile"
)

func open(t rapid.TB, dir string, content []byte) (*textfile.File, error) {
	path := filepath.Join(dir, "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return textfile.Open(path)
}

func anyJSON(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{rapid.Just[any](nil), rapid.String().AsAny(), rapid.StringOf(rapid.SampledFrom([]rune("\\\"\n{}u0😀"))).AsAny()}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyJSON(depth-1), 1, 3).AsAny(), rapid.MapOfN(rapid.String(), anyJSON(depth-1), 1, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

// plain rebuilds a value from the file alone, by the spans that the reader gave.
func plain(t *rapid.T, f *textfile.File, v textfile.Value) any {
	switch v.Kind {
	case textfile.Null:
		return nil
	case textfile.Array:
		var items []any
		for _, item := range v.Items {
			items = append(items, plain(t, f, item))
		}
		return items
	case textfile.Object:
		members := map[string]any{}
		for _, item := range v.Items {
			members[item.Key] = plain(t, f, item)
		}
		return members
	}
	raw, readErr := f.Read(v.Span(0))
	text, err := textfile.Value{Kind: v.Kind, Raw: raw}.Text()
	if err := errors.Join(readErr, err); err != nil {
		t.Fatal(err)
	}
	return text
}

// Padding puts the records across the edge of the reader's first buffer.
func padding(t *rapid.T) *bytes.Buffer {
	return bytes.NewBufferString(strings.Repeat("\n", 256<<10-rapid.IntRange(0, 80).Draw(t, "before the edge")))
}

func TestJSONReadsWhatTheStandardLibraryWrites(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.MapOfN(rapid.String(), anyJSON(2), 1, 3).AsAny(), 1, 4).Draw(t, "objects")
		text := padding(t)
		encoder := json.NewEncoder(text)
		encoder.SetIndent("", rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent"))
		for _, value := range rapid.SampledFrom([][]any{want, {want}}).Draw(t, "lines or an array") {
			if err := encoder.Encode(value); err != nil {
				t.Fatal(err)
			}
		}
		f, err := open(t, dir, text.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		var got []any
		for record, err := range f.JSON() {
			if err != nil {
				t.Fatal(err)
			}
			if line := 1 + bytes.Count(text.Bytes()[:record.Offset], []byte("\n")); record.Line != line {
				t.Fatalf("line %d, want %d", record.Line, line)
			}
			got = append(got, plain(t, f, record.Value))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestDelimitedReadsWhatTheStandardLibraryWrites(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringMatching(`[ ,;"\n\té]{0,4}x[ ,;"\n\té]{0,4}|`)
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 1, 4), 1, 5).Draw(t, "rows")
		text := bytes.NewBufferString(strings.Repeat("x", 256<<10-rapid.IntRange(1, 40).Draw(t, "before the edge")) + "\n")
		writer := csv.NewWriter(text)
		writer.Comma, writer.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")
		if err := writer.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		f, err := open(t, dir, text.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		got := [][]string{}
		for record, err := range f.Delimited(byte(writer.Comma)) {
			if err != nil {
				t.Fatal(err)
			}
			var row []string
			for _, cell := range record.Items {
				text, _ := plain(t, f, cell).(string)
				row = append(row, text)
			}
			got = append(got, row)
		}
		want := slices.DeleteFunc(rows, func(row []string) bool { return strings.Join(row, "") == "" })
		if diff := cmp.Diff(want, got[1:]); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAnyTextIsReadOrRefusedAsInvalid(t *testing.T) {
	dir := t.TempDir()
	pieces := []string{"{", "}", "[", "]", `"`, `\`, ",", ":", "\n", "\r", " ", "1", "a", `"a":`, `\u`, "\xff", "\ufeff", "\t"}
	rapid.Check(t, func(t *rapid.T) {
		f, err := open(t, dir, []byte(strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), "")))
		errs := []error{err}
		if err == nil {
			defer f.Close()
			for _, err := range f.JSON() {
				errs = append(errs, err)
			}
			for _, err := range f.Delimited('\t') {
				errs = append(errs, err)
			}
		}
		for _, err := range errs {
			if err != nil && !errors.Is(err, steelyard.ErrInvalid) {
				t.Fatal(err)
			}
		}
	})
}

// texts returns the items of each record, with "" for what is not text.
func texts(records iter.Seq2[textfile.Record, error]) (rows [][]string, _ error) {
	for record, err := range records {
		if err != nil {
			return rows, err
		}
		var row []string
		for _, item := range record.Items {
			text, _ := item.Text()
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func TestJSONTakesWhatPythonAndPeopleWrite(t *testing.T) {
	const line = `{"a": NaN, "b":-Infinity, "c": Infinity, "d": "NaN,] \"` + "\t" + `\ud83d", "unused": "\d", "e": 12345678901234567890123, "f": [NaN, ], }`
	want := [][]string{{"", "-Infinity", "Infinity", "NaN,] \"\t\ufffd", "", "12345678901234567890123", ""}}
	dir := t.TempDir()
	for beforeTheEdge := range len(line) {
		f, err := open(t, dir, []byte(strings.Repeat("\n", 256<<10-beforeTheEdge)+line))
		if err != nil {
			t.Fatal(err)
		}
		got, err := texts(f.JSON())
		f.Close()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(beforeTheEdge, err, diff)
		}
	}
}

func TestDelimitedTakesQuotesAsPeopleWriteThem(t *testing.T) {
	f, err := open(t, t.TempDir(), []byte("\"Why\" is a word\t1\n5\" wide\t2\n \"spaced\" \t3\n  indented\t4\n"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	got, err := texts(f.Delimited('\t'))
	if diff := cmp.Diff([][]string{{`"Why" is a word`, "1"}, {`5" wide`, "2"}, {"spaced", "3"}, {"  indented", "4"}}, got); diff != "" {
		t.Error(err, diff)
	}
}
