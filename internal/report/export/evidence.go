package export

import (
	"fmt"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

func (r *record) addEvidence(score steelyard.Score) {
	r.Line, r.evidence = score.Line, score.Evidence
	fields := map[string]*string{
		steelyard.EvidenceInput: &r.Input, steelyard.EvidenceProduced: &r.Produced,
		steelyard.EvidenceExpected: &r.Expected, steelyard.EvidenceDifference: &r.Difference,
	}
	for _, e := range score.Evidence {
		if field := fields[e.Name]; field != nil && *field == "" {
			*field = textOf(e)
		}
	}
}

// evidenceText gives each piece of evidence a paragraph.
func (r record) evidenceText() string {
	var text strings.Builder
	for _, e := range r.evidence {
		fmt.Fprintf(&text, "Evidence, %s:\n%s\n\n", e.Name, textOf(e))
	}
	return text.String()
}

func textOf(e steelyard.Evidence) string {
	if e.Text == "" && len(e.Image) > 0 {
		return "[An image, which the viewer and the HTML export show.]"
	}
	return e.Text
}
