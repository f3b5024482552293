package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/report/phrase"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// worthSaying is the least loss, in points, that earns a sentence.
const worthSaying = 1.0

// advise says in plain sentences what a user could do about the score.
func (r *Result) advise() []string {
	if r.Maintenance || r.Judged() == 0 {
		return nil
	}
	return slices.DeleteFunc([]string{
		r.onTruncation(), r.onOnlyReasoning(), r.onEmptyReplies(), r.onFormat(), r.onExtraction(), r.onUnparsed(), r.onRefusals(), r.onTimeouts(),
		r.onYears(), r.onPerturbations(), r.onPrecision(),
	}, func(sentence string) bool { return sentence == "" })
}

func (r *Result) points(rows int) float64 { return 100 * float64(rows) / float64(r.N) }

func (r *Result) alternate(name string) Alternate {
	for _, alternate := range r.Diagnosis.Alternates {
		if alternate.Name == name {
			return alternate
		}
	}
	return Alternate{}
}

func (r *Result) onTruncation() string {
	if r.points(r.Outcomes.Truncated) < worthSaying {
		return ""
	}
	limit := "the server's token cap"
	if r.Generation.MaxTokens > 0 {
		limit = "the cap of " + phrase.Count(r.Generation.MaxTokens) + " tokens"
	}
	if r.Replies.cutInReasoning > 0 {
		limit += " (" + phrase.Count(r.Replies.cutInReasoning) + " while still reasoning)"
	}
	return fmt.Sprintf("%s cut off at %s, which cost up to %s: raise --max-tokens.",
		phrase.Plural(r.Outcomes.Truncated, "reply was", "replies were"), limit, pointsInWords(r.points(r.Outcomes.Truncated)))
}

// onOnlyReasoning leaves the replies that were cut off to [Result.onTruncation].
func (r *Result) onOnlyReasoning() string {
	lost := causeNamed(r.Diagnosis.Causes, store.CauseOnlyReasoning)
	if lost.Points < worthSaying {
		return ""
	}
	return fmt.Sprintf("%s only reasoning, which is never scored; that cost up to %s. Either the server's reasoning parser does not suit the model "+
		"and took the answer for reasoning, or a stop sequence fired inside the reasoning: check the parser, and the stop sequences that were sent.",
		phrase.Plural(lost.N, "reply holds", "replies hold"), pointsInWords(lost.Points))
}

func (r *Result) onEmptyReplies() string {
	lost := causeNamed(r.Diagnosis.Causes, store.CauseEmpty)
	if lost.Points < worthSaying {
		return ""
	}
	return fmt.Sprintf("%s empty, which cost up to %s. Check the server's log and chat template, and whether a stop sequence matches the start of a reply.",
		phrase.Plural(lost.N, "reply is", "replies are"), pointsInWords(lost.Points))
}

func (r *Result) onFormat() string {
	format := causeNamed(r.Diagnosis.Causes, formatCause)
	if format.Points < worthSaying {
		return ""
	}
	chiefly := ""
	if details := format.Details; len(details) > 0 && 2*details[0].N > format.N {
		chiefly = ", mostly " + details[0].Value
	} else if len(details) > 1 {
		chiefly = fmt.Sprintf(", most often %s and %s", details[0].Value, details[1].Value)
	}
	return fmt.Sprintf("%s were lost to format%s: the answer was right, but not written as the protocol requires.",
		pointsInWords(format.Points), chiefly)
}

func (r *Result) onExtraction() string {
	other := r.alternate(extractionRule)
	if 100*other.Delta < worthSaying {
		return ""
	}
	return fmt.Sprintf("The other protocol's way of extracting code would recover %s, for %s: those replies hold working code that this one misses.",
		pointsInWords(100*other.Delta), phrase.Percent(other.Score))
}

func (r *Result) onUnparsed() string {
	explained, unexplained := []string{formatCause, store.CauseOnlyReasoning, store.CauseEmpty}, 0
	for _, class := range r.Verdicts.Classes {
		if class.Outcome == steelyard.Unparsed && !slices.Contains(explained, class.Cause) && !class.Alternates[extractionRule] {
			unexplained += class.rows
		}
	}
	if r.points(unexplained) < 5*worthSaying {
		return ""
	}
	return fmt.Sprintf("No answer could be found in %s. Read a few with steelyard view: the model may not follow the prompt's format.",
		phrase.Plural(unexplained, "reply", "replies"))
}

func (r *Result) onRefusals() string {
	if r.points(r.Outcomes.Refused) < worthSaying {
		return ""
	}
	return fmt.Sprintf("The provider's filter blocked %s, which cost up to %s.",
		phrase.Plural(r.Outcomes.Refused, "reply", "replies"), pointsInWords(r.points(r.Outcomes.Refused)))
}

func (r *Result) onTimeouts() string {
	if r.points(r.Outcomes.Timeout) < worthSaying {
		return ""
	}
	return phrase.Plural(r.Outcomes.Timeout, "answer", "answers") +
		" ran out of time. If the machine was busy, judge them again with steelyard score and a longer --exec-timeout."
}

func (r *Result) onYears() string {
	years := r.alternate(exactYearRule)
	if -100*years.Delta < worthSaying {
		return ""
	}
	return fmt.Sprintf("%s come from wrong years that fall within the 5%% tolerance; with exact years the score is %s.",
		pointsInWords(-100*years.Delta), phrase.Percent(years.Score))
}

func (r *Result) onPerturbations() string {
	var drops []string
	for _, p := range r.Diagnosis.Perturbations {
		if p.Significant() && p.Delta < 0 {
			drops = append(drops, fmt.Sprintf("%s by %s", p.Name, pointsInWords(-100*p.Delta)))
		}
	}
	if len(drops) == 0 {
		return ""
	}
	return "Rewritten problems score below their originals (" + strings.Join(drops, ", ") +
		"). The rewrites may be harder, or the model may remember the originals."
}

func (r *Result) onPrecision() string {
	const wide = 0.2
	width := r.CI95[1] - r.CI95[0]
	if width < wide || r.Outcomes.Error > 0 {
		return ""
	}
	return fmt.Sprintf("With %s the interval is %s wide: use more before drawing conclusions.",
		phrase.Plural(r.Samples, "sample", "samples"), pointsInWords(100*width))
}

func pointsInWords(points float64) string {
	if math.Round(points*10) >= 100 {
		return fmt.Sprintf("%.0f points", points)
	}
	return fmt.Sprintf("%.1f points", points)
}
