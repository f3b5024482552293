package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// decoder builds Values from the tokens of the library's decoder.
type decoder struct {
	*jsontext.Decoder
	// text is the JSON as it was written. It begins at offset in the file.
	text   []byte
	offset int64
}

// newDecoder takes its tokens from strict, which is text or its [strictJSON].
// A repeated name or bad UTF-8 is refused later, and only in a value that is used.
func newDecoder(text, strict []byte, offset int64) decoder {
	return decoder{jsontext.NewDecoder(bytes.NewBuffer(strict), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), text, offset}
}

// decodeValue reads the value at the start of text. It says how far it got, with an error too.
func decodeValue(text []byte, offset int64) (v Value, at int, err error) {
	d := newDecoder(text, text, offset)
	if v, err = d.value(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		d = newDecoder(text, strictJSON(text), offset)
		v, err = d.value()
	}
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return v, len(text), errShort
	case !isSyntax:
		return v, int(d.InputOffset()), err
	}
	at = int(syntax.ByteOffset)
	if strings.Contains(syntax.Err.Error(), "in string") {
		return v, at, errors.New(`not valid JSON: the line ends inside a string; close it, or write a line break as \n`)
	}
	return v, at, fmt.Errorf(`not valid JSON at %q; write it as {"name": "text", "other": 1.5}, with plain double quotes round all but numbers, true, false and null`,
		excerpt(text[at:]))
}

func excerpt(text []byte) string {
	line, _, _ := bytes.Cut(text[:min(len(text), 20)], []byte("\n"))
	return strings.ToValidUTF8(string(bytes.TrimSpace(line)), "")
}

func (d decoder) value() (Value, error) {
	switch d.PeekKind() {
	case '{':
		return d.container(Object, '}')
	case '[':
		return d.container(Array, ']')
	}
	token, err := d.ReadValue()
	if err != nil {
		return Value{}, err
	}
	end := d.InputOffset()
	start := end - int64(len(token))
	kind := Literal
	if token.Kind() == '"' {
		kind, start, end = String, start+1, end-1
	} else if word := string(d.text[start:end]); word == "null" || word == "NaN" {
		kind = Null
	}
	return Value{Kind: kind, Raw: d.text[start:end], Offset: d.offset + start}, nil
}

func (d decoder) container(kind Kind, closer jsontext.Kind) (Value, error) {
	const mostItems = 100_000
	if _, err := d.ReadToken(); err != nil {
		return Value{}, err
	}
	if d.StackDepth() > MaxDepth {
		return Value{}, fmt.Errorf("values are nested deeper than the limit of %d", MaxDepth)
	}
	start := d.InputOffset() - 1
	var items []Value
	for d.PeekKind() != closer {
		item, err := d.item(kind)
		if err != nil {
			return Value{}, err
		}
		if items = append(items, item); len(items) > mostItems {
			return Value{}, fmt.Errorf("a list or object has more items than the limit of %d", mostItems)
		}
	}
	_, err := d.ReadToken()
	return Value{Kind: kind, Raw: d.text[start:d.InputOffset()], Offset: d.offset + start, Items: items}, err
}

func (d decoder) item(container Kind) (Value, error) {
	if container == Array {
		return d.value()
	}
	name, err := d.value()
	if err != nil {
		return Value{}, err
	}
	item, err := d.value()
	if err == nil {
		item.Key, err = name.Text()
	}
	return item, err
}

// nonFinite holds a number as long as each of the words that Python writes for one.
var nonFinite = map[string]string{"NaN": "0.0", "Infinity": "1.000000", "-Infinity": "-1.000000"}

// strictJSON copies the value at the start of text, and hides what people and
// Python write beyond JSON: NaN, Infinity, a comma after the last item, and a
// raw tab or stray backslash in a string. Every byte keeps its place.
func strictJSON(text []byte) []byte {
	var strict []byte
	depth, last := 0, 0 // last is the latest byte that is not white space
	inString, escaped := false, false
	for i, c := range text {
		switch {
		case i < len(strict):
			continue
		case inString:
			if inString = c != '"' || escaped; inString && c != '\n' {
				escaped, c = c == '\\' && !escaped, 'x'
			}
		case c == '"':
			inString = true
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if i > 0 && strict[last] == ',' {
				strict[last] = ' '
			}
			if depth--; depth <= 0 {
				return append(strict, c)
			}
		case strings.IndexByte("NI-", c) >= 0 && strings.IndexByte(":,[", text[last]) >= 0:
			length := bytes.IndexAny(text[i:], ",]} \t\r\n")
			if length < 0 {
				return strict // the rest of the word is yet to be read
			}
			word := text[i : i+length]
			if number, ok := nonFinite[string(word)]; ok {
				word = []byte(number)
			}
			strict, last = append(strict, word...), i
			continue
		}
		if strict = append(strict, c); c > ' ' {
			last = i
		}
	}
	return strict
}
