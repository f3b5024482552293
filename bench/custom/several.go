package custom

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/steelyard-eval/steelyard"
)

// This file has the scorers that stand beside the headline's.

// listedScorer is one item of a list of scorers, with the lines of its own keys.
type listedScorer struct {
	spec  scorerSpec
	lines map[string]int
}

// namedRule is a scorer whose verdicts are one of the task's alternates.
type namedRule struct {
	name string
	*protocol
}

// decodeScorers reads a list of scorers, of which the first is the headline's.
func (d *definition) decodeScorers(items []*yaml.Node) error {
	const most = 20
	if len(items) > most {
		return d.errorf("scorer", "it lists %d scorers, and the limit is %d", len(items), most)
	}
	for i, item := range items {
		own := &definition{file: d.file, lines: map[string]int{"scorer": item.Line}}
		if err := own.decodeStruct(cmp.Or(item.Alias, item), reflect.ValueOf(&own.Scorer).Elem(), "scorer"); err != nil {
			return err
		}
		if i == 0 {
			d.Scorer = own.Scorer
			maps.Copy(d.lines, own.lines)
		} else {
			d.beside = append(d.beside, listedScorer{own.Scorer, own.lines})
		}
	}
	return nil
}

// addScorersBeside follows addScorer. The headline's scorer alone decides the
// default prompt and extractor, and how the data is read.
func (d *definition) addScorersBeside(p *protocol) error {
	p.task.Metric = cmp.Or(strings.TrimSpace(d.Scorer.Name), p.task.Metric)
	taken := []string{fold(p.task.Metric), tolerantRule}
	for _, listed := range d.beside {
		own, rule := *d, &protocol{}
		own.Scorer, own.lines = listed.spec, listed.lines
		if err := own.addScorer(rule); err != nil {
			return err
		}
		if rule.needs.patterns || rule.needs.choices != "" || rule.task.Environment != nil {
			return own.errorf("scorer", "%s reads the data in its own way, so it can only be the first scorer", listed.spec.Type)
		}
		name := cmp.Or(strings.TrimSpace(listed.spec.Name), strings.ToLower(listed.spec.Type))
		if slices.Contains(taken, fold(name)) {
			return own.errorf("scorer.name", "%q is the name of another score; give this scorer its own, as in name: strict", name)
		}
		taken = append(taken, fold(name))
		p.beside = append(p.beside, namedRule{name, rule})
		firstJudge := rule.task.Roles != nil && p.task.Roles == nil
		p.task.Alternates = append(p.task.Alternates, steelyard.Alternate{Name: name, Description: "the " + listed.spec.Type + " scorer", Opinion: firstJudge})
		p.task.Roles = slices.Compact(append(p.task.Roles, rule.task.Roles...))
		p.needs.fields = append(p.needs.fields, rule.needs.fields...)
		p.needs.targetChecks = append(p.needs.targetChecks, rule.needs.targetChecks...)
	}
	return nil
}

func (p *protocol) scoreBeside(ctx context.Context, req steelyard.ScoreRequest, answer string, score *steelyard.Score) (err error) {
	for _, rule := range p.beside {
		var verdict steelyard.Score
		if !isBlank(answer) {
			if verdict, err = rule.scoreAnswer(ctx, req, answer); err != nil {
				return fmt.Errorf("the scorer %s: %w", rule.name, err)
			}
		}
		setAlternate(score, rule.name, verdict)
	}
	return nil
}

// setAlternate records another rule's verdict beside a score.
func setAlternate(score *steelyard.Score, name string, verdict steelyard.Score) {
	if score.Alternates == nil {
		score.Alternates = map[string]bool{}
	}
	score.Alternates[name] = verdict.Outcome == steelyard.Correct
	delete(score.AlternateValues, name)
	if verdict.Value != nil {
		if score.AlternateValues == nil {
			score.AlternateValues = map[string]float64{}
		}
		score.AlternateValues[name] = *verdict.Value
	}
}
