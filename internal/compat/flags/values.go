package flags

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/steelyard-eval/steelyard"
)

const maxFileSize = 1 << 20

// text writes a value as a flag would take it, with a list's items between commas.
func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case []any:
		return strings.Join(items(v), ",")
	case map[string]any:
		encoded, _ := json.Marshal(v) // it was decoded from JSON or YAML
		return string(encoded)
	default:
		return fmt.Sprint(v)
	}
}

// items returns a list's items, or a single value as the only one.
func items(value any) []string {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = text(item)
	}
	return texts
}

func (t *translation) scalar(value any) (string, error) {
	switch value.(type) {
	case []any, map[string]any:
		return "", steelyard.Invalidf("%s takes one value, not a list or an object", t.origin)
	}
	return text(value), nil
}

func truth(value any) (on, ok bool) {
	switch strings.ToLower(text(value)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

func isEmpty(value any) bool {
	written := strings.ToLower(text(value))
	return written == "" || written == "{}" || written == "false"
}

func isNumber(word string) bool {
	_, err := strconv.ParseFloat(word, 64)
	return err == nil
}

func isScalar(word string) bool {
	_, isTruth := truth(word)
	return isTruth || isNumber(word)
}

// object reads a mapping: one from a file, JSON, a Python or YAML literal, or k=v,k=v.
func (t *translation) object(value any) (map[string]any, error) {
	written, isText := value.(string)
	switch written = strings.TrimSpace(written); {
	case !isText:
	case written == "":
		return nil, nil
	case written[0] == '{' || !isPair(written):
		// A quoted key is JSON's or Python's, and YAML would misread a mistake in it.
		if value = literal(written); value == written && !strings.ContainsAny(written, `"'`) {
			_ = yaml.Unmarshal([]byte(written), &value)
		}
	default:
		pairs := map[string]any{}
		for _, pair := range splitOutside(written, ',') {
			key, value, ok := strings.Cut(pair, "=")
			if !ok && strings.TrimSpace(pair) != "" {
				return nil, steelyard.Invalidf("%s takes KEY=VALUE,KEY=VALUE or a JSON object, and one part has no =", t.origin)
			} else if ok {
				pairs[strings.TrimSpace(key)] = literal(strings.TrimSpace(value))
			}
		}
		return pairs, nil
	}
	if object, ok := value.(map[string]any); ok || value == nil {
		return object, nil
	}
	// The value is not quoted, as it may hold a key.
	if err := json.Unmarshal([]byte(written), new(any)); isText && err != nil {
		return nil, steelyard.Invalidf("%s is not a JSON object: %w; check its brackets, and put it in single quotes", t.origin, err)
	}
	return nil, steelyard.Invalidf("%s must be an object of keys and values", t.origin)
}

func isPair(written string) bool {
	key, _, ok := strings.Cut(written, "=")
	return ok && !strings.ContainsAny(key, `:["'`)
}

// splitOutside splits at each separator that is outside quotes and brackets.
func splitOutside(written string, separator byte) []string {
	var parts []string
	start, depth := 0, 0
	for i := 0; i < len(written); i++ {
		switch c := written[i]; {
		case c == '"' || c == '\'':
			i += max(quotedLength(written[i:])-1, 0)
		case strings.IndexByte("[{(", c) >= 0:
			depth++
		case strings.IndexByte("]})", c) >= 0:
			depth = max(depth-1, 0)
		case c == separator && depth == 0:
			parts, start = append(parts, written[start:i]), i+1
		}
	}
	return append(parts, written[start:])
}

// quotedLength returns the length of the string that opens the text, or 0 if it is never closed.
func quotedLength(written string) int {
	for i := 1; i < len(written); i++ {
		switch written[i] {
		case '\\':
			i++
		case written[0]:
			return i + 1
		}
	}
	return 0
}

// literal reads JSON or a Python literal, and leaves any other text as it is.
func literal(written string) any {
	var asJSON strings.Builder
	for rest := written; rest != ""; {
		length := strings.IndexFunc(rest+" ", func(r rune) bool { return !unicode.IsLetter(r) })
		if rest[0] == '"' || rest[0] == '\'' {
			length = quotedLength(rest)
		}
		token := rest[:max(length, 1)]
		rest = rest[len(token):]
		if len(token) > 1 && token[0] == '\'' {
			token = `"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(token[1:len(token)-1]) + `"`
		} else if word, ok := map[string]string{"True": "true", "False": "false", "None": "null", "(": "[", ")": "]"}[token]; ok {
			token = word
		}
		asJSON.WriteString(token)
	}
	if value, err := decodeJSON(asJSON.String()); err == nil {
		return value
	}
	return written
}

// decodeJSON keeps numbers as they are written.
func decodeJSON(written string) (value any, err error) {
	if err := json.Unmarshal([]byte(written), new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(written))
	decoder.UseNumber()
	return value, decoder.Decode(&value)
}

// readText reads a small file in any encoding that a byte order mark names.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", steelyard.Invalidf("%w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, textunicode.BOMOverride(transform.Nop)), maxFileSize+1))
	switch {
	case err != nil:
		return "", steelyard.Invalidf("%w", err)
	case len(data) > maxFileSize:
		return "", steelyard.Invalidf("%s is larger than 1 MB, the limit for a file of settings", path)
	}
	return string(data), nil
}

// readObject reads a JSON or YAML file of settings.
func readObject(path string) (map[string]any, error) {
	written, err := readText(path)
	if err != nil {
		return nil, err
	}
	value, err := decodeJSON(written)
	if err != nil && !strings.HasSuffix(strings.ToLower(path), ".json") {
		err = yaml.Unmarshal([]byte(written), &value)
	}
	if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
		return nil, steelyard.Invalidf("%s line %d is not JSON: %w", path, 1+strings.Count(written[:syntax.Offset], "\n"), err)
	} else if err != nil {
		return nil, steelyard.Invalidf("%s: %w", path, err)
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, steelyard.Invalidf("%s must hold one object of keys and values", path)
	}
	return object, nil
}
