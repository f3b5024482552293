package dataset_test

import (
	"encoding/base64"
	"encoding/json"
	"math/rand"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/quick"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/steelyard-eval/steelyard/dataset"
)

func TestSplitCell(t *testing.T) {
	for cell, want := range map[string][]string{
		`a|b c`: {"a", "b c"}, `[a, b c]`: {"a", "b c"}, `[1, 2.50]`: {"1", "2.50"}, `[]`: nil,
		` ["a", "b, c",] `: {"a", "b, c"}, "['a' 'b'\n 'c']": {"a", "b", "c"}, `[1 2]`: {"1", "2"},
		`['it\'s', "x\ny", '\\frac', '\xe9', "\ud83d\ude00", '\d']`: {"it's", "x\ny", `\frac`, "é", "😀", `\d`},
		`['a', None, nan, null, 'None']`:                            {"a", "", "", "", "None"}, `[None, Some]`: {"None", "Some"},
		`[0,1)|[0,1]`: {"[0,1)", "[0,1]"}, `[[1], [2]]`: {"[[1], [2]]"}, `['a'`: {`['a'`}, `plain`: {"plain"},
	} {
		if got, _ := dataset.SplitCell(cell); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", cell, got, want)
		}
	}
}

func TestSplitCellReadsAnyJSONListOfStrings(t *testing.T) {
	if err := quick.Check(func(first string, rest []string) bool {
		want := append([]string{first, "\"'\\<\t\b\f,]"}, rest...)
		cell, _ := json.Marshal(want)
		got, quoted := dataset.SplitCell(string(cell))
		return quoted && slices.Equal(got, want)
	}, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func TestACellListsImages(t *testing.T) {
	dir := t.TempDir()
	for i, name := range []string{"a.png", "b.png", "[c]"} {
		write(t, dir, name, string(picture(0, i+1)))
	}
	inline := base64.StdEncoding.EncodeToString(picture(0, 7))
	cells := []string{"a.png | b.png", "['a.png', 'b.png']", "[]", "[c]", "['" + inline + "' 'a.png']"}
	want := []string{" image:a.png+1 image:b.png+2", " image:a.png+1 image:b.png+2", "", " image:[c]+3", " image:+7 image:a.png+1"}
	type row struct {
		Image string `parquet:"image" json:"image"`
	}
	var rows []row
	for _, cell := range cells {
		rows = append(rows, row{cell})
	}
	asJSON, _ := json.Marshal(rows)
	if err := parquet.WriteFile(filepath.Join(dir, "d.parquet"), rows); err != nil {
		t.Fatal(err)
	}
	write(t, dir, "d.json", string(asJSON))
	write(t, dir, "d.tsv", "n\timage\n1\t"+strings.Join(cells, "\n1\t"))
	for _, name := range []string{"d.parquet", "d.json", "d.tsv"} {
		if diff := cmp.Diff(want, describe(t, filepath.Join(dir, name), nil, []string{"image"})); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestPositionsAndGapsInLists(t *testing.T) {
	type message struct {
		Content *string  `parquet:"content,optional" json:"content"`
		Tags    []string `parquet:"tags,list" json:"tags"`
	}
	type row struct {
		Messages []message `parquet:"messages,list" json:"messages"`
		Images   []string  `parquet:"images,list" json:"images"`
	}
	rows := []row{
		{[]message{{new("a"), []string{"x", "y"}}, {nil, nil}, {new("c"), []string{"z"}}}, []string{"a.png", "b.png"}},
		{[]message{{new("d"), nil}}, nil},
	}
	dir := t.TempDir()
	write(t, dir, "b.png", string(picture(0, 2)))
	asJSON, _ := json.Marshal(rows)
	paths := []string{write(t, dir, "d.json", string(asJSON)), filepath.Join(dir, "d.parquet")}
	if err := parquet.WriteFile(paths[1], rows); err != nil {
		t.Fatal(err)
	}
	columns := []string{"messages.0.content", "Messages[2].Content", "messages.-1.content", "messages.0.tags", "messages.0.tags.1", "messages.content"}
	for _, path := range paths {
		want := []string{"[a][c][c][x y][y][a c] images.1:b.png+2", "[d][][d][][][d]"}
		if diff := cmp.Diff(want, describe(t, path, columns, []string{"images.1"})); diff != "" {
			t.Errorf("%s:\n%s", path, diff)
		}
		table, err := dataset.Open(t.Context(), dataset.OpenRequest{Paths: []string{path}, Required: columns})
		if err != nil {
			t.Fatal(err)
		}
		for row := range table.Rows() {
			if got := row.ListWithGaps("messages.content"); row.Index() == 0 && !slices.Equal(got, []string{"a", "", "c"}) {
				t.Errorf("%s: got %q", path, got)
			}
		}
		table.Close()
	}
}

func TestATableCopiedWithItsMarkdownFence(t *testing.T) {
	path := write(t, t.TempDir(), "d.csv", "```csv\nquestion,answer\nq,a\n```\n")
	if got, err := readTexts(t, dataset.OpenRequest{Paths: []string{path}, Required: []string{"question", "answer"}}); !slices.Equal(got, []string{"q = a"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
