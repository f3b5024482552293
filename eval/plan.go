package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/run"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// plan is what an attempt will do about one benchmark.
type plan struct {
	benchmark steelyard.Benchmark
	record    store.Task
	// task prompts, and scoring judges. They differ once a run has been scored
	// again under another protocol.
	task, scoring steelyard.Task
	prompt        func(steelyard.Sample) []steelyard.Message
	selection     run.Selection
	// asks is false when the attempt calls no model for this task, and so needs
	// no data; settled is true when it has nothing to judge either.
	asks, settled bool

	data     steelyard.Data
	selected run.Selected
	keys     []int64
	images   run.Images

	sandbox local.Runner
	tools   *lazySandbox
}

func (a *attempt) chooseShuffleSeed() {
	selection := &a.config.Selection
	if !selection.Shuffle || selection.ShuffleSeed != nil {
		return
	}
	if a.earlier != nil {
		selection.ShuffleSeed = a.earlier.settings.Config.Selection.ShuffleSeed
	}
	if selection.ShuffleSeed == nil {
		selection.ShuffleSeed = new(int64(rand.Int32()))
	}
	a.infof("shuffling with --sample-shuffle %d", *selection.ShuffleSeed)
}

func (a *attempt) newPlan(ctx context.Context, id int, target Task) (*plan, error) {
	c, benchmark := a.config, target.Benchmark
	params, err := steelyard.ResolveParams(a.keepDefaults(id, target), target.Params)
	if err != nil {
		return nil, err
	}
	task, err := a.configure(ctx, target, params)
	if err != nil {
		return nil, err
	}
	generation, overrides := override(task.Generation, c.Generation)
	p := &plan{
		benchmark: benchmark, task: task, scoring: task, asks: true,
		prompt: withSystemMessage(task.Prompt, c.SystemMessage),
		selection: run.Selection{
			IDs: c.Selection.IDs, Shuffle: c.Selection.ShuffleSeed,
			Skip: c.Selection.Skip, Limit: c.Selection.Limit, Fraction: c.Selection.Fraction,
		},
	}
	if task.Shuffle && !c.Selection.Shuffle {
		p.selection.Shuffle = c.Seed
	}
	p.record = store.Task{
		ID: id, Benchmark: benchmark.Name, Path: absolute(benchmark.Path), Maintenance: benchmark.Maintenance,
		Params: params, Generation: generation, Overrides: overrides, Epochs: c.Epochs, Reducers: c.Reducers,
		Seed: *c.Seed, ShuffleSeed: p.selection.Shuffle, Notes: task.Notes, Prompting: store.PromptingOf(task, params),
		NoImages: c.NoImages, Current: 1,
		Scorings: []store.Scoring{{
			ID: 1, Created: a.began.UTC(), Version: benchmark.Version, Protocol: a.protocolName(task),
			Rule: task.Protocol, Metric: task.Metric, Params: params, Alternates: task.Alternates,
		}},
	}
	return p, a.carryOver(ctx, p, target)
}

func (a *attempt) configure(ctx context.Context, target Task, params steelyard.Params) (steelyard.Task, error) {
	c := a.config
	request := steelyard.ConfigureRequest{
		Params: params, Model: c.Model.Name, Seed: *c.Seed, DataPath: target.Data, Hub: c.Hub,
		CacheDir: c.CacheDir, Getenv: c.Getenv, Notify: a.notify,
	}
	if c.Selection.Limit > 0 {
		request.Limit = c.Selection.Skip + c.Selection.Limit
	}
	task, err := target.Benchmark.Configure(ctx, request)
	if err == nil && task.Prompt == nil {
		task.Prompt = func(s steelyard.Sample) []steelyard.Message {
			return []steelyard.Message{steelyard.NewMessage(steelyard.RoleUser, s.Question, s.Images...)}
		}
	}
	if err == nil && (task.Load == nil || task.Scorer == nil) {
		err = steelyard.Invalidf("its Task needs both Load and Scorer")
	}
	task.Protocol, task.Metric = cmp.Or(task.Protocol, "default"), cmp.Or(task.Metric, "accuracy")
	return task, err
}

// protocolName joins to the protocol every departure from its prompt.
func (a *attempt) protocolName(task steelyard.Task) string {
	parts := appendNew([]string{task.Protocol}, task.Departures...)
	if a.config.SystemMessage != "" {
		parts = appendNew(parts, "system-message")
	}
	if a.solver.Solver != nil {
		parts = append(parts, a.solver.name)
	}
	return strings.Join(parts, "+")
}

// override applies the user's settings, and lists those that change the protocol's.
func override(protocol, user steelyard.Generation) (steelyard.Generation, []string) {
	merged := steelyard.Generation{
		Temperature:     cmp.Or(user.Temperature, protocol.Temperature),
		TopP:            cmp.Or(user.TopP, protocol.TopP),
		MaxTokens:       cmp.Or(user.MaxTokens, protocol.MaxTokens),
		ReasoningEffort: cmp.Or(user.ReasoningEffort, protocol.ReasoningEffort),
		Stop:            protocol.Stop,
	}
	if len(user.Stop) > 0 {
		merged.Stop = user.Stop
	}
	var changed []string
	before := describeGeneration(protocol)
	for i, after := range describeGeneration(merged) {
		if before[i].value != "" && before[i] != after {
			changed = append(changed, after.name+"="+after.value)
		}
	}
	return merged, changed
}

func withSystemMessage(prompt func(steelyard.Sample) []steelyard.Message, text string) func(steelyard.Sample) []steelyard.Message {
	if text == "" {
		return prompt
	}
	return func(sample steelyard.Sample) []steelyard.Message {
		messages := prompt(sample)
		if len(messages) > 0 && messages[0].Role == steelyard.RoleSystem {
			messages = messages[1:]
		}
		return slices.Concat([]steelyard.Message{steelyard.NewMessage(steelyard.RoleSystem, text)}, messages)
	}
}

func (p *plan) load(ctx context.Context) error {
	if !p.asks {
		return nil
	}
	var err error
	if p.data, err = p.task.Load(ctx); err != nil {
		return err
	}
	if p.selected, err = run.Select(ctx, p.data, p.selection); err != nil {
		return p.withFilters(err)
	}
	p.record.Source = p.data.Source
	p.record.Source.Digest = p.selected.Digest
	return nil
}

// withFilters names the filters that may have hidden a sample that the user asked for.
func (p *plan) withFilters(err error) error {
	if len(p.selection.IDs) == 0 || !errors.Is(err, steelyard.ErrInvalid) {
		return err
	}
	for _, param := range p.benchmark.Params {
		if value := p.record.Params[param.Name]; param.Free && param.Kind == steelyard.ListParam && value != param.Default {
			err = fmt.Errorf("%w (-T %s=%s applies first)", err, param.Name, value)
		}
	}
	return err
}

func (p *plan) ingest(ctx context.Context, writer *store.Writer) error {
	if !p.asks {
		return nil
	}
	var err error
	p.keys, p.images, err = run.Ingest(ctx, run.Ingestion{
		Store: writer, TaskID: p.record.ID, Data: p.data, Selected: p.selected, Prompt: p.prompt,
	})
	return err
}

// close may be called more than once.
func (p *plan) close() error {
	var errs []error
	if p.data.Close != nil {
		errs = append(errs, p.data.Close())
	}
	if p.sandbox != nil {
		errs = append(errs, p.sandbox.Close())
	}
	if p.tools != nil {
		errs = append(errs, p.tools.close())
	}
	p.data, p.sandbox, p.tools, p.images = steelyard.Data{}, nil, nil, nil
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%s: clean up: %w", p.record.Benchmark, err)
	}
	return nil
}
