package viewer

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// A facet is a filter of the sample list. Its values are those that a class of rows passes.
type facet struct {
	name, label string
	values      func(*report.Class) []string
}

// failed is the choice of every outcome but correct.
const failed = "not_correct"

func facets() []facet {
	return []facet{
		{"outcome", "Outcome", func(c *report.Class) []string {
			if outcome := shownOutcome(c.Outcome, c.Cause); outcome == steelyard.Correct || outcome == waiting {
				return []string{string(outcome)}
			}
			if report.IsPartial(c.Value) {
				return []string{string(c.Outcome), failed, "partial_credit"}
			}
			return []string{string(c.Outcome), failed}
		}},
		{"group", "Group", func(c *report.Class) []string { return traits(c.Groups) }},
		{"cause", "Cause", func(c *report.Class) []string { return []string{c.Cause} }},
		{"label", "Label", func(c *report.Class) []string { return traits(c.Labels) }},
		{"rule", "Differs under", func(c *report.Class) (rules []string) {
			for rule := range c.Alternates {
				if c.ValueUnder(rule) != c.Value {
					rules = append(rules, rule)
				}
			}
			return rules
		}},
	}
}

func trait(name, value string) string { return name + ":" + value }

func traits(values map[string]string) (all []string) {
	for name, value := range values {
		all = append(all, trait(name, value))
	}
	return all
}

// filtered returns the run's address with the request's filters, and the
// indexes of the entries that pass them.
func (r *openRun) filtered(ctx context.Context, s subject, query url.Values) (address, []int, error) {
	verdicts, here := s.Result.Verdicts, s.Here.With("q", strings.TrimSpace(query.Get("q")))
	hidden := map[*report.Class]bool{}
	for _, f := range facets() {
		here = here.keeping(query, f.name)
		for _, class := range verdicts.Classes {
			if wanted := query.Get(f.name); wanted != "" && !slices.Contains(f.values(class), wanted) {
				hidden[class] = true
			}
		}
	}
	var found map[store.Key]bool
	if text := here.Get("q"); text != "" {
		var err error
		if found, err = r.Search(ctx, verdicts.Task, text); err != nil {
			return here, nil, err
		}
	}
	var passing []int
	for i, entry := range verdicts.Entries {
		if !hidden[entry.Class] && (found == nil || found[entry.Key]) {
			passing = append(passing, i)
		}
	}
	return here, passing, nil
}

type menu struct {
	Name, Label string
	Options     []option
}

type option struct {
	Value, Text string
	Selected    bool
}

func menus(verdicts *report.Verdicts, query url.Values) []menu {
	const mostOptions = 200
	var all []menu
	for _, f := range facets() {
		values := map[string]bool{}
		for _, class := range verdicts.Classes {
			for _, value := range f.values(class) {
				if len(values) < mostOptions {
					values[value] = true
				}
			}
		}
		values[query.Get(f.name)] = true
		delete(values, "")
		m := menu{Name: f.name, Label: f.label}
		for _, value := range phrase.SortedKeys(values) {
			text := phrase.Words(value)
			if name, rest, isTrait := strings.Cut(value, ":"); isTrait {
				text = phrase.Words(name) + ": " + rest
			}
			m.Options = append(m.Options, option{value, text, value == query.Get(f.name)})
		}
		if len(m.Options) > 0 {
			all = append(all, m)
		}
	}
	return all
}

type samplesBody struct {
	Subject  subject
	Filtered address
	Menus    []menu
	Rows     []answer
	Steps    stepper
}

func (v *Viewer) samplesPage(r *http.Request) (page, error) {
	return v.aboutRun(r, "Samples", func(run *openRun, s subject) (page, error) {
		ctx, query, verdicts := r.Context(), r.URL.Query(), s.Result.Verdicts
		here, passing, err := run.filtered(ctx, s, query)
		if err != nil {
			return page{}, err
		}
		body := samplesBody{Subject: s, Filtered: here, Menus: menus(verdicts, query)}
		passing, body.Steps = paginate(passing, here.Samples(), query)
		for _, i := range passing {
			row, err := run.Row(ctx, verdicts.Task, verdicts.Entries[i].Key)
			if err != nil {
				return page{}, err
			}
			body.Rows = append(body.Rows, answer{Row: row, To: here.Sample(row.ID, row.Key.Epoch)})
		}
		return page{template: "samples", Body: body}, nil
	})
}
