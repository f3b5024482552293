package cli

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report/export"
)

// outFlag sends a report to a file.
type outFlag struct {
	Out string `placeholder:"FILE" help:"The file to write, in place of standard output. Its ending can stand in for --format."`
}

// formatOf is [textFormat], with the file's ending as the default.
func (f outFlag) formatOf(format string, asJSON bool, more ...string) (string, error) {
	if format == "" && !asJSON && !isStdout(f.Out) {
		byEnding := map[string]string{".txt": "table", ".json": "json", ".md": "markdown", ".html": "html", ".csv": "csv", ".xml": "junit"}
		valid := append([]string{"table", "json", "markdown"}, more...)
		if format = byEnding[strings.ToLower(filepath.Ext(f.Out))]; !slices.Contains(valid, format) {
			return "", steelyard.Invalidf("the name %s does not tell the format; add --format with one of: %s", f.Out, strings.Join(valid, ", "))
		}
	}
	return textFormat(format, asJSON, more...)
}

func (f outFlag) write(a *app, format string, write func(io.Writer) error) error {
	if isStdout(f.Out) {
		return write(a.stdout)
	}
	err := saveAs(f.Out, format, write)
	if err == nil {
		steelyard.Notify(a.notify).Infof("Wrote %s", f.Out)
	}
	return err
}

func isStdout(path string) bool { return path == "" || path == "-" || path == "/dev/stdout" }

func saveAs(path, format string, write func(io.Writer) error) error {
	return export.ToFile(path, func(w io.Writer) error {
		if format == "csv" {
			if _, err := io.WriteString(w, export.ByteOrderMark); err != nil {
				return err
			}
		}
		return write(w)
	})
}
