package card

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/steelyard-eval/steelyard/internal/term"
)

const textWidth = 100

type textPage struct{ strings.Builder }

func (p *textPage) heading(level int, text string) {
	text = term.Line(text, 0)
	fmt.Fprintf(p, "%s\n%s\n\n", text, strings.Repeat("=-"[level-1:level], runewidth.StringWidth(text)))
}

func (p *textPage) paragraph(text string) {
	if strings.TrimSpace(text) != "" {
		p.table([][]string{{text}})
	}
}

func (p *textPage) facts(pairs [][]string) { p.table(pairs) }

// table wraps its last column, and no other.
func (p *textPage) table(rows [][]string) {
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i, cell := range row[:last] {
			widths[i] = max(widths[i], runewidth.StringWidth(term.Line(cell, 0)))
		}
	}
	for _, row := range rows {
		lead := ""
		for i, cell := range row[:last] {
			lead += runewidth.FillRight(term.Line(cell, 0), widths[i]+2)
		}
		indent := runewidth.StringWidth(lead)
		lines := wrap(term.Line(row[last], 0), max(textWidth-indent, 40))
		fmt.Fprintln(p, strings.TrimRight(lead+strings.Join(lines, "\n"+strings.Repeat(" ", indent)), " "))
	}
	p.WriteByte('\n')
}

func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && runewidth.StringWidth(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func (p *textPage) code(_, text string) {
	for line := range strings.Lines(term.Block(text)) {
		fmt.Fprintln(p, strings.TrimRight("    "+line, " \n"))
	}
	p.WriteByte('\n')
}

type markdownPage struct{ strings.Builder }

func (p *markdownPage) heading(level int, text string) {
	fmt.Fprintf(p, "%s %s\n\n", strings.Repeat("#", level), inline(text))
}

func (p *markdownPage) paragraph(text string) {
	if text = inline(text); text != "" {
		fmt.Fprintf(p, "%s\n\n", text)
	}
}

func (p *markdownPage) facts(pairs [][]string) {
	for _, pair := range pairs {
		fmt.Fprintf(p, "- **%s:** %s\n", inline(pair[0]), inline(pair[1]))
	}
	p.WriteByte('\n')
}

func (p *markdownPage) table(rows [][]string) {
	for i, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(p, "| %s ", inline(cell))
		}
		if p.WriteString("|\n"); i == 0 {
			fmt.Fprintf(p, "%s|\n", strings.Repeat("|---", len(row)))
		}
	}
	p.WriteByte('\n')
}

func (p *markdownPage) code(language, text string) {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	fmt.Fprintf(p, "%s%s\n%s\n%s\n\n", fence, language, strings.TrimSuffix(term.Block(text), "\n"), fence)
}

// inline escapes markup. A bare address still becomes a link, as a paper's should.
func inline(text string) string {
	characters := []rune(term.Line(text, 0))
	var safe strings.Builder
	for i, r := range characters {
		inWord := i > 0 && i+1 < len(characters) && isWord(characters[i-1]) && isWord(characters[i+1])
		if r == '<' {
			safe.WriteString("&lt;")
			continue
		}
		if strings.ContainsRune("\\`*[]>|#~&$", r) || r == '_' && !inWord {
			safe.WriteByte('\\')
		}
		safe.WriteRune(r)
	}
	return safe.String()
}

func isWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// List lays out benchmarks for a terminal, with maintenance tasks apart.
func List(benchmarks []Summary) string {
	measuring := [][]string{{"Benchmark", "Version", "Title", "Tags"}}
	maintenance := [][]string{{"Maintenance task", "Version", "Title"}}
	for _, b := range benchmarks {
		if b.Maintenance {
			maintenance = append(maintenance, []string{b.Name, b.Version, b.Title})
		} else {
			measuring = append(measuring, []string{b.Name, b.Version, b.Title, strings.Join(b.Tags, ", ")})
		}
	}
	var p textPage
	for _, rows := range [][][]string{measuring, maintenance} {
		if len(rows) > 1 {
			p.table(rows)
		}
	}
	return strings.TrimSuffix(p.String(), "\n")
}
