package custom

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/bench/internal/lenient"
	"github.com/steelyard-eval/steelyard/dataset"
)

const listPrompt = "{question}\n\nEnd your reply with a line of the form \"ANSWER: items\", where items is the list alone, separated by commas."

var (
	bullet = regexp.MustCompile(`(?m)^[ \t]*(?:[-*•]|\d{1,3}[.)])[ \t]+`)
	// targetSeparators are tried in turn, so that an item may hold a later one.
	targetSeparators = []*regexp.Regexp{
		regexp.MustCompile(`\n`), regexp.MustCompile(`\|`), regexp.MustCompile(`[;；]`),
		regexp.MustCompile(`(?i),\s+(?:and\s)?|\sand\s|[，、]`), regexp.MustCompile(`,`),
	}
	anySeparator = regexp.MustCompile(`(?i)[\n|;；,，、]|\band\s`)
)

func (d *definition) addList(p *protocol) error {
	ignoreCase, err := d.yesOrNo("scorer.ignore_case", cmp.Or(d.Scorer.IgnoreCase, "true"))
	p.prompt, p.takesBullets, p.needs.wholeTarget = listPrompt, true, true
	p.asAnswer = func(target string) string { return strings.Join(listItems(target), ", ") }
	p.requireOfTargets(func(target string) error {
		if len(listItems(target)) == 0 {
			return fmt.Errorf("the target %.80q lists nothing; write a word such as none, and tell the model to", target)
		}
		return nil
	})
	loosely := matchItems(func(piece string) string {
		bare, _ := lenient.Undress(strings.Trim(piece, ` []{}"'`))
		return evenedOut(bare, true)
	})
	p.tolerate = func(sample steelyard.Sample, answer string) (string, bool) {
		bare, removed := lenient.Undress(answer)
		return cmp.Or(removed, "lists written another way"), loosely.accepts(sample, answer) || loosely.accepts(sample, bare)
	}
	return cmp.Or(err, d.creditUnlessOff(p, "list_f1", matchItems(func(piece string) string {
		return strings.TrimSuffix(evenedOut(piece, ignoreCase), ".")
	})))
}

// listItems reads a list in brackets, or else one with separators.
func listItems(text string) []string {
	text = strings.TrimSpace(text)
	items := []string{bullet.ReplaceAllString(text, "")}
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		items, _ = dataset.SplitCell(text)
	} else if i := slices.IndexFunc(targetSeparators, func(s *regexp.Regexp) bool { return s.MatchString(items[0]) }); i >= 0 {
		items = targetSeparators[i].Split(items[0], -1)
	}
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return slices.DeleteFunc(items, isBlank)
}

// matchItems measures the F1 of a list's items. A reply does not say which of its
// commas part items, so both sides are cut at every separator, and an item such
// as "Trinidad and Tobago" is found as a run of pieces.
func matchItems(normalize func(piece string) string) measure {
	piecesOf := func(items ...string) (pieces []string) {
		for _, item := range items {
			for _, piece := range anySeparator.Split(item, -1) {
				pieces = append(pieces, normalize(piece))
			}
		}
		return slices.DeleteFunc(pieces, isBlank)
	}
	type item struct {
		text   string
		pieces []string
	}
	return func(answer, target string) (float64, string) {
		var missing []item
		for _, text := range listItems(target) {
			if pieces := piecesOf(text); len(pieces) > 0 {
				missing = append(missing, item{text, pieces})
			}
		}
		slices.SortStableFunc(missing, func(a, b item) int { return len(b.pieces) - len(a.pieces) })
		wanted := len(missing)
		var extra, lacked []string
		for rest := piecesOf(listItems(answer)...); len(rest) > 0; {
			i := slices.IndexFunc(missing, func(m item) bool { return slices.Equal(m.pieces, rest[:min(len(rest), len(m.pieces))]) })
			if i < 0 {
				extra, rest = append(extra, rest[0]), rest[1:]
				continue
			}
			rest = rest[len(missing[i].pieces):]
			missing = slices.Delete(missing, i, i+1)
		}
		for _, m := range missing {
			lacked = append(lacked, m.text)
		}
		found := wanted - len(missing)
		why := fmt.Sprintf("the answer has %d of the %d items", found, wanted)
		if len(lacked) > 0 {
			why += "; it lacks " + someOf(lacked)
		}
		if len(extra) > 0 {
			why += "; it adds " + someOf(extra)
		}
		return f1(found, found+len(extra), wanted), why
	}
}
