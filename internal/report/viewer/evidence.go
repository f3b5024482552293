package viewer

import (
	"encoding/base64"
	"html/template"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// exhibits is a verdict's evidence, in the rows in which a page shows it.
type exhibits struct {
	Remarks, Results, Inputs []exhibit
	// HasResult means that what the answer produced is known, which says more than a traceback does.
	HasResult bool
}

type exhibit struct {
	Title, Text string
	// Tone is a class of the style sheet.
	Tone  string
	Image template.URL
}

func arrange(score steelyard.Score) exhibits {
	var all exhibits
	gist, _, _ := strings.Cut(score.Explanation, "\n\n")
	for _, e := range score.Evidence {
		shown := exhibit{Title: e.Name, Text: e.Text, Image: dataURL(e.Image)}
		switch e.Name {
		case steelyard.EvidenceProduced:
			shown.Title, shown.Tone = "What the answer produced", string(score.Outcome)
			all.Results, all.HasResult = slices.Insert(all.Results, 0, shown), true
		case steelyard.EvidenceExpected:
			shown.Title, shown.Tone = "What was expected", string(steelyard.Correct)
			all.Results = append(all.Results, shown)
		case steelyard.EvidenceInput:
			shown.Title = "The test's input"
			all.Inputs = append(all.Inputs, shown)
		default: // the explanation may have quoted it
			if shown.Image != "" || !strings.HasSuffix(gist, e.Text) {
				all.Remarks = append(all.Remarks, shown)
			}
		}
	}
	if !all.HasResult { // which leaves room beside what was expected
		all.Results, all.Inputs = append(all.Inputs, all.Results...), nil
	}
	return all
}

// fit leaves out the images for which there is no room, and returns the bytes of the others.
func (all exhibits) fit(room int) (used int) {
	for _, row := range [][]exhibit{all.Results, all.Remarks, all.Inputs} {
		for i, shown := range row {
			if size := base64.StdEncoding.DecodedLen(len(shown.Image)); size <= room-used {
				used += size
			} else {
				row[i].Image, row[i].Text = "", "[This report has no room for more images. The viewer shows them.]\n"+shown.Text
			}
		}
	}
	return used
}

// dataURL is empty for anything but an image that can hold no script.
func dataURL(image []byte) template.URL {
	kind, safe := imageType(image)
	if !safe {
		return ""
	}
	return template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(image))
}
