package dataset

import (
	"iter"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/data/textfile"
)

// delimitedFile is CSV or TSV.
type delimitedFile struct {
	*textSource
	header
	separator     byte
	numeric       []string
	decimalCommas bool
}

func openDelimited(source *textSource, req OpenRequest) (file, error) {
	f := &delimitedFile{textSource: source, numeric: req.Numeric}
	var firstErr error
	for _, separator := range []byte(",\t;|") {
		candidate, err := findDelimitedHeader(source.File, separator, req.Required)
		if firstErr == nil {
			firstErr = err
		}
		if candidate.beats(f.header) {
			f.header, f.separator = candidate, separator
		}
	}
	if firstErr != nil && f.matches == 0 && len(f.names) < 2 {
		return nil, firstErr
	}
	if len(f.names) == 0 {
		return nil, steelyard.Invalidf("%s has no row that names the columns", f.Path)
	}
	return f, f.chooseDecimal(req.Decimal)
}

// findDelimitedHeader reads the first rows with one separator.
func findDelimitedHeader(text *textfile.File, separator byte, required []string) (header, error) {
	search := headerSearch{required: required}
	for row, err := range text.Delimited(separator) {
		if err != nil || !search.consider(row.Line, namesIn(row)) {
			return search.best, err
		}
	}
	return search.best, nil
}

func namesIn(row textfile.Record) []string {
	names := make([]string, len(row.Items))
	for i, cell := range row.Items {
		cell.Raw = cell.Raw[:min(len(cell.Raw), longestName)]
		name, err := cell.Text()
		if err != nil {
			name = strings.ToValidUTF8(string(cell.Raw), "\ufffd")
		}
		names[i] = strings.TrimSpace(name)
	}
	return names
}

func (f *delimitedFile) columns() []string { return f.names }

func (f *delimitedFile) records() iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		for row, err := range f.Delimited(f.separator) {
			if err == nil && (row.Line <= f.line || f.repeatsHeader(row) || f.closesFence(row)) {
				continue
			}
			if err == nil {
				err = f.checkWidth(row)
			}
			if !yield(delimitedRecord{f, row}, err) || err != nil {
				return
			}
		}
	}
}

// repeatsHeader recognises the seam where two files were joined.
func (f *delimitedFile) repeatsHeader(row textfile.Record) bool {
	return len(f.names) > 1 && slices.EqualFunc(row.Items, f.cells, func(cell textfile.Value, name string) bool {
		return len(cell.Raw) < len(name)+8 && strings.Trim(string(cell.Raw), " \ufeff\"") == name
	})
}

// closesFence recognises the end of a table that was copied from Markdown. The
// start was passed over as a title.
func (f *delimitedFile) closesFence(row textfile.Record) bool {
	return f.line > 1 && len(row.Items) == 1 && string(row.Items[0].Raw) == "```"
}

// checkWidth refuses a value right of the last named column: a separator that
// should have been quoted has then shifted the row.
func (f *delimitedFile) checkWidth(row textfile.Record) error {
	width := len(f.cells)
	for f.cells[width-1] == "" {
		width--
	}
	if len(row.Items) > width && textfile.Filled(row.Items[width:]) > 0 {
		return steelyard.Invalidf("%s: the row has more cells than the %d that the header on line %d names; put a cell that holds %q in double quotes",
			f.Where(row.Line), width, f.line, f.separator)
	}
	return nil
}

type delimitedRecord struct {
	file *delimitedFile
	row  textfile.Record
}

func (r delimitedRecord) where() string { return r.file.Where(r.row.Line) }

func (r delimitedRecord) cell(column string) ([]textfile.Value, error) {
	i, err := textfile.Find(r.file.cells, column)
	if i < 0 || i >= len(r.row.Items) || r.row.Items[i].Kind == textfile.Null {
		return nil, err
	}
	return r.row.Items[i : i+1], nil
}

func (r delimitedRecord) texts(column string, _ bool) ([]string, error) {
	cell, err := r.cell(column)
	if len(cell) == 0 {
		return nil, err
	}
	text, err := cell[0].Text()
	// ="007" is how one keeps a spreadsheet from retyping a cell.
	if inner, ok := strings.CutPrefix(text, `="`); ok && strings.Count(inner, `"`) == 1 && strings.HasSuffix(inner, `"`) {
		text = strings.TrimSuffix(inner, `"`)
	}
	if r.file.decimalCommas && slices.Contains(r.file.numeric, column) {
		text = withDecimalPoint(text)
	}
	return []string{text}, err
}

func (r delimitedRecord) images(column string) ([]steelyard.Image, error) {
	cell, err := r.cell(column)
	if err != nil {
		return nil, err
	}
	return r.file.imagesOf(cell, r.row.Line)
}
