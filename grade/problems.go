package grade

import (
	"context"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/internal/run"
	"github.com/steelyard-eval/steelyard/internal/settings"
	"github.com/steelyard-eval/steelyard/prompting"
)

// Problem is what a trainer may know of a sample: nothing of its answer or its tests.
type Problem struct {
	Benchmark string
	ID        string
	// Prompt is what eval would send to a model.
	Prompt []steelyard.Message
	Groups map[string]string
	// Sealed means that its answers run apart from its tests.
	Sealed bool
}

// Benchmarks returns the names of the benchmarks, in the order of [Config.Tasks].
func (g *Grader) Benchmarks() []string {
	names := make([]string, len(g.benchmarks))
	for i, b := range g.benchmarks {
		names[i] = b.name
	}
	return names
}

// Problems returns a benchmark's problems, in the order of its data. The name may
// be empty if the Grader has only one benchmark.
func (g *Grader) Problems(benchmark string) ([]Problem, error) {
	b, err := g.benchmark(benchmark)
	if err != nil {
		return nil, err
	}
	problems := make([]Problem, len(b.ids))
	for i, id := range b.ids {
		sample := b.samples[id]
		problems[i] = Problem{Benchmark: b.name, ID: id, Prompt: b.task.Prompt(sample), Groups: sample.Groups, Sealed: b.sealed(sample)}
	}
	return problems, nil
}

func (g *Grader) benchmark(name string) (*benchmark, error) {
	if name == "" && len(g.benchmarks) == 1 {
		return g.benchmarks[0], nil
	}
	if i := slices.IndexFunc(g.benchmarks, func(b *benchmark) bool { return strings.EqualFold(b.name, name) }); i >= 0 {
		return g.benchmarks[i], nil
	}
	if name == "" && len(g.benchmarks) > 1 {
		return nil, steelyard.Invalidf("name the benchmark, since there are several: %s", strings.Join(g.Benchmarks(), ", "))
	}
	return nil, steelyard.Unknown("benchmark", name, g.Benchmarks())
}

// benchmark is a task with the text of its samples in memory. Images are read when they are needed.
type benchmark struct {
	name        string
	task        steelyard.Task
	buildsImage string
	data        steelyard.Data
	// ids lists the samples that are graded, and samples also has those that are left out.
	ids        []string
	samples    map[string]steelyard.Sample
	sealedOnly bool
	scoring    *run.Scoring
	judges     map[string]steelyard.Model
}

func (b *benchmark) load(ctx context.Context, config Config, target eval.Task) (err error) {
	if err := b.configure(ctx, config, target); err != nil {
		return err
	}
	if b.data, err = b.task.Load(ctx); err != nil {
		return err
	}
	all, err := run.Select(ctx, b.name, b.data, settings.Selection{}, config.Notify)
	if err != nil {
		return err
	}
	b.samples, b.sealedOnly = map[string]steelyard.Sample{}, config.SealedOnly && b.task.Environment != nil
	unsealed := 0
	err = all.Each(ctx, b.data, func(_ int, sample steelyard.Sample) error {
		b.samples[sample.ID] = sample
		if !b.sealed(sample) {
			unsealed++
		}
		if !b.sealedOnly || b.sealed(sample) {
			b.ids = append(b.ids, sample.ID)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case len(b.ids) == 0:
		return steelyard.Invalidf("none of its problems is judged sealed, so grade.Config.SealedOnly would leave nothing to grade")
	case unsealed > 0 && b.sealedOnly:
		config.Notify.Infof("%s: left out %d of %d problems, which are not judged sealed", b.name, unsealed, len(b.samples))
	case unsealed > 0 && b.task.Environment != nil:
		config.Notify.Warnf("%s: %d of %d problems are not judged sealed, so an answer that cheats can pass them; grade.Config.SealedOnly leaves them out",
			b.name, unsealed, len(b.samples))
	}
	return nil
}

func (b *benchmark) configure(ctx context.Context, config Config, target eval.Task) error {
	if target.Benchmark.Name == "" || target.Benchmark.Configure == nil {
		return steelyard.Invalidf("a benchmark needs a Name and a Configure function")
	}
	if target.Benchmark.Maintenance {
		return steelyard.Invalidf("it checks the installation, and has no answers to grade")
	}
	defined := prompting.AddParams(target.Benchmark)
	params, err := steelyard.ResolveParams(sealedByDefault(defined.Params), target.Params)
	if err != nil {
		return err
	}
	b.buildsImage = run.ImageBuilder(defined.Params, params)
	b.task, err = run.Configure(ctx, defined, steelyard.ConfigureRequest{
		Params: params, Seed: *config.Seed, DataPath: target.Data, Hub: config.Hub,
		CacheDir: config.CacheDir, Getenv: config.Getenv, Notify: config.Notify,
	})
	return err
}

func sealedByDefault(declared []steelyard.Param) []steelyard.Param {
	declared = slices.Clone(declared)
	for i, param := range declared {
		if param.Seals != "" {
			declared[i].Default = param.Seals
		}
	}
	return declared
}

func (b *benchmark) sealed(sample steelyard.Sample) bool {
	return b.task.Sealed != nil && b.task.Sealed(sample)
}

func (b *benchmark) sample(id string) (steelyard.Sample, error) {
	sample, found := b.samples[id]
	switch {
	case !found:
		return sample, steelyard.Unknown("id in "+b.name, id, b.ids)
	case b.sealedOnly && !b.sealed(sample):
		return sample, steelyard.Invalidf("problem %s of %s is not judged sealed, and grade.Config.SealedOnly leaves it out", id, b.name)
	}
	return sample, nil
}
