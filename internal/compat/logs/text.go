package logs

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/steelyard-eval/steelyard"
)

// The limits on a log.
const (
	// maxRecord bounds one sample, line or member of an archive.
	maxRecord  = 256 << 20
	maxSamples = 1_000_000
	maxEpochs  = 10_000
	// maxRows bounds samples times epochs, which a header alone can claim.
	maxRows = 10_000_000
)

func recordTooLarge(where string) error {
	return steelyard.Invalidf("%s is larger than %d MB, the limit for one record of a log", where, maxRecord>>20)
}

// pythonJSON reads JSON as Python writes it, in any encoding that a byte order mark names.
func pythonJSON(r io.Reader) io.Reader {
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), &finiteNumbers{}))
}

// finiteNumbers replaces NaN and the infinities, which JSON does not allow, with null.
type finiteNumbers struct{ inString, escaped bool }

func (f *finiteNumbers) Reset() { *f = finiteNumbers{} }

func (f *finiteNumbers) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if len(dst)-written < len("null") {
			return written, read, transform.ErrShortDst
		}
		c := src[read]
		if !f.inString && (c == 'N' || c == 'I' || c == '-') {
			if !atEOF && len(src)-read < len("-Infinity") {
				return written, read, transform.ErrShortSrc
			}
			if length := nonFinitePrefix(src[read:]); length > 0 {
				written, read = written+copy(dst[written:], "null"), read+length
				continue
			}
		}
		switch {
		case c == '\n': // never inside a string, so a torn line does not spoil the next
			f.Reset()
		case f.escaped:
			f.escaped = false
		case c == '\\':
			f.escaped = f.inString
		case c == '"':
			f.inString = !f.inString
		}
		dst[written] = c
		written, read = written+1, read+1
	}
	return written, read, nil
}

func nonFinitePrefix(text []byte) int {
	for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(text, []byte(word)) {
			return len(word)
		}
	}
	return 0
}

// readRecord reads a file that is one record.
func readRecord(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (info.Size() > maxRecord || !info.Mode().IsRegular()) {
		return nil, steelyard.Invalidf("%s is not a file of up to %d MB, the limit for one record of a log", path, maxRecord>>20)
	}
	return os.ReadFile(path)
}

func decodeRecord(data []byte, value any) error {
	data, err := io.ReadAll(pythonJSON(bytes.NewReader(data)))
	return cmp.Or(err, json.Unmarshal(data, value))
}

// decodeFault says in a user's terms why a record could not be decoded.
func decodeFault(err error) string {
	var mistyped *json.UnmarshalTypeError
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &mistyped) && mistyped.Field != "":
		return fmt.Sprintf("%q cannot be a JSON %s", mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:], mistyped.Value)
	case mistyped != nil:
		return "a JSON " + mistyped.Value + " is out of place"
	case errors.As(err, &syntax):
		return "it is cut short, or is not JSON"
	case err == nil:
		return "a field that it needs is missing"
	}
	return err.Error()
}

// eachLine visits the lines that are not blank, with their numbers. A file that
// does not exist has none.
func eachLine(path string, visit func(number int, line []byte) error) error {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return steelyard.Invalidf("%w", err)
	}
	defer file.Close()
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxRecord)
	for number := 1; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := visit(number, line); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return recordTooLarge("a line of " + path)
	}
	return lines.Err()
}
