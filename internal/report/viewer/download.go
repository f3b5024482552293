package viewer

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"io"
	"regexp"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/report/export"
	"github.com/steelyard-eval/steelyard/internal/term"
)

// download is a file that its link carries whole, so that saving it takes no script and no server.
type download struct {
	File, Label string

	mediaType string
	write     func(io.Writer) error
}

// URL writes the file.
func (d download) URL() (template.URL, error) {
	var file bytes.Buffer
	err := d.write(&file)
	return template.URL("data:" + d.mediaType + ";base64," + base64.StdEncoding.EncodeToString(file.Bytes())), err
}

func asCSV(name string, write func(io.Writer) error) download {
	return download{fileName(name) + ".csv", "CSV", "text/csv", func(w io.Writer) error {
		if _, err := io.WriteString(w, export.ByteOrderMark); err != nil {
			return err
		}
		return write(w)
	}}
}

// asSVG draws a plot by a template of plots.html that gives it a size, labels and styles of its own.
func asSVG(name, template string, plot any) download {
	return download{fileName(name) + ".svg", "SVG", "image/svg+xml", func(w io.Writer) error { return templates().ExecuteTemplate(w, template, plot) }}
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN._]+`)

func fileName(title string) string {
	return strings.Trim(unsafeInFileName.ReplaceAllString(strings.ToLower(term.Line(title, 120)), "-"), "-.")
}
