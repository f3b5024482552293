package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// parser finds the structure of one JSON value. Unlike encoding/json it skips
// over a string without decoding it, which makes a pass over inline images
// cheap, and it takes the NaN and Infinity that Python writes.
type parser struct {
	text   []byte
	offset int64
	at     int
}

func (p *parser) value(depth int) (Value, error) {
	c, err := p.peek()
	switch {
	case err != nil:
		return Value{}, err
	case c == '"':
		return p.string()
	case c != '{' && c != '[':
		return p.literal()
	case depth >= MaxDepth:
		return Value{}, fmt.Errorf("values are nested deeper than the limit of %d", MaxDepth)
	case c == '{':
		return p.container(Object, '}', depth)
	}
	return p.container(Array, ']', depth)
}

func (p *parser) container(kind Kind, closer byte, depth int) (Value, error) {
	const mostItems = 100_000
	start := p.at
	v := Value{Kind: kind, Offset: p.offset + int64(start)}
	p.at++
	for {
		c, err := p.peek()
		switch {
		case err != nil:
			return v, err
		case c == closer:
			p.at++
			v.Raw = p.text[start:p.at]
			return v, nil
		case len(v.Items) == mostItems:
			return v, fmt.Errorf("a list or object has more items than the limit of %d", mostItems)
		}
		var key string
		if kind == Object {
			if key, err = p.key(); err != nil {
				return v, err
			}
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return v, err
		}
		item.Key = key
		v.Items = append(v.Items, item)
		if c, err = p.peek(); err != nil {
			return v, err
		}
		if c == ',' {
			p.at++
		} else if c != closer {
			return v, p.unexpected(fmt.Sprintf("a comma or %c", closer))
		}
	}
}

func (p *parser) key() (string, error) {
	if p.text[p.at] != '"' {
		return "", p.unexpected("a name in double quotes")
	}
	name, err := p.string()
	if err != nil {
		return "", err
	}
	if c, err := p.peek(); err != nil {
		return "", err
	} else if c != ':' {
		return "", p.unexpected("a colon")
	}
	p.at++
	return name.Text()
}

func (p *parser) string() (Value, error) {
	start := p.at + 1
	end := start
	for {
		i := bytes.IndexByte(p.text[end:], '"')
		if i < 0 {
			end = len(p.text)
			break
		}
		end += i
		backslashes := 0
		for p.text[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			break
		}
		end++
	}
	if bytes.IndexByte(p.text[start:end], '\n') >= 0 {
		return Value{}, errors.New(`not valid JSON: the line ends inside a string; close it, or write a line break as \n`)
	}
	if end == len(p.text) {
		return Value{}, errShort
	}
	p.at = end + 1
	return Value{Kind: String, Raw: p.text[start:end], Offset: p.offset + int64(start)}, nil
}

func (p *parser) literal() (Value, error) {
	length := bytes.IndexAny(p.text[p.at:], ",]} \t\r\n")
	if length < 0 {
		return Value{}, errShort
	}
	v := Value{Kind: Literal, Raw: p.text[p.at : p.at+length], Offset: p.offset + int64(p.at)}
	switch string(v.Raw) {
	case "null", "NaN":
		v.Kind = Null
	case "Infinity", "-Infinity":
	default:
		if !json.Valid(v.Raw) {
			return Value{}, p.unexpected("a value")
		}
	}
	p.at += length
	return v, nil
}

func (p *parser) peek() (byte, error) {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c, nil
		}
	}
	return 0, errShort
}

func (p *parser) unexpected(wanted string) error {
	found, _, _ := bytes.Cut(p.text[p.at:min(len(p.text), p.at+5*utf8.UTFMax)], []byte("\n"))
	return fmt.Errorf("not valid JSON: expected %s, found %q", wanted, bytes.TrimSpace(found))
}
