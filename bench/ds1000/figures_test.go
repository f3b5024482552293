package ds1000

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// recordFigures makes a test repeatable, and has it print a digest of each picture that it reads.
const recordFigures = `
import hashlib, numpy, PIL.Image
def _record(open=PIL.Image.open, generator=numpy.random.default_rng):
    def open_and_print(*args):
        print("FIGURE", hashlib.md5(numpy.array(open(*args))).hexdigest())
        return open(*args)
    PIL.Image.open = open_and_print
    numpy.random.default_rng = lambda seed=None: generator(1 if seed is None else seed)
_record()
`

// figureRecorder runs programs from the warm-up with this prefix, and keeps their digests.
type figureRecorder struct {
	steelyard.Sandbox
	prefix  string
	figures []string
}

func (r *figureRecorder) Run(ctx context.Context, program steelyard.Program) (steelyard.Execution, error) {
	program.Warmup = r.prefix + program.Warmup
	program.Steps = slices.Insert(program.Steps, 1, steelyard.Step{Name: "record", Source: recordFigures})
	execution, err := r.Sandbox.Run(ctx, program)
	for line := range strings.Lines(execution.Output) {
		if strings.HasPrefix(line, "FIGURE") {
			r.figures = append(r.figures, line)
		}
	}
	return execution, err
}

func TestSlowRecordedAnswersDrawThePixelsOfPlainMatplotlib(t *testing.T) {
	testenv.Gate(t, "slow")
	settings := steelyard.ConfigureRequest{DataPath: testenv.Data(t, "ds1000"), Params: steelyard.Params{libraryGroup: "Matplotlib"}}
	answers, err := os.ReadFile(testenv.Data(t, "ds1000", "answers", "gpt-4-turbo-2024-04-09.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(answers), "\n")
	data, err := load(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = data.Close() }()

	env := environment()
	for name, warmup := range warmups() {
		if warmup.Source = ""; warmup.Base != "" {
			warmup.Base = "plain " + warmup.Base
		}
		env.Warmups["plain "+name] = warmup
	}
	runner := openEnvironment(t, env)
	official := officialProtocol("")
	judge := scorer{chosen: official, other: official, files: newDataFiles(settings)}

	for sample, err := range data.Samples {
		var answer struct{ Code []string }
		id, _ := strconv.Atoi(sample.ID)
		if err != nil || json.Unmarshal([]byte(lines[id]), &answer) != nil {
			t.Fatalf("cannot read problem %s or its answer: %v", sample.ID, err)
		}
		t.Run(sample.ID, func(t *testing.T) {
			t.Parallel()
			draw := func(prefix string) (steelyard.Outcome, []string) {
				recorder := &figureRecorder{Sandbox: runner, prefix: prefix}
				score, err := judge.Score(t.Context(), steelyard.ScoreRequest{Sample: sample, Response: answer.Code[0], Sandbox: recorder})
				if err != nil {
					t.Fatal(err)
				}
				return score.Outcome, recorder.figures
			}
			outcome, figures := draw("")
			plainOutcome, plainFigures := draw("plain ")
			if outcome != plainOutcome || !slices.Equal(figures, plainFigures) || outcome == steelyard.Correct && len(figures) == 0 {
				t.Errorf("%s with %q, and in plain Matplotlib %s with %q", outcome, figures, plainOutcome, plainFigures)
			}
		})
	}
}
