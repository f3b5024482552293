package custom

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/steelyard-eval/steelyard"
)

const maxDefinitionBytes = 1 << 20

func (d *definition) read() error {
	text, err := readText(d.file)
	if err != nil {
		return steelyard.Invalidf("%w", err)
	}
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return d.syntaxError(err, string(text))
		}
		documents = append(documents, slices.DeleteFunc(document.Content, isNull)...)
	}
	switch {
	case len(documents) == 0:
		return steelyard.Invalidf("%s is empty; a benchmark needs at least a source and a scorer", d.file)
	case len(documents) > 1:
		return keyError{d.file, "", documents[1].Line, errors.New("a second document begins; keep one benchmark a file")}
	}
	return d.decode(documents[0], reflect.ValueOf(d).Elem(), "")
}

func readText(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > maxDefinitionBytes:
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB; put the data in a file of its own", path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	notText := func(line []byte) bool { return !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 }
	if bad := slices.IndexFunc(bytes.Split(text, []byte("\n")), notText); bad >= 0 {
		return nil, fmt.Errorf("%s line %d: the text is not UTF-8; save the file as UTF-8", path, bad+1)
	}
	return text, nil
}

// syntaxError names the cause that the line shows, which the parser's words seldom do.
func (d *definition) syntaxError(err error, text string) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || syntax.Mark.Line == 0 {
		return steelyard.Invalidf("%s: not valid YAML: %w", d.file, err)
	}
	lines := strings.Split(text, "\n")
	at := min(syntax.Mark.Line, len(lines))
	// A key that runs into its value is noticed only on the next line.
	for _, number := range []int{at, max(at-1, 1)} {
		if cause := visibleCause(lines[number-1]); cause != "" {
			return keyError{d.file, "", number, errors.New("not valid YAML: " + cause)}
		}
	}
	return keyError{d.file, "", syntax.Mark.Line, fmt.Errorf(
		"not valid YAML: %s; check the indentation, close each quote and bracket, and put quotes round text that has a colon or begins with a symbol", syntax.Message)}
}

func visibleCause(line string) string {
	for _, c := range []struct{ pattern, cause string }{
		{"^```", "the line is a Markdown fence; remove it, and its pair"},
		{`^ *\t`, "the line is indented with a tab; use spaces"},
		{`^ *\x{a0}|:\x{a0}`, "the line has a no-break space; type a plain one in its place"},
		{`^ *\w+(:[^\s/]|：| *=)`, "write the line as key: value, with a plain colon and a space"},
		{`: +"[^"]*\\[^"\\n]`, "a backslash in double quotes begins an escape; use single quotes"},
		{`^ *\w+: +\{\w+\}\s*\S`, "the text begins with a brace; put quotes round it"},
		{`^ *\w+: +[^"'\[{\s][^#]*:(\s|$)`, "the text holds a colon; put quotes round it"},
	} {
		if regexp.MustCompile(c.pattern).MatchString(line) {
			return c.cause
		}
	}
	return ""
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// decode fills a field of the definition. It goes only as deep as the struct
// does, so aliases cannot make it loop or swell.
func (d *definition) decode(node *yaml.Node, field reflect.Value, key string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if isNull(node) {
		return nil
	}
	switch target := field.Addr().Interface().(type) {
	case *string:
		if node.Kind != yaml.ScalarNode {
			return d.errorf(key, "it must be text; put quotes round text that begins with { or [, or holds a colon")
		}
		*target = node.Value
		return nil
	case *[]string:
		items := []*yaml.Node{node}
		if node.Kind == yaml.SequenceNode {
			items = node.Content
		}
		for _, item := range items {
			var text string
			if err := d.decode(item, reflect.ValueOf(&text).Elem(), key); err != nil {
				return err
			}
			if text != "" {
				*target = append(*target, text)
			}
		}
		return nil
	case *pairs:
		return d.decodePairs(node, target, key)
	case **listedScorer:
		return d.decodeFirst(node, target)
	case *scorerSpec:
		if key == "scorer" && node.Kind == yaml.SequenceNode {
			return d.decodeScorers(node.Content)
		}
	}
	return d.decodeStruct(node, field, key)
}

func (d *definition) decodePairs(node *yaml.Node, target *pairs, key string) error {
	if node.Kind != yaml.MappingNode {
		var names []string
		err := d.decode(node, reflect.ValueOf(&names).Elem(), key)
		for _, name := range names {
			*target = append(*target, pairs{{name, name}}...)
		}
		return err
	}
	for entry := range slices.Chunk(node.Content, 2) {
		var value string
		path, err := d.note(key, entry[0].Value, entry[0].Line)
		if err == nil {
			err = d.decode(entry[1], reflect.ValueOf(&value).Elem(), path)
		}
		if err != nil {
			return err
		}
		*target = append(*target, pairs{{entry[0].Value, value}}...)
	}
	return nil
}

// decodeStruct takes a mapping, or else the value of the field that is tagged short.
func (d *definition) decodeStruct(node *yaml.Node, value reflect.Value, key string) error {
	var names []string
	for field, fieldValue := range value.Fields() {
		name, short := strings.CutSuffix(field.Tag.Get("key"), ",short")
		if short && node.Kind != yaml.MappingNode {
			return d.decode(node, fieldValue, key)
		}
		if name != "" {
			names = append(names, name)
		}
	}
	if node.Kind != yaml.MappingNode {
		return keyError{d.file, key, node.Line, fmt.Errorf("expected lines of the form key: value, with keys among %s", strings.Join(names, ", "))}
	}
	for entry := range slices.Chunk(node.Content, 2) {
		i := slices.IndexFunc(names, func(name string) bool { return fold(name) == fold(entry[0].Value) })
		if i < 0 {
			return keyError{d.file, key, entry[0].Line, steelyard.Unknown("key", entry[0].Value, names)}
		}
		path, err := d.note(key, names[i], entry[0].Line)
		if err == nil {
			err = d.decode(entry[1], value.Field(i), path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// note records a key's line, and returns its dotted path.
func (d *definition) note(parent, name string, line int) (string, error) {
	path := strings.TrimPrefix(parent+"."+name, ".")
	if first := d.lines[path]; first > 0 {
		return "", keyError{d.file, path, line, fmt.Errorf("it is already set on line %d; keep one", first)}
	}
	d.lines[path] = line
	return path, nil
}
