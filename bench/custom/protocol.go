package custom

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// protocol is how a definition that extends nothing asks and judges.
type protocol struct {
	// task lacks only what depends on the run's settings.
	task  steelyard.Task
	needs needs
	// judge scores an answer that is not blank.
	judge func(ctx context.Context, req steelyard.ScoreRequest, answer string) (steelyard.Score, error)
	// prompt and extractor are the defaults that suit the scorer.
	prompt, extractor string
}

func (d *definition) protocol() (*protocol, error) {
	p := &protocol{
		task:      steelyard.Task{Protocol: d.protocolName(), Metric: "accuracy"},
		prompt:    "{question}\n\nEnd your reply with a line of the form \"ANSWER: value\", where value is the answer alone.",
		extractor: answerLine,
	}
	if err := cmp.Or(d.addScorer(p), d.addGeneration(&p.task.Generation)); err != nil {
		return nil, err
	}
	if d.Prompt != "" && p.extractor == answerLine && !strings.Contains(d.System+d.Prompt, "ANSWER:") {
		p.extractor = wholeReply
	}
	extractor, err := d.extractor(p.extractor)
	if err != nil {
		return nil, err
	}
	if d.Prompt == "" && extractor.name != p.extractor {
		// The default prompt would ask for a form that this extractor does not read.
		p.prompt = "{question}"
		if p.needs.choices != "" {
			p.prompt += "\n\n{choices}"
		}
	}
	if err := d.addPrompt(p); err != nil {
		return nil, err
	}

	p.task.Scorer = steelyard.ScorerFunc(func(ctx context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
		answer := extractor.extract(req.Response)
		if isBlank(answer) {
			return steelyard.Score{Outcome: steelyard.Unparsed, Cause: "no_answer", Explanation: "the " + extractor.name + " extractor found no answer in the reply"}, nil
		}
		score, err := p.judge(ctx, req, answer)
		score.Answer = cmp.Or(score.Answer, answer)
		return score, err
	})
	p.task.Reference = func(sample steelyard.Sample) string {
		if sample.Target == "" || p.needs.checkTarget != nil {
			return "" // a pattern is no answer
		}
		return extractor.reply(sample.Target)
	}
	return p, nil
}

// protocolName changes with whatever changes a prompt or a verdict, so that a
// run is never continued, or compared unawares, across an edit.
func (d *definition) protocolName() string {
	return fmt.Sprintf("yaml-%.3x", sha256.Sum256(fmt.Appendf(nil, "%q", []any{d.System, d.Prompt, d.Generation, d.Extractor, d.Scorer})))
}

func (d *definition) addPrompt(p *protocol) error {
	system, user := template(d.System), template(cmp.Or(d.Prompt, p.prompt))
	both := system + "\n" + user
	switch {
	case !slices.ContainsFunc(both.fields(), func(field string) bool { return field != choicesField }):
		return d.errorf("prompt", "it lacks {question}, so the model would never see the question")
	case p.needs.choices != "" && !both.has(choicesField) && !slices.ContainsFunc(d.Columns.Choices, both.has):
		return d.errorf("prompt", "it lacks {choices}, so the model would never see them")
	}
	d.addFields(p, "system", system, false)
	d.addFields(p, "prompt", user, false)
	p.task.PromptTemplate = string(user)
	if system != "" {
		p.task.PromptTemplate = fmt.Sprintf("System: %s\nUser: %s", system, user)
	}
	p.task.Prompt = func(sample steelyard.Sample) []steelyard.Message {
		var messages []steelyard.Message
		if system != "" {
			messages = append(messages, steelyard.NewMessage(steelyard.RoleSystem, system.render(sample)))
		}
		return append(messages, steelyard.NewMessage(steelyard.RoleUser, user.render(sample), sample.Images...))
	}
	return nil
}

// addFields asks the data for the columns that a template names.
func (d *definition) addFields(p *protocol, key string, t template, required bool) {
	for _, field := range t.fields() {
		mapped := slices.ContainsFunc(d.Columns.Metadata, func(m struct{ name, value string }) bool { return m.name == field })
		if !mapped && field != questionField && (field != choicesField || p.needs.choices == "") {
			p.needs.fields = append(p.needs.fields, reference{key, field, required})
		}
	}
}

func (d *definition) addGeneration(g *steelyard.Generation) (err error) {
	g.Stop = d.Generation.Stop
	if g.Temperature, err = d.number("generation.temperature", d.Generation.Temperature, 2); err != nil {
		return err
	}
	if g.TopP, err = d.number("generation.top_p", d.Generation.TopP, 1); err != nil {
		return err
	}
	tokens, err := d.number("generation.max_tokens", d.Generation.MaxTokens, 1e7)
	if tokens == nil {
		return err
	}
	if g.MaxTokens = int(*tokens); *tokens != math.Trunc(*tokens) || g.MaxTokens == 0 {
		return d.errorf("generation.max_tokens", "it must be a whole number from 1")
	}
	return nil
}
