package grade

import (
	"context"
	"fmt"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
)

// judge is a model that scorers ask.
type judge struct {
	model steelyard.Model
	close func() error
}

// judgeError is a failure of a judge's call.
type judgeError struct{ error }

func (e judgeError) Unwrap() error { return e.error }

func (j *judge) Generate(ctx context.Context, request steelyard.GenerateRequest) (steelyard.Reply, error) {
	reply, err := j.model.Generate(ctx, request)
	if err != nil {
		return reply, judgeError{err}
	}
	return reply, nil
}

// openJudges opens each role's model once, for all the benchmarks that ask it.
func (g *Grader) openJudges(config Config) error {
	settings := eval.Config{Judges: config.Judges, CacheDir: config.CacheDir, Getenv: config.Getenv, Notify: config.Notify}
	g.judges = map[string]*judge{}
	for _, b := range g.benchmarks {
		b.judges = map[string]steelyard.Model{}
		for _, role := range b.task.Roles {
			if g.judges[role] == nil {
				model, closeModel, err := eval.OpenJudge(settings, role)
				if err != nil {
					return fmt.Errorf("%s: %w", b.name, err)
				}
				g.judges[role] = &judge{model, closeModel}
			}
			b.judges[role] = g.judges[role]
		}
	}
	if len(config.Judges) > 0 && len(g.judges) == 0 {
		return steelyard.Invalidf("no benchmark here asks a judge, so leave out eval.Judge.Name")
	}
	return nil
}
