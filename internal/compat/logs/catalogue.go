package logs

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// catalogue finds a log's samples in the data set, which knows their ids and clusters.
type catalogue struct {
	byQuestion map[string][]entry
	bySlot     map[slot]steelyard.Sample
}

type entry struct {
	slot   slot
	sample steelyard.Sample
}

func newCatalogue(data steelyard.Data, positional bool) (*catalogue, error) {
	c := &catalogue{byQuestion: map[string][]entry{}, bySlot: map[slot]steelyard.Sample{}}
	positions := map[string]int{}
	for sample, err := range data.Samples {
		if err != nil {
			return nil, err
		}
		at := slot{id: sample.ID}
		if positional {
			at = slot{subset: sample.Subset, id: strconv.Itoa(positions[sample.Subset])}
			positions[sample.Subset]++
		}
		question := strings.TrimSpace(sample.Question)
		c.byQuestion[question], c.bySlot[at] = append(c.byQuestion[question], entry{at, sample}), sample
	}
	return c, nil
}

// find returns the sample that a record is, among those whose ids are free.
func (c *catalogue) find(r record, taken map[string]bool) (steelyard.Sample, bool) {
	candidates := slices.DeleteFunc(slices.Clone(c.byQuestion[strings.TrimSpace(r.sample.Question)]), func(e entry) bool {
		// A reply that was never reviewed comes without its target.
		otherTarget := r.sample.Target != "" && strings.TrimSpace(e.sample.Target) != strings.TrimSpace(r.sample.Target)
		return otherTarget || e.slot.subset != r.slot.subset || taken[e.sample.ID]
	})
	// Many charts are asked the same question, and a few rows repeat exactly.
	for _, alike := range []func(entry) bool{
		func(e entry) bool { return slices.EqualFunc(e.sample.Images, r.sample.Images, sameImage) },
		func(e entry) bool { return e.slot == r.slot },
	} {
		if len(candidates) > 1 && slices.ContainsFunc(candidates, alike) {
			candidates = slices.DeleteFunc(candidates, func(e entry) bool { return !alike(e) })
		}
	}
	if len(candidates) == 0 {
		return steelyard.Sample{}, false
	}
	return candidates[0].sample, true
}

func sameImage(a, b steelyard.Image) bool {
	if a.Read == nil || b.Read == nil {
		return false
	}
	first, errA := a.Read()
	second, errB := b.Read()
	return errA == nil && errB == nil && bytes.Equal(first, second)
}
