package textfile_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/data/textfile"
)

func checkRefusal(t *testing.T, err error) {
	t.Helper()
	if err != nil && !errors.Is(err, steelyard.ErrInvalid) {
		t.Fatalf("the refusal does not blame the file: %v", err)
	}
}

// FuzzDelimited checks that whatever encoding/csv reads is read alike.
func FuzzDelimited(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "\"a\"\"b\",\"c\r\nd\"\r\n,\n", "\ufeffa;b\r1,5;2", "\"q\" r\t5\" wide\n", "a, \"b\" ,\"open\n"} {
		f.Add([]byte(seed), uint8(0))
		f.Add([]byte(seed), uint8(2))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, choice uint8) {
		file, err := open(t, dir, content)
		if checkRefusal(t, err); err != nil {
			return
		}
		defer file.Close()
		separator := ",;\t|"[choice%4]
		got, err := texts(file.Delimited(separator))
		checkRefusal(t, err)

		reader := csv.NewReader(bytes.NewReader(file.Head))
		reader.Comma, reader.FieldsPerRecord = rune(separator), -1
		want, refused := reader.ReadAll()
		strayControls := bytes.ContainsAny(bytes.ReplaceAll(file.Head, []byte("\r\n"), nil), "\r\x1a")
		if refused != nil || strayControls || !utf8.Valid(file.Head) || len(content) > 10_000 {
			return
		}
		for _, row := range want {
			for i, cell := range row {
				if strings.TrimSpace(cell) == "" {
					row[i] = ""
				}
			}
		}
		want = slices.DeleteFunc(want, func(row []string) bool { return strings.Join(row, "") == "" })
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Fatal(err, diff)
		}
	})
}

// FuzzJSON checks that each value lies where it says, and that an object which
// encoding/json reads has the same strings.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a": "caf\u00e9 \ud83d\ude00", "b": [1.10, null, {"c": true}]}`, "{\"a\": NaN}\r\n\ufeff{\"a\": -Infinity,}\n",
		`[{"a": "\d"}, {"a": 1}]`, `{"version": 1, "data": [{"a": 1}], "n": 1}`, "{\"a\": \"cut", "```json\n",
	} {
		f.Add([]byte(seed))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := open(t, dir, content)
		if checkRefusal(t, err); err != nil {
			return
		}
		defer file.Close()
		file.Path = "a.json" // which may hold its rows under a key
		_, err = texts(file.JSON())
		checkRefusal(t, err)

		file.Path = "a.jsonl"
		var want map[string]any
		standard := json.Unmarshal(content, &want) == nil && want != nil && utf8.Valid(content) && bytes.Count(content, []byte("["))+bytes.Count(content, []byte("{")) < textfile.MaxDepth
		got := map[string]string{}
		for record, err := range file.JSON() {
			if checkRefusal(t, err); err != nil && standard {
				t.Fatal(err)
			}
			for _, item := range record.Items {
				if again, err := file.Read(item.Span(record.Line)); err != nil || !bytes.Equal(again, item.Raw) {
					t.Fatalf("%q is read again as %q: %v", item.Raw, again, err)
				}
				got[item.Key], _ = item.Text()
			}
		}
		for key, value := range want {
			if text, isText := value.(string); standard && isText && got[key] != text {
				t.Errorf("%q is %q, want %q", key, got[key], text)
			}
		}
	})
}
