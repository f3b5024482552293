package custom

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// survey is what only the whole of the data can tell.
type survey struct {
	digest     string
	breakdowns []breakdown
	// several means that a question may have several right options.
	several bool
}

// breakdown is the subsets, or one group.
type breakdown struct {
	name string
	// wanted are the values that the parameters keep; none keeps all.
	wanted []string
	// spellings holds the first spelling of each value, by its labelKey.
	spellings map[string]string
}

// labelKey is the same for labels that differ in letter case, width, spacing or a final full stop.
func labelKey(label string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(strings.ToLower(width.Fold.String(label))), " "), ".")
}

func (b breakdown) value(sample *steelyard.Sample) string {
	if b.name == subsetParam {
		return sample.Subset
	}
	return sample.Groups[b.name]
}

// survey reads every row once, so that a bad one is met before any model call.
func (l *loader) survey(ctx context.Context, r *reader) (*survey, error) {
	s := &survey{several: l.selectAll}
	for _, group := range append(pairs{{name: subsetParam}}, l.Groups...) {
		s.breakdowns = append(s.breakdowns, breakdown{group.name, l.settings.Params.List(group.name), map[string]string{}})
	}
	ids, warned := map[string]bool{}, map[string]bool{}
	samples := r.samples(func(sample *steelyard.Sample, row *dataset.Row) bool {
		warnOnce := func(format, value string) {
			if !warned[format] {
				warned[format] = true
				l.settings.Notify.Warnf("%s: "+format, row.Where(), value)
			}
		}
		if ids[sample.ID] {
			warnOnce("the id %.80q is used twice", sample.ID)
		}
		ids[sample.ID] = true
		switch answers, doubtful := l.listedIn(sample.Target, l.needs); {
		case doubtful && answers == nil:
			warnOnce("a target such as %.80q is read as one answer; set source.target_lists to always if it lists several, or else to never", sample.Target)
		case doubtful:
			warnOnce("a target such as %.80q is read as several accepted answers; set source.target_lists to never if it is one, or else to always", sample.Target)
		case l.choices != "" && len(sample.AlsoAccepted) > 0 && len(r.columns.AlsoAccepted) == 0:
			warnOnce("any one of the choices %s is accepted; if a reply must pick them all, use the multi_select scorer", strings.Join(targetsOf(*sample), ", "))
		}
		s.several = s.several || l.choices != "" && slices.ContainsFunc(targetsOf(*sample), func(target string) bool { return len(target) > 1 })
		for _, b := range s.breakdowns {
			if value := b.value(sample); b.spellings[labelKey(value)] == "" {
				b.spellings[labelKey(value)] = value
			}
		}
		return true
	})
	var err error
	if s.digest, err = dataset.Verify(ctx, dataset.VerifyRequest{Name: l.Name, Samples: samples, Want: l.Source.Digest, Notify: l.settings.Notify}); err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, l.errorf("source", "the data has no rows")
	}
	for _, b := range s.breakdowns {
		for _, wanted := range b.wanted {
			if _, ok := b.spellings[labelKey(wanted)]; !ok {
				return nil, steelyard.Unknown(b.name, wanted, slices.Sorted(maps.Values(b.spellings)))
			}
		}
	}
	return s, nil
}

// admit brings a sample into line with the others, and reports whether the filters keep it.
func (s *survey) admit(sample *steelyard.Sample, _ *dataset.Row) bool {
	if s.several {
		sample.Metadata[severalKey] = "one or more"
	}
	for _, b := range s.breakdowns {
		key := labelKey(b.value(sample))
		if len(b.wanted) > 0 && !slices.ContainsFunc(b.wanted, func(wanted string) bool { return labelKey(wanted) == key }) {
			return false
		}
		if b.name == subsetParam {
			sample.Subset = b.spellings[key]
		} else {
			sample.Groups[b.name] = b.spellings[key]
		}
	}
	return true
}
