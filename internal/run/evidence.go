package run

import (
	"bytes"
	"fmt"
	"image/png"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// The limits on a score's evidence, which an answer's process may have written.
const (
	mostEvidence      = 12
	mostEvidenceName  = 60
	mostEvidenceText  = 8000
	mostEvidenceBytes = 256 << 10
	mostEvidenceSide  = 2000
)

// boundEvidence makes a score's evidence safe to store and to show. It never changes the verdict.
func boundEvidence(score steelyard.Score) steelyard.Score {
	if score.Line < 0 || score.Line > 1+strings.Count(score.Answer, "\n") {
		score.Line = 0
	}
	given := score.Evidence[:min(len(score.Evidence), mostEvidence)]
	score.Evidence = nil
	for _, e := range given {
		if fault := imageFault(e.Image); fault != "" {
			e.Image, e.Text = nil, strings.TrimSpace("[An image was left out: "+fault+".]\n"+e.Text)
		}
		e.Name, e.Text = cutText(e.Name, mostEvidenceName), cutText(e.Text, mostEvidenceText)
		score.Evidence = append(score.Evidence, e)
	}
	return score
}

func imageFault(image []byte) string {
	if len(image) == 0 {
		return ""
	}
	if len(image) > mostEvidenceBytes {
		return fmt.Sprintf("it takes more than %d KiB", mostEvidenceBytes>>10)
	}
	if size, err := png.DecodeConfig(bytes.NewReader(image)); err == nil && max(size.Width, size.Height) > mostEvidenceSide {
		return fmt.Sprintf("it is more than %d pixels wide or high", mostEvidenceSide)
	}
	if _, err := png.Decode(bytes.NewReader(image)); err != nil {
		return "it is not a PNG file"
	}
	return ""
}

// cutText returns valid UTF-8 of at most that many characters.
func cutText(text string, most int) string {
	characters := []rune(text[:min(len(text), 4*most+1)])
	if len(characters) > most {
		characters = append(characters[:most-1], '…')
	}
	return string(characters)
}
