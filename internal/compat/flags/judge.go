package flags

import (
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// This file has the rules by which the other tools choose a model that judges answers.

const (
	flagJudgeModel    = "--judge-model"
	flagJudgeURL      = "--judge-api-url"
	flagJudgeArg      = "--judge-model-arg"
	flagJudgeHeader   = "--judge-header"
	flagSecondOpinion = "--second-opinion"

	pendingStrategy     = "judge strategy"
	pendingJudgeWorkers = "judge workers"
	// pendingJudge marks a judge that was named in another tool's words.
	pendingJudge = "peer's judge"

	ownJudgePrompt = "a benchmark's file gives the judge its rubric or prompt, under scorer"
	oneVerdict     = "one judge gives one verdict on each answer"
)

func withKeys(rules map[string]rule) rule {
	return rule{apply: func(in input) { in.applyKeys(rules, unknownKey) }}
}

// evalscopeJudge reads a JudgeConfig.
func evalscopeJudge() rule {
	return withKeys(map[string]rule{
		"strategy": becomes(pendingStrategy),
		"models":   onlyModel(evalscopeJudgeModel().apply),
		"contract": withKeys(judgeContractKeys()),
		"repeats":  refused(oneVerdict, "1"), "min_valid_judges": refused(oneVerdict, "1"),
		"aggregation": already(), "position_swap": refused("answers are not judged in pairs", "auto", "off"),
	})
}

func judgeContractKeys() map[string]rule {
	return map[string]rule{
		"system_prompt": refused(ownJudgePrompt), "prompt_template": refused(ownJudgePrompt),
		"score_pattern": refused(ownJudgePrompt), "score_mapping": refused("a verdict is correct or incorrect"),
		"score_type": refused("a verdict is correct or incorrect", "pattern"),
	}
}

// evalscopeJudgeModel reads a JudgeModelConfig, or the older judge_model_args.
func evalscopeJudgeModel() rule {
	return withKeys(with(judgeContractKeys(), map[string]rule{
		"model_id": {apply: judgeName}, "judge_id": already(), "api_url": becomes(flagJudgeURL), "api_key": {apply: judgeKey},
		"eval_type": {apply: judgeEvalType}, "model_args": {apply: judgeArgs}, "generation_config": withKeys(judgeGenerationKeys()),
	}))
}

// modelRole reads Inspect's grader=NAME, or grader={model: NAME, ...}.
func modelRole(in input) {
	role, value, _ := strings.Cut(in.text(), "=")
	if role != "grader" && role != steelyard.JudgeRole {
		in.refuse("the one role is the judge's; write grader=NAME")
		return
	}
	switch in.value = strings.TrimSpace(value); {
	case in.value == "":
		in.failf("%s needs a model, as in grader=NAME", in.origin)
	case strings.HasPrefix(in.text(), "{"):
		in.applyKeys(with(judgeGenerationKeys(), map[string]rule{"model": {apply: judgeName}, "model_args": {apply: judgeArgs}}), unknownKey)
	case strings.HasPrefix(in.text(), "["), severalModels.MatchString(in.text()):
		in.refuse(oneVerdict)
	default:
		judgeName(in)
	}
}

func judgeGenerationKeys() map[string]rule {
	return map[string]rule{
		"temperature": becomes("--judge-temperature"), "top_p": becomes("--judge-top-p"), "max_tokens": whole("--judge-max-tokens"),
		"reasoning_effort": becomes("--judge-reasoning-effort"), "stream": switches("--judge-stream"),
		"max_connections": whole("--judge-max-connections"), "max_retries": whole("--judge-max-retries"), "retries": whole("--judge-max-retries"),
		"timeout": becomes("--judge-timeout"), "attempt_timeout": becomes("--judge-attempt-timeout"),
		"extra_body": {apply: func(in input) {
			if !isEmpty(in.value) {
				in.set("--judge-extra-body", text(in.object()))
			}
		}},
		"extra_headers": {apply: func(in input) {
			for name, field := range in.fields {
				in.set(flagJudgeHeader, name+": "+field.text())
			}
		}},
	}
}

// onlyModel applies a rule to a list's one item.
func onlyModel(apply func(input)) rule {
	return rule{apply: func(in input) {
		list, isList := in.value.([]any)
		switch {
		case !isList:
			apply(in)
		case len(list) > 1:
			in.refuse(oneVerdict)
		case len(list) == 1:
			in.value = list[0]
			apply(in)
		}
	}}
}

func judgeName(in input) {
	in.pass(flagJudgeModel)
	in.set(pendingJudge, "")
}

func judgeKey(in input) {
	if in.text() != masked && in.text() != "EMPTY" { // so that the variables are read
		in.pass("--judge-api-key")
	}
}

func judgeArgs(in input) {
	for key, field := range in.fields {
		switch key {
		case "api_key":
			judgeKey(field)
		case "base_url":
			field.pass("--judge-base-url")
		default:
			in.set(flagJudgeArg, key+"="+field.text())
		}
	}
}

func judgeEvalType(in input) {
	switch in.text() {
	case "", "openai_api", "server", "service":
	case "openai_responses_api":
		in.set(flagJudgeArg, "api=responses")
	case "anthropic_api":
		in.set(flagJudgeArg, "api=anthropic")
	default:
		in.refuse("use openai_api, openai_responses_api or anthropic_api")
	}
}

// settleJudge keeps the other tools' meaning: unless a strategy says otherwise, their
// judge is asked only by a benchmark that has one.
func (t *translation) settleJudge() {
	_, peers := t.take(pendingJudge)
	strategy, given := t.take(pendingStrategy)
	rows, known := map[string]string{"": "none", "auto": "none", "rule": "none", "llm": "all", "llm_recall": "failed"}[strategy.value]
	named := t.valueOf(flagJudgeModel) != ""
	// A saved configuration holds a number of workers even where it has no judge.
	if workers, ok := t.take(pendingJudgeWorkers); ok && named {
		t.settings = append(t.settings, setting{flag: "--judge-max-connections", value: workers.value, layer: implied})
	} else if ok && workers.value != "1" {
		t.warn(workers.origin + " has no effect: no judge is named")
	}
	switch {
	case !known:
		t.fail(steelyard.Unknown("judge strategy", strategy.value, []string{"auto", "rule", "llm", "llm_recall"}))
	case rows != "none" && !named:
		t.failf(`%s %s needs a judge; add --judge-model NAME, or --judge-model-args '{"model_id": ...}'`, strategy.origin, strategy.value)
	case strategy.value == "rule":
		if named {
			t.warn(strategy.origin + " rule asks no judge, so the judge's settings have no effect")
		}
		t.settings = slices.DeleteFunc(t.settings, func(s setting) bool { return strings.HasPrefix(s.flag, "--judge-") })
	case named && (peers || given) && t.valueOf(flagSecondOpinion) == "":
		if t.decide(flagSecondOpinion, rows); rows != "none" {
			t.warn("on a benchmark that is scored by rule, the judge's score stands beside the headline; in evalscope it takes its place")
		}
	}
}
