package viewer

import (
	"html/template"
	"regexp"
	"strings"
	"sync"
)

// pythonTokens has a group for each class of the style sheet. A string may be
// left open: much of what models write does not parse.
var pythonTokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`(?P<comment>#.*)`,
		`(?P<string>(?:\b[rbfuRBFU]{1,2})?(?:(?s:""".*?(?:"""|$)|'''.*?(?:'''|$))|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?))`,
		`(?P<keyword>\b(?:and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield)\b)`,
		`(?P<constant>\b(?:True|False|None|\d[\w.]*)\b)`,
		`(?P<call>\b[A-Za-z_]\w*)\(`,
	}, "|"))
})

// highlightPython escapes code and marks up its tokens. No element spans two lines.
func highlightPython(code string) template.HTML {
	code = strings.TrimRight(strings.TrimLeft(visible(code), "\n"), " \t\n")
	var html strings.Builder
	done := 0
	classes := pythonTokens().SubexpNames()
	for _, match := range pythonTokens().FindAllStringSubmatchIndex(code, -1) {
		for group := 1; group < len(classes); group++ {
			if start, end := match[2*group], match[2*group+1]; start >= 0 {
				html.WriteString(template.HTMLEscapeString(code[done:start]))
				open := `<span class="` + classes[group] + `">`
				html.WriteString(open + strings.ReplaceAll(template.HTMLEscapeString(code[start:end]), "\n", "</span>\n"+open) + "</span>")
				done = end
			}
		}
	}
	html.WriteString(template.HTMLEscapeString(code[done:]))
	return template.HTML(html.String())
}

type codeLine struct {
	Number int
	HTML   template.HTML
	Failed bool
}

// numberLines highlights code line by line. The empty lines at its start are counted, and not shown.
func numberLines(code string, failed int) []codeLine {
	text := visible(code)
	number := len(text) - len(strings.TrimLeft(text, "\n"))
	var lines []codeLine
	for html := range strings.Lines(string(highlightPython(code))) {
		number++
		lines = append(lines, codeLine{number, template.HTML(html), number == failed})
	}
	return lines
}
