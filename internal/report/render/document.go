// Package render lays out summaries, comparisons, grids and leaderboards, for a terminal
// or in Markdown. The viewer shares its sentences and its choice of rows.
package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/steelyard-eval/steelyard/internal/term"
)

// Document is a report as plain strings, which each format escapes in its own way.
type Document []block

// block is one of title, subtitle, strong, paragraph, bullets, facts and table.
type block interface {
	text(w *strings.Builder, style Style)
	markdown(w *strings.Builder)
}

type (
	title     string
	subtitle  string
	strong    string
	paragraph string
	bullets   []string
	facts     []Fact
)

// Fact is a named value.
type Fact struct{ Name, Value string }

type table struct {
	// align has a letter for each column: l for left, r for right, or p for a
	// last column of prose, which gives way to a narrow terminal.
	align string
	// rows begins with the header.
	rows [][]string
}

func newTable(align string, header ...string) *table { return &table{align, [][]string{header}} }

func (t *table) add(cells ...string) {
	t.rows = append(t.rows, append(cells, make([]string, len(t.align)-len(cells))...))
}

// Style describes a terminal. The zero value suits a pipe.
type Style struct {
	Bold bool
	// Width is where sentences wrap; 0 means nowhere.
	Width int
}

func (s Style) bold(text string) string {
	if s.Bold {
		return "\x1b[1m" + text + "\x1b[0m"
	}
	return text
}

func (s Style) wrap(w *strings.Builder, lead, text string) {
	w.WriteString(lead)
	column := len(lead)
	for i, word := range strings.Fields(term.Line(text, 0)) {
		width := runewidth.StringWidth(word)
		if i > 0 && s.Width > 0 && column+1+width > s.Width {
			w.WriteString("\n" + strings.Repeat(" ", len(lead)))
			column = len(lead)
		} else if i > 0 {
			w.WriteByte(' ')
			column++
		}
		w.WriteString(word)
		column += width
	}
	w.WriteByte('\n')
}

// WriteText lays the document out for a terminal.
func (d Document) WriteText(w io.Writer, style Style) error {
	return d.write(w, func(b block, out *strings.Builder) { b.text(out, style) })
}

// WriteMarkdown writes the document in GitHub's Markdown.
func (d Document) WriteMarkdown(w io.Writer) error { return d.write(w, block.markdown) }

func (d Document) write(w io.Writer, render func(block, *strings.Builder)) error {
	var parts []string
	for _, b := range d {
		var out strings.Builder
		if render(b, &out); out.Len() > 0 {
			parts = append(parts, out.String())
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func (t title) text(w *strings.Builder, style Style) {
	fmt.Fprintln(w, style.bold(term.Line(string(t), 0)))
}

func (s subtitle) text(w *strings.Builder, style Style) { strong(s).text(w, style) }

func (s strong) text(w *strings.Builder, style Style) {
	var wrapped strings.Builder
	style.wrap(&wrapped, "  ", string(s))
	fmt.Fprintln(w, style.bold(strings.TrimSuffix(wrapped.String(), "\n")))
}

func (p paragraph) text(w *strings.Builder, style Style) {
	if p != "" {
		style.wrap(w, "  ", string(p))
	}
}

func (b bullets) text(w *strings.Builder, style Style) {
	for _, item := range b {
		style.wrap(w, "  - ", item)
	}
}

func (f facts) text(w *strings.Builder, style Style) {
	width := 0
	for _, fact := range f {
		width = max(width, len(fact.Name))
	}
	for _, fact := range f {
		style.wrap(w, fmt.Sprintf("  %-*s  ", width, term.Line(fact.Name, 0)), fact.Value)
	}
}

func (t *table) text(w *strings.Builder, style Style) {
	if len(t.rows) < 2 {
		return
	}
	const longestCell = 200
	rows := make([][]string, len(t.rows))
	widths := make([]int, len(t.align))
	for i, row := range t.rows {
		for j, cell := range row {
			indent := cell[:len(cell)-len(strings.TrimPrefix(cell, nested))]
			rows[i] = append(rows[i], indent+term.Line(cell, longestCell))
			widths[j] = max(widths[j], runewidth.StringWidth(rows[i][j]))
		}
	}
	for i, row := range rows {
		line := ""
		for j, cell := range row {
			if t.align[j] == 'r' {
				line += "  " + runewidth.FillLeft(cell, widths[j])
				continue
			}
			if room := style.Width - runewidth.StringWidth(line) - 2; t.align[j] == 'p' && style.Width > 0 {
				cell = runewidth.Truncate(cell, max(room, 20), "…")
			}
			line += "  " + runewidth.FillRight(cell, widths[j])
		}
		if line = strings.TrimRight(line, " "); i == 0 {
			line = style.bold(line)
		}
		fmt.Fprintln(w, line)
	}
}

// nested begins a cell that is part of the row above.
const nested = "  "

func (t title) markdown(w *strings.Builder) { fmt.Fprintf(w, "## %s\n", escapeMarkdown(string(t))) }

func (s subtitle) markdown(w *strings.Builder) { fmt.Fprintf(w, "### %s\n", escapeMarkdown(string(s))) }

func (s strong) markdown(w *strings.Builder) { fmt.Fprintf(w, "**%s**\n", escapeMarkdown(string(s))) }

func (p paragraph) markdown(w *strings.Builder) {
	if p != "" {
		fmt.Fprintln(w, escapeMarkdown(string(p)))
	}
}

func (b bullets) markdown(w *strings.Builder) {
	for _, item := range b {
		fmt.Fprintln(w, "-", escapeMarkdown(item))
	}
}

func (f facts) markdown(w *strings.Builder) {
	for _, fact := range f {
		fmt.Fprintf(w, "- **%s:** %s\n", escapeMarkdown(fact.Name), escapeMarkdown(fact.Value))
	}
}

func (t *table) markdown(w *strings.Builder) {
	if len(t.rows) < 2 {
		return
	}
	for i, row := range t.rows {
		cells := slices.Clone(row)
		for j, cell := range cells {
			if cells[j] = escapeMarkdown(cell); strings.HasPrefix(cell, nested) {
				cells[j] = "&emsp;" + cells[j]
			}
		}
		fmt.Fprintln(w, "|", strings.Join(cells, " | "), "|")
		if i == 0 {
			fmt.Fprintln(w, "|"+strings.NewReplacer("l", "---|", "p", "---|", "r", "--:|").Replace(t.align))
		}
	}
}

// escapeMarkdown keeps a text on one line and free of markup, links and mentions.
func escapeMarkdown(text string) string {
	text = term.Line(text, 0)
	var safe strings.Builder
	for i, r := range text {
		rest := text[i+1:]
		switch {
		case r == '<':
			safe.WriteString("&lt;")
			continue
		case r == '@' && rest != "" && !strings.ContainsAny(rest[:1], "0123456789"):
			// A backslash does not stop a mention, and a word joiner does.
			safe.WriteString("@&#8288;")
			continue
		case strings.ContainsRune("\\`*_[]>|#~&$!", r),
			r == ':' && strings.HasPrefix(rest, "//"),
			r == '.' && strings.HasSuffix(strings.ToLower(text[:i]), "www"),
			i == 0 && strings.ContainsRune("-+", r) && strings.IndexAny(rest, "0123456789") != 0,
			strings.ContainsRune(".)", r) && strings.HasPrefix(rest, " ") && strings.Trim(text[:i], "0123456789") == "":
			safe.WriteByte('\\')
		}
		safe.WriteRune(r)
	}
	return safe.String()
}
