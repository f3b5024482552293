package card

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/authoring/lint"
)

// page is a format in which a card is laid out. Whatever it is given stays text.
type page interface {
	heading(level int, text string)
	paragraph(text string)
	// table takes the header first.
	table(rows [][]string)
	facts(pairs [][]string)
	code(language, text string)
	fmt.Stringer
}

// Text lays the card out for a terminal.
func (c Card) Text() string { return c.write(&textPage{}) }

// Markdown lays the card out as a page of documentation.
func (c Card) Markdown() string { return c.write(&markdownPage{}) }

func (c Card) write(p page) string {
	p.heading(1, c.Title)
	for paragraph := range strings.SplitSeq(c.Description, "\n\n") {
		p.paragraph(paragraph)
	}
	p.facts(c.facts())
	for _, note := range c.Notes {
		if !strings.Contains(c.Description, note) {
			p.paragraph("Note: " + note)
		}
	}
	c.writeParameters(p)
	if c.PromptTemplate != "" {
		p.heading(2, "Prompt template")
		p.code("text", c.PromptTemplate)
	}
	if len(c.Alternates) > 0 {
		p.heading(2, "Scores beside the headline")
		var pairs [][]string
		for _, alternate := range c.Alternates {
			pairs = append(pairs, []string{alternate.Name, alternate.Description})
		}
		p.facts(pairs)
	}
	if len(c.Causes) > 0 {
		p.heading(2, "Why answers fail")
		var pairs [][]string
		for _, cause := range c.Causes {
			pairs = append(pairs, []string{cause.Name, cause.Advice})
		}
		p.facts(pairs)
	}
	if c.Sample != nil {
		p.heading(2, "Sample")
		p.code("json", asJSON(c.Sample, "  "))
	}
	c.writeStatistics(p)
	c.writeChecks(p)
	if len(c.Changes) > 0 {
		p.heading(2, "Changes")
		for _, change := range c.Changes {
			p.paragraph(change)
		}
	}
	return strings.TrimRight(p.String(), "\n") + "\n"
}

func (c Card) facts() [][]string {
	shots, sampling := fmt.Sprintf("%d-shot", c.Shots), asJSON(c.Generation, "")
	if sampling == "{}" {
		sampling = "the server's defaults"
	}
	if c.Maintenance {
		shots, sampling = "", ""
	}
	return slices.DeleteFunc([][]string{
		{"Name", c.Name},
		{"Version", c.Version},
		{"Tags", strings.Join(c.Tags, ", ")},
		{"Paper", c.Paper},
		{"Data", c.Source},
		{"Revision", c.Revision},
		{"Split", c.Split},
		{"Licence", c.License},
		{"Metric", c.Metric},
		{"Protocol", c.Protocol},
		{"Departures", strings.Join(c.Departures, ", ")},
		{"Shots", shots},
		{"Sampling", sampling},
		{"Packages", strings.Join(c.Packages, ", ")},
	}, func(pair []string) bool { return pair[1] == "" })
}

func asJSON(value any, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err.Error()
	}
	return strings.TrimSpace(text.String())
}

func (c Card) writeParameters(p page) {
	if len(c.Parameters) == 0 {
		return
	}
	p.heading(2, "Parameters")
	rows := [][]string{{"-T", "Default", "Meaning"}}
	for _, param := range c.Parameters {
		meaning := strings.TrimSuffix(param.Description, ".")
		if choices := strings.Join(param.Choices, ", "); choices != "" && param.Type == "list" {
			meaning += " (any of " + choices + ")"
		} else if choices != "" {
			meaning += " (one of " + choices + ")"
		}
		rows = append(rows, []string{param.Name, cmp.Or(param.Default, "none"), meaning})
	}
	p.table(rows)
}

func (c Card) writeStatistics(p page) {
	p.heading(2, "Statistics")
	stats := c.Statistics
	if stats == nil {
		p.paragraph("steelyard info computes statistics and shows a sample when it has the data. This card has none: " + c.NoData + ".")
		return
	}
	p.paragraph("Computed from the data (" + strings.TrimSpace(stats.Source.Location+" "+stats.Source.Revision) + "). Prompt lengths are in characters.")
	parts := []Part{stats.Part}
	if len(stats.Subsets) > 1 {
		parts = append(parts, stats.Subsets...)
	}
	rows := [][]string{{"Subset", "Samples", "Prompt mean", "Prompt min", "Prompt max"}}
	for _, part := range parts {
		length := part.PromptLength
		rows = append(rows, []string{
			cmp.Or(part.Name, "all"), strconv.Itoa(part.Samples), fmt.Sprintf("%.2f", length.Mean), strconv.Itoa(length.Min), strconv.Itoa(length.Max),
		})
	}
	p.table(rows)
	if images := stats.Images; images != nil {
		pairs := [][]string{
			{"Images", strconv.Itoa(images.Count)},
			{"Images per sample", fmt.Sprintf("min %d, max %d, mean %g", images.PerSample.Min, images.PerSample.Max, images.PerSample.Mean)},
		}
		if images.Missing > 0 {
			pairs = append(pairs, []string{"Missing images", fmt.Sprintf("%d, skipped", images.Missing)})
		}
		if images.Missing < images.Count {
			pairs = append(pairs, []string{"Resolution", images.Smallest + " to " + images.Largest}, []string{"Formats", strings.Join(images.Formats, ", ")})
		}
		p.facts(pairs)
	}
}

func (c Card) writeChecks(p page) {
	p.heading(2, "Checks")
	rows := [][]string{{"Rule", "Result", "Detail"}}
	var needData []string
	for _, result := range c.Checks {
		if result.Status == lint.Skipped && result.Message == c.NoData {
			needData = append(needData, result.Rule)
		} else {
			rows = append(rows, []string{result.Rule, string(result.Status), result.Message})
		}
	}
	p.table(rows)
	if needData != nil {
		p.paragraph("Skipped for want of the data: " + strings.Join(needData, ", ") + ".")
	}
}
