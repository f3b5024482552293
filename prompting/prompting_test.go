package prompting_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/eval"
	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/model/reasoning"
	"github.com/steelyard-eval/steelyard/prompting"
)

type given = map[string]string

func towns() []steelyard.Sample {
	var samples []steelyard.Sample
	for _, row := range [][3]string{{"Norway", "Oslo", "north"}, {"Peru", "Lima", "south"}, {"Togo", "Lomé", "south"}} {
		samples = append(samples, steelyard.Sample{ID: row[0], Question: row[0] + "?", Target: row[1], Metadata: given{"half": row[2]}})
	}
	return samples
}

// quiz is a benchmark that knows nothing of the added parameters.
func quiz(samples []steelyard.Sample) steelyard.Benchmark {
	return steelyard.Benchmark{
		Name: "quiz", Version: "1-A", Params: []steelyard.Param{{Name: "only", Free: true}},
		Configure: func(_ context.Context, req steelyard.ConfigureRequest) (steelyard.Task, error) {
			each := func(yield func(steelyard.Sample, error) bool) {
				for _, s := range samples {
					if strings.HasPrefix(s.ID, req.Params["only"]) && !yield(s, nil) {
						return
					}
				}
			}
			return steelyard.Task{
				Load: func(context.Context) (steelyard.Data, error) { return steelyard.Data{Samples: each}, nil },
				Prompt: func(s steelyard.Sample) []steelyard.Message {
					return []steelyard.Message{steelyard.NewMessage(steelyard.RoleSystem, "Be right."), steelyard.NewMessage(steelyard.RoleUser, s.Question)}
				},
				PromptTemplate: "System: Be right.\nUser: {question} {half} {absent}",
				Reference:      func(s steelyard.Sample) string { return s.Target },
				Scorer: steelyard.ScorerFunc(func(_ context.Context, req steelyard.ScoreRequest) (steelyard.Score, error) {
					if req.Response == req.Sample.Target {
						return steelyard.Score{Outcome: steelyard.Correct, Answer: req.Response}, nil
					}
					return steelyard.Score{Outcome: steelyard.Wrong, Answer: req.Response}, nil
				}),
			}, nil
		},
	}
}

func transcript(messages []steelyard.Message) string {
	var text strings.Builder
	for _, message := range messages {
		fmt.Fprintf(&text, "<%s>%s", message.Role, message.Text())
	}
	return text.String()
}

// prompts returns the task, and the transcript of each sample.
func prompts(ctx context.Context, benchmark steelyard.Benchmark, params given) (steelyard.Task, []string, error) {
	benchmark = prompting.AddParams(prompting.AddParams(benchmark))
	resolved, err := steelyard.ResolveParams(benchmark.Params, params)
	if err != nil {
		return steelyard.Task{}, nil, err
	}
	task, err := benchmark.Configure(ctx, steelyard.ConfigureRequest{Params: resolved})
	if err != nil {
		return task, nil, err
	}
	data, err := task.Load(ctx)
	if err != nil {
		return task, nil, err
	}
	var all []string
	for sample, err := range data.Samples {
		if err != nil {
			return task, nil, err
		}
		all = append(all, transcript(task.Prompt(sample)))
	}
	return task, all, nil
}

func TestEachParameterChangesThePromptOnce(t *testing.T) {
	for _, c := range []struct {
		params           given
		want, departures string
	}{
		{nil, "<system>Be right.<user>Norway?", ""},
		{given{"system_prompt": "Be {brief}."}, "<system>Be {brief}.<user>Norway?", "system prompt"},
		{given{"prompt_template": `{prompt} {{{half}}} {"a": 1}`}, `<system>Be right.<user>Norway? {north} {"a": 1}`, "custom prompt"},
		{given{"few_shot_num": "1"}, "<system>Be right.<user>Peru?<assistant>Lima<user>Norway?", "1-shot"},
		{given{"few_shot_num": "1", "only": "Togo"}, "<system>Be right.<user>Norway?<assistant>Oslo<user>Togo?", "1-shot"},
		{
			given{"few_shot_num": "1", "prompt_template": "Q: {question}", "system_prompt": "Hm.", "remove_until": "a"},
			"<system>Hm.<user>Q: Peru?<assistant>Lima<user>Q: Norway?", "1-shot, custom prompt, system prompt, remove_until",
		},
	} {
		task, got, err := prompts(t.Context(), quiz(towns()), c.params)
		if err != nil || got[0] != c.want || strings.Join(task.Departures, ", ") != c.departures {
			t.Errorf("%v: got %q, %q, %v", c.params, got, task.Departures, err)
		}
	}
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	for want, params := range map[string]given{
		"may have {question}, {half}":    {"prompt_template": "{question} {halve}"},
		"lacks {question}":               {"prompt_template": "{half}"},
		"sample Norway has no metadata":  {"prompt_template": "{question} {absent}"},
		"only 3 examples":                {"few_shot_num": "4"},
		"the answer to sample Norway":    {"few_shot_num": "3"},
		"no effect while few_shot_num i": {"few_shot_data": "x"},
	} {
		if _, _, err := prompts(t.Context(), quiz(towns()), params); !errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", params, err, want)
		}
	}
}

func TestABenchmarkKeepsItsOwnParameters(t *testing.T) {
	benchmark := quiz(towns())
	benchmark.Params = append(benchmark.Params, steelyard.Param{Name: "System-Prompt"}, steelyard.Param{Name: "few_shot_num"})
	if _, got, err := prompts(t.Context(), benchmark, given{"system_prompt": "x", "few_shot_num": "many"}); err != nil || got[0] != "<system>Be right.<user>Norway?" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNoExampleGivesAnAnswerAway(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Samples share an answer if they share a cluster, or if one repeats another with its words moved.
		var samples []steelyard.Sample
		facts := rapid.SliceOfN(rapid.IntRange(0, 7), 1, 30).Draw(t, "facts")
		for i, fact := range facts {
			sample := steelyard.Sample{ID: fmt.Sprint(i), Target: fmt.Sprintf("gold%d.", fact)}
			if sample.Question = fmt.Sprintf([]string{"which is %d", "%d  IS which"}[i%2], fact); fact%2 == 0 {
				sample.Question, sample.Cluster = fmt.Sprint("rewrite ", i), fmt.Sprint(fact)
			}
			samples = append(samples, sample)
		}
		shots := rapid.IntRange(1, 5).Draw(t, "shots")
		_, got, err := prompts(t.Context(), quiz(samples), given{"few_shot_num": fmt.Sprint(shots), "few_shot_random": fmt.Sprint(rapid.Bool().Draw(t, "random"))})
		if slices.Sort(facts); err != nil && len(slices.Compact(facts)) > shots {
			t.Fatal(err)
		}
		for i, prompt := range got {
			if strings.Contains(prompt, samples[i].Target) || strings.Count(prompt, "<assistant>") != shots {
				t.Fatalf("sample %d, whose answer is %s, gets %s", i, samples[i].Target, prompt)
			}
		}
	})
}

func TestRemovingAThinkBlockTwiceChangesNothing(t *testing.T) {
	task, _, err := prompts(t.Context(), quiz(towns()), given{"remove_until": "</think>"})
	if err != nil {
		t.Fatal(err)
	}
	for _, reply := range []string{"<think>Bern?</think>Oslo", "Bern?</think>\ntag = '</think>'", "```python\ns.split(a + </think>)\n```"} {
		_, answer := reasoning.Split(reply)
		if score, _ := task.Scorer.Score(t.Context(), steelyard.ScoreRequest{Response: answer}); score.Answer != answer {
			t.Errorf("%q was cut to %q", answer, score.Answer)
		}
	}
}

func TestAGoldAnswerThatHoldsTheMarkerStillPasses(t *testing.T) {
	task, _, err := prompts(t.Context(), quiz(towns()), given{"remove_until": "s"})
	if err != nil {
		t.Fatal(err)
	}
	oslo := towns()[0]
	if score, _ := task.Scorer.Score(t.Context(), steelyard.ScoreRequest{Sample: oslo, Response: task.Reference(oslo)}); score.Outcome != steelyard.Correct {
		t.Error(score)
	}
}

func TestTheHarnessAddsThemToAGoBenchmark(t *testing.T) {
	server := evaltest.NewServer(t, func(evaltest.Request) evaltest.Response { return evaltest.Response{Text: "Bern? No =>Lomé"} })
	params := given{"only": "Togo", "few_shot_num": "1", "system_prompt": "Hm.", "prompt_template": "Q: {question}", "remove_until": "=>"}
	result, err := eval.Run(t.Context(), eval.Config{
		Tasks: []eval.Task{{Benchmark: quiz(towns()), Params: params}}, Model: eval.Model{Name: "m", APIURL: server.URL},
		Out: t.TempDir(), CacheDir: t.TempDir(),
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := transcript(server.Requests()[0].Messages); got != "<system>Hm.<user>Q: Norway?<assistant>Oslo<user>Q: Togo?" || result.Scores[0].Value != 1 {
		t.Errorf("sent %s, and got %+v", got, result)
	}
}
