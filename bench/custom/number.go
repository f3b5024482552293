package custom

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/bench/internal/lenient"
)

// closeness is how far a number may be from its target. The arithmetic is exact,
// so 1.1 is within 0.1 of 1, and long numbers that differ in the last digit are unequal.
type closeness struct{ absolute, relative *big.Rat }

func (d *definition) closeness() (closeness, error) {
	read := func(key, value string) (*big.Rat, error) {
		// A small amount may have a decimal comma, as in the other settings.
		if fraction, ok := strings.CutPrefix(value, "0,"); ok {
			value = "0." + fraction
		}
		if n, ok := exactNumber(cmp.Or(value, "0")); ok && n.Sign() >= 0 {
			return n, nil
		}
		return new(big.Rat), d.errorf(key, "%q is not a number from 0, such as 0.5 or 2%%", value)
	}
	absolute, absoluteErr := read("scorer.absolute", d.Scorer.Absolute)
	relative, err := read("scorer.relative", d.Scorer.Relative)
	if relative.Cmp(big.NewRat(1, 1)) >= 0 {
		err = d.errorf("scorer.relative", "%q would accept 0 for any target; write a share under 1, such as 0.05 or 5%%", d.Scorer.Relative)
	}
	return closeness{absolute, relative}, cmp.Or(absoluteErr, err)
}

// margin is the wider of the two tolerances.
func (c closeness) margin(target *big.Rat) *big.Rat {
	share := new(big.Rat).Mul(c.relative, new(big.Rat).Abs(target))
	if share.Cmp(c.absolute) > 0 {
		return share
	}
	return c.absolute
}

func (c closeness) accepts(answer, target string) bool {
	got, answerIsNumber := exactNumber(answer)
	want, targetIsNumber := exactNumber(target)
	return answerIsNumber && targetIsNumber && got.Abs(got.Sub(got, want)).Cmp(c.margin(want)) <= 0
}

// The digits are bounded, since exact arithmetic on 1e999999999 would never end.
var plainNumber = regexp.MustCompile(`^([-+−]?)\p{Sc}?((?:[1-9]\d{0,2}(?:,\d{3}){1,100}|\d{1,400})(?:\.\d{0,400})?|\.\d{1,400})([eE][-+]?\d{1,3})? ?(?:(%)|\p{Sc})?$`)

// exactNumber reads a number as a spreadsheet shows one. A percent sign divides it by 100.
func exactNumber(text string) (*big.Rat, bool) {
	match := plainNumber.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return nil, false
	}
	n, ok := new(big.Rat).SetString(strings.NewReplacer("−", "-", ",", "").Replace(match[1] + match[2] + match[3]))
	if ok && match[4] != "" {
		n.Quo(n, big.NewRat(100, 1))
	}
	return n, ok
}

func (d *definition) addNumber(p *protocol) error {
	within, err := d.closeness()
	p.needs.numeric = true
	p.requireOfTargets(func(target string) error {
		if _, ok := exactNumber(asItLooks(target)); !ok {
			return fmt.Errorf("the target %.80q is not a number; correct it, or use the relaxed scorer, which takes text too", target)
		}
		return nil
	})
	p.scoreAnswer = func(_ context.Context, req steelyard.ScoreRequest, answer string) (steelyard.Score, error) {
		if _, ok := exactNumber(asItLooks(answer)); !ok {
			return steelyard.Score{Outcome: steelyard.Unparsed, Cause: "no_number", Explanation: fmt.Sprintf("%.200q is not a number", answer)}, nil
		}
		return verdict(targetsOf(req.Sample), answer, "close enough to", within.accepts), nil
	}
	p.tolerate = within.tolerate
	return err
}

func (c closeness) tolerate(sample steelyard.Sample, answer string) (string, bool) {
	bare, removed := lenient.Undress(answer)
	for _, target := range targetsOf(sample) {
		if c.accepts(bare, target) {
			return cmp.Or(removed, "spacing or punctuation"), true
		}
		if want, ok := exactNumber(target); ok && want.Sign() != 0 {
			share, _ := new(big.Rat).Quo(c.margin(want), new(big.Rat).Abs(want)).Float64()
			if obstacle, ok := lenient.Match(answer, []string{target}, share); ok {
				return obstacle, true
			}
		}
	}
	return lenient.Match(answer, targetsOf(sample), 0)
}
