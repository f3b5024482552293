package term

import (
	"fmt"
	"io"
	"unicode/utf8"
)

// JSONWriter escapes the control and direction characters that encoding/json
// lets through. Each write must be whole characters, as an encoder's are.
func JSONWriter(w io.Writer) io.Writer { return jsonWriter{w} }

type jsonWriter struct{ io.Writer }

func (w jsonWriter) Write(data []byte) (int, error) {
	safe := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r > '~' && steersTerminal(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	if _, err := w.Writer.Write(safe); err != nil {
		return 0, err
	}
	return len(data), nil
}
