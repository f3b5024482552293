package textfile

import (
	"bytes"
	"errors"
	"iter"
)

// Delimited yields the rows of a CSV or TSV file as Arrays of cells, leaving out
// empty rows. encoding/csv cannot read what people write: it either refuses a
// quote inside a plain cell (5" wide) or, with LazyQuotes, lets a TSV cell that
// begins with a quotation, or a space after a closing quote, swallow the rows
// that follow. Whatever it does accept is read alike, which FuzzDelimited checks.
func (f *File) Delimited(separator byte) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		w, err := f.window()
		var cells []Value
		for err == nil && (len(w.text) > 0 || !w.atEnd) {
			var length int
			cells, length, err = w.row(separator, cells[:0])
			if errors.Is(err, errShort) {
				err = w.fill()
				continue
			}
			if err != nil {
				break
			}
			row := Record{Value: Value{Kind: Array, Items: cells}, Line: w.line}
			w.consume(length)
			if Filled(cells) > 0 && !yield(row, nil) {
				return
			}
		}
		if err != nil {
			yield(Record{}, err)
		}
	}
}

// Filled counts the cells that are not empty.
func Filled(cells []Value) int {
	n := 0
	for _, cell := range cells {
		if cell.Kind != Null {
			n++
		}
	}
	return n
}

func (w *window) row(separator byte, cells []Value) (_ []Value, length int, _ error) {
	const mostCells = 20_000
	lineEnd := -1
	for at := 0; len(cells) < mostCells; at++ {
		cell, end, err := w.quotedCell(at, separator)
		if err != nil {
			return cells, 0, err
		}
		if end > lineEnd {
			if lineEnd = indexFrom(w.text, end, '\n'); lineEnd == len(w.text) && !w.atEnd {
				return cells, 0, errShort
			}
		}
		if cell.Kind != QuotedCell {
			end = indexFrom(w.text[:lineEnd], at, separator)
			cell = Value{Kind: Literal, Raw: bytes.TrimRight(w.text[at:end], "\r"), Offset: w.offset + int64(at)}
		}
		if len(bytes.TrimSpace(cell.Raw)) == 0 || string(cell.Raw) == "\x1a" {
			cell.Kind = Null
		}
		cells = append(cells, cell)
		if at = end; at == lineEnd {
			return cells, min(at+1, len(w.text)), nil
		}
	}
	return cells, 0, w.errorf("the row has more cells than the limit of %d", mostCells)
}

// quotedCell reads the cell that begins at start, if it is in quotes, and says
// where its separator or line end is. For any other cell it returns start.
func (w *window) quotedCell(start int, separator byte) (Value, int, error) {
	open := len(w.text) - len(bytes.TrimLeft(w.text[start:], " "))
	if open == len(w.text) || w.text[open] != '"' {
		return Value{}, start, nil
	}
	closing := indexFrom(w.text, open+1, '"')
	for closing+1 < len(w.text) && w.text[closing+1] == '"' {
		closing = indexFrom(w.text, closing+2, '"')
	}
	if closing == len(w.text) && w.atEnd {
		return Value{}, 0, w.errorf("a quote opens a cell and is never closed; the file may be cut short")
	}
	end := len(w.text) - len(bytes.TrimLeft(w.text[min(closing+1, len(w.text)):], " \r"))
	cell := Value{Kind: QuotedCell, Raw: w.text[open+1 : closing], Offset: w.offset + int64(open+1)}
	switch {
	case end == len(w.text) && !w.atEnd:
		return Value{}, 0, errShort
	case end == len(w.text) || w.text[end] == separator || w.text[end] == '\n':
		return cell, end, nil
	case separator == '\t' && !bytes.ContainsAny(cell.Raw, "\t\n"):
		// Many TSV files know no quoting, and this cell merely begins with a quotation.
		return Value{}, start, nil
	}
	return Value{}, 0, w.errorf(`text follows the quote that closes a cell; write a quote inside a quoted cell as ""`)
}

// indexFrom finds c at or after start, or else returns the length of text.
func indexFrom(text []byte, start int, c byte) int {
	if i := bytes.IndexByte(text[start:], c); i >= 0 {
		return start + i
	}
	return len(text)
}
