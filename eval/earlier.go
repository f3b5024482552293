package eval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// earlierRun is a run as an attempt found it.
type earlierRun struct {
	meta     store.Meta
	settings settings
	tasks    []store.Task
	// blank means that it holds no reply, so its settings bind nothing.
	blank bool
}

func readEarlier(ctx context.Context, run *store.Run) (*earlierRun, error) {
	var e earlierRun
	var err error
	if e.meta, err = run.Meta(ctx); err != nil {
		return nil, err
	}
	if e.tasks, err = run.Tasks(ctx); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(e.meta.Settings))
	decoder.UseNumber() // a seed in the extra body may be too large for a float
	if len(e.meta.Settings) == 0 {
		e.settings = importedSettings(e.meta, e.tasks)
	} else if err := decoder.Decode(&e.settings); err != nil || len(e.settings.Benchmarks) != len(e.settings.Config.Tasks) {
		return nil, steelyard.Invalidf("%w in %s: its settings cannot be read", store.ErrDamaged, run.Dir())
	}
	return &e, nil
}

// importedSettings is as much of a Config as scoring an imported run needs.
func importedSettings(meta store.Meta, tasks []store.Task) settings {
	s := settings{Config: Config{Model: Model{Name: meta.Model}}}
	for _, task := range tasks {
		s.Benchmarks = append(s.Benchmarks, locator(task.Benchmark, task.Path))
		s.Config.Tasks = append(s.Config.Tasks, Task{Params: task.Params})
		s.Config.Seed = &task.Seed
	}
	return s
}

// StoredRequest names a run, and says how to find its benchmarks.
type StoredRequest struct {
	Dir string
	// Lookup returns the benchmark with this name, or defined at this path.
	Lookup func(ctx context.Context, nameOrPath string) (steelyard.Benchmark, error)
}

// StoredConfig returns the Config that resumes a run. The caller adds what is
// never stored: keys, headers, and any custom model or solver.
func StoredConfig(ctx context.Context, req StoredRequest) (Config, error) {
	run, err := store.Open(ctx, req.Dir)
	if err != nil {
		return Config{}, err
	}
	defer run.Close()
	earlier, err := readEarlier(ctx, run)
	if err != nil {
		return Config{}, err
	}
	config := earlier.settings.Config
	config.Out, config.origin, config.Mode = run.Dir(), run.Dir(), Resume
	for i, name := range earlier.settings.Benchmarks {
		if config.Tasks[i].Benchmark, err = req.find(ctx, run.Dir(), i+1, name); err != nil {
			return Config{}, fmt.Errorf("the run's benchmark: %w", err)
		}
	}
	return config, nil
}

// openEarlier takes hold of the run in Out, if there is one.
func (a *attempt) openEarlier(ctx context.Context) error {
	c := a.config
	if c.Out == "" || c.DryRun != nil {
		return nil
	}
	run, err := store.Open(ctx, c.Out)
	if errors.Is(err, store.ErrNoRun) && c.Mode == Start {
		return nil
	} else if err != nil {
		return err
	}
	run.Close()

	writer, err := store.OpenWatchedWriter(ctx, c.Out, store.Meta{}, c.Notify)
	if err != nil {
		return err
	}
	earlier, err := readEarlier(ctx, writer.Run)
	if err != nil {
		return errors.Join(err, writer.Close())
	}
	a.store, a.earlier, a.meta = writer, earlier, earlier.meta
	if earlier.meta.ImportedFrom != "" && c.Mode != Rescore {
		return steelyard.Invalidf("the run in %s was imported, so it cannot be continued; score judges its replies again", c.Out)
	}
	if c.Mode == Start {
		samples, err := writer.Samples(ctx)
		if err != nil {
			return err
		}
		earlier.blank = !slices.ContainsFunc(samples, func(sample store.Known) bool { return sample.Asked })
	}
	return a.checkSameBenchmarks()
}

func (a *attempt) checkSameBenchmarks() error {
	var before, now []string
	for _, task := range a.earlier.tasks {
		before = append(before, task.Benchmark)
	}
	for _, task := range a.config.Tasks {
		now = append(now, task.Benchmark.Name)
	}
	// A run that was killed as it began has only some of its tasks.
	if len(now) == len(a.earlier.settings.Benchmarks) && slices.Equal(before, now[:len(before)]) {
		return nil
	}
	return a.refuse([]string{difference("the benchmarks", strings.Join(a.earlier.settings.Benchmarks, ", "), strings.Join(now, ", "))})
}

// keepDefaults returns a benchmark's parameters with the defaults under which the
// run began, so that a release which moves a default changes no run.
func (a *attempt) keepDefaults(id int, target Task) []steelyard.Param {
	declared := slices.Clone(target.Benchmark.Params)
	if a.earlier == nil || a.earlier.blank || id > len(a.earlier.tasks) {
		return declared
	}
	today, err := steelyard.ResolveParams(declared, a.earlier.settings.Config.Tasks[id-1].Params)
	for i, param := range declared {
		then, known := a.earlier.tasks[id-1].Params[param.Name]
		if err == nil && known && then != today[param.Name] && slices.Contains(param.Choices, then) {
			a.infof("%s: this run began when %s was %s by default, and keeps that default; a new run gets %s",
				target.Benchmark.Name, param.Name, then, param.Default)
			declared[i].Default = then
		}
	}
	return declared
}

// withMovedData says how to name the data's new place, if its stored one is gone.
func (a *attempt) withMovedData(p *plan, err error) error {
	if path := a.config.Tasks[p.record.ID-1].Data; a.config.Mode == Resume && errors.Is(err, steelyard.ErrInvalid) && !exists(cmp.Or(path, p.record.Source.Location)) {
		return fmt.Errorf("%w\nIf the data has moved, give its new place with --data PATH", err)
	}
	return err
}

// carryOver joins a new plan to what the run already holds of its task.
func (a *attempt) carryOver(ctx context.Context, p *plan, target Task) error {
	if a.earlier == nil || a.earlier.blank || p.record.ID > len(a.earlier.tasks) {
		if a.config.Mode == Rescore {
			return steelyard.Invalidf("the run has no replies to score; resume it first")
		}
		return nil
	}
	stored, proposed := a.earlier.tasks[p.record.ID-1], p.record.Scorings[0]
	stored.Scorings = slices.Clone(stored.Scorings)
	switch a.config.Mode {
	case Rescore:
		return a.planRescoring(ctx, p, stored, proposed)
	case Resume:
		p.record.Scorings, p.record.Current, p.record.Source = stored.Scorings, stored.Current, stored.Source
		return a.planResumption(ctx, p, target, stored)
	default:
		p.record.Scorings, p.record.Current = stored.Scorings, 1
		for _, scoring := range stored.Scorings {
			if sameRule(p.benchmark, scoring, proposed) {
				p.record.Current = scoring.ID
			}
		}
		return nil
	}
}

func (a *attempt) planResumption(ctx context.Context, p *plan, target Task, stored store.Task) error {
	// The latest scoring may be under another protocol than the prompts.
	given := map[string]string{}
	for _, param := range p.benchmark.Params {
		given[param.Name] = p.record.Params[param.Name]
		if value, known := p.record.Scoring().Params[param.Name]; known && !param.Free {
			given[param.Name] = value
		}
	}
	var err error
	if p.scoring, err = a.configure(ctx, target, given); err != nil {
		return err
	}

	before := a.earlier.settings.Config
	if asJSON(before.Selection) != asJSON(a.config.Selection) || before.Epochs != a.config.Epochs {
		return nil
	}
	tally, err := a.store.Count(ctx, stored)
	p.asks, p.settled = tally.Answered < tally.Total, tally.Judged == tally.Total
	return err
}

func (a *attempt) planRescoring(ctx context.Context, p *plan, stored store.Task, proposed store.Scoring) error {
	for _, param := range p.benchmark.Params {
		before, known := stored.Params[param.Name]
		if param.Free && param.Name != dockerHandling && known && before != proposed.Params[param.Name] {
			return steelyard.Invalidf("%s chooses samples, and scoring again judges them all; leave it out", param.Name)
		}
	}
	first := stored.Scorings[0]
	switch {
	case sameParams(p.benchmark, first.Params, proposed.Params) && sameKnown(first.Rule, proposed.Rule):
		proposed.Protocol = first.Protocol
	case stored.Prompting != p.record.Prompting && a.config.Model.followsPrompt():
		proposed.Protocol += "+prompted-as-" + first.Protocol
	}
	tally, err := a.store.Count(ctx, stored)
	if err != nil {
		return err
	}
	// The empty scoring of a run that only collected replies is not worth keeping.
	if !a.earlier.meta.Unscored || tally.Judged > 0 || !sameRule(p.benchmark, *stored.Scoring(), proposed) {
		proposed.ID = len(stored.Scorings) + 1
		stored.Scorings, stored.Current = append(stored.Scorings, proposed), proposed.ID
	}
	p.record, p.asks = stored, false
	return nil
}

// sameKnown compares a stored value, which an imported run may lack.
func sameKnown(stored, now string) bool { return stored == "" || stored == now }

func sameRule(benchmark steelyard.Benchmark, a, b store.Scoring) bool {
	return versionNumber(a.Version) == versionNumber(b.Version) && sameKnown(a.Rule, b.Rule) &&
		sameParams(benchmark, a.Params, b.Params)
}

// versionNumber drops the letter, which changes without changing scores.
func versionNumber(version string) string {
	number, _, _ := strings.Cut(version, "-")
	return number
}

func sameParams(benchmark steelyard.Benchmark, a, b steelyard.Params) bool {
	return len(differences(describeParams(benchmark, a), describeParams(benchmark, b))) == 0
}
