package custom

import (
	"cmp"
	"context"
	"slices"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// needs is what a protocol asks of the data.
type needs struct {
	// fields are the columns that templates name.
	fields []reference
	// choices makes each row a multiple-choice question, whose target is written
	// in this way.
	choices string
	// selectAll makes the options that a row lists one answer, not one each.
	selectAll bool
	// wholeTarget makes a list or an object one answer.
	wholeTarget bool
	// patterns means that the targets are regular expressions.
	patterns bool
	// targetChecks refuse a target that a scorer could not use.
	targetChecks                                     []func(string) error
	optionalTarget, keepSpace, numeric, expectImages bool
}

// reference is a column, and the key of the definition that names it.
type reference struct {
	key, column string
	required    bool
}

// loader opens the data under one choice of settings.
type loader struct {
	*definition
	needs
	settings steelyard.ConfigureRequest
}

func (l *loader) load(ctx context.Context) (steelyard.Data, error) {
	found, err := l.locate(ctx)
	if err != nil {
		return steelyard.Data{}, err
	}
	r, err := l.open(ctx, found)
	if err != nil {
		return steelyard.Data{}, err
	}
	s, err := l.survey(ctx, r)
	if err != nil {
		r.table.Close()
		return steelyard.Data{}, err
	}
	found.source.Digest = s.digest
	return steelyard.Data{Source: found.source, Close: r.table.Close, Samples: r.samples(s.admit)}, nil
}

// open looks at the table twice: first for the columns that were left to their
// defaults, and then knowing all that it must hold.
func (l *loader) open(ctx context.Context, found located) (*reader, error) {
	request := dataset.OpenRequest{Paths: found.paths[:1], Required: []string{cmp.Or(l.Columns.Question, "question")}, Sheet: l.Source.Sheet}
	first, err := dataset.Open(ctx, request)
	if err != nil {
		// Without the requirement, a missing column is told from a bad file.
		if first, err = dataset.Open(ctx, dataset.OpenRequest{Paths: request.Paths, Sheet: request.Sheet}); err != nil {
			return nil, err
		}
	}
	defer first.Close()
	r := &reader{loader: l, columns: l.withDefaults(first)}
	if l.expectImages && len(r.columns.Image)+len(r.columns.OptionalImages) == 0 {
		l.settings.Notify.Warnf("%s has no image column, so the model sees only the questions; name one under columns.image", found.paths[0])
	}

	request = dataset.OpenRequest{Paths: found.paths, ImageDir: found.imageDir, Decimal: l.Source.Decimal, Sheet: l.Source.Sheet}
	for _, ref := range r.references() {
		if !first.Has(ref.column) {
			return nil, l.errorf(ref.key, "in %s: %w", found.paths[0], steelyard.Unknown("column", ref.column, first.Columns()))
		}
		if ref.required {
			request.Required = append(request.Required, ref.column)
		}
	}
	if l.numeric {
		request.Numeric = append([]string{r.columns.Target}, r.columns.AlsoAccepted...)
	}
	r.table, err = dataset.Open(ctx, request)
	return r, err
}

func (l *loader) withDefaults(table *dataset.Table) columns {
	present := func(names ...string) []string {
		names = slices.DeleteFunc(names, func(name string) bool { return !table.Has(name) })
		return names[:min(len(names), 1)]
	}
	c := l.Columns
	c.Question = cmp.Or(c.Question, "question")
	c.Target = cmp.Or(c.Target, cmp.Or(present("target", "answer")...))
	if !l.optionalTarget {
		c.Target = cmp.Or(c.Target, "answer")
	}
	// A key with no value turns its default off.
	if l.lines["columns.id"] == 0 {
		c.ID = cmp.Or(present("id")...)
	}
	if l.lines["columns.image"] == 0 && len(c.OptionalImages) == 0 {
		c.Image = present("image", "images")
	}
	if l.choices != "" && len(c.Choices) == 0 {
		c.Choices = []string{"choices"}
	}
	return c
}
