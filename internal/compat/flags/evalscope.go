package flags

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// evalscopeFields are the fields of evalscope's TaskConfig that are also its flags
// and none of ours.
func evalscopeFields() map[string]rule {
	const (
		noJudge = "these benchmarks are scored by rule, with no judge model"
		ownLogs = "there is no log file; report RUN and view show what happened"
		boxes   = "use --sandbox native, podman or docker"
	)
	return map[string]rule{
		"dataset_args":      {apply: datasetArgs},
		"generation_config": {apply: generationConfig},
		"model_args":        arguments(flagModelArg),
		"model_id":          {apply: func(t *translation, value any) error { return becomes(flagTag).apply(t, "model_id="+text(value)) }},
		"eval_type":         becomes(pendingEvalType),
		"eval_batch_size":   whole(flagConnections),
		"repeats":           {apply: repeats},
		"work_dir":          becomes(flagRunsDir),
		"no_timestamp":      switches(pendingNoTimestamp),
		"use_cache":         becomes(pendingUseCache),
		"rerun_review":      switches(pendingRerun),
		"dataset_hub":       {apply: datasetHub},
		"ignore_errors":     idle("a run always goes on past a failed sample, which stays in the denominator as an error").bare(),

		"collect_perf":            already().bare(),
		"debug":                   idle(ownLogs).bare(),
		"enable_progress_tracker": idle("report RUN --json gives the progress of a run that is under way").bare(),
		"use_sandbox":             already().bare(),
		"sandbox_type":            refused(boxes, "docker"),
		"sandbox_manager_config":  refused(boxes),

		"dataset_dir":      refused("data is cached under STEELYARD_CACHE, and --data names a local copy"),
		"model_task":       refused("only text generation is scored", "text_generation"),
		"chat_template":    refused("the model's server applies the chat template"),
		"eval_backend":     refused("there is only the native back end; -T protocol= chooses another harness's prompt and rule", "Native"),
		"eval_config":      refused("it configures other back ends; pass a task file as an argument"),
		"agent_config":     refused("use --solver react"),
		"analysis_report":  refused("it needs a judge model; report RUN gives a diagnosis without one").bare(),
		"judge":            {apply: judge},
		"judge_strategy":   refused(noJudge, "auto", "rule"),
		"judge_model_args": refused(noJudge),
		"judge_worker_num": idle(noJudge, "1"),
	}
}

func evalscopeFlags() map[string]rule {
	rules := map[string]rule{"--no-collect-perf": idle("tokens and latency are always recorded").bare()}
	for name, r := range evalscopeFields() {
		rules["--"+strings.ReplaceAll(name, "_", "-")] = r
	}
	return rules
}

// taskFileKeys are all the fields of a TaskConfig, and what evalscope adds when it saves one.
func taskFileKeys() map[string]rule {
	return with(evalscopeFields(), map[string]rule{
		"model":   becomes("--model"),
		"api_url": becomes("--api-url"),
		"api_key": {apply: func(t *translation, value any) error {
			if text(value) == masked || text(value) == "EMPTY" { // so that the variables are read
				return nil
			}
			return becomes("--api-key").apply(t, value)
		}},
		"datasets": {apply: func(t *translation, value any) error {
			t.benchmarks = append(t.benchmarks, items(value)...)
			return nil
		}},
		"limit":   whole("--limit"),
		"seed":    whole("--seed"),
		"timeout": becomes("--attempt-timeout"),
		"stream":  switches("--stream"),
		"dry_run": switches("--dry-run"),
		"sandbox": {apply: sandbox},
		// A saved configuration always names it.
		"dataset_dir":         idle("data is cached under STEELYARD_CACHE"),
		"evalscope_version":   already(),
		"evaluation_identity": already(),
		"resolved_benchmarks": already(),
	})
}

// isTaskFile tells evalscope's task files from our benchmarks' definitions, which are YAML too.
func isTaskFile(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	if extension != ".yaml" && extension != ".yml" {
		return extension == ".json"
	}
	written, err := readText(path)
	return err == nil && regexp.MustCompile(`(?m)^(\s*\{.*)?["']?(datasets|dataset_args|model|api_url|eval_type)["']?\s*:`).MatchString(written)
}

func (t *translation) readTaskFile(path string) error {
	fields, err := readObject(path)
	if err != nil {
		return err
	}
	origin := path
	if filepath.Base(path) == "TaskConfig.json" { // written by the Python package, and gone when the user reads this
		origin = "TaskConfig"
	}
	before := len(t.benchmarks)
	if err := t.within(fromFile, origin, func() error { return keys(taskFileKeys()).apply(t, fields) }); err != nil {
		return err
	}
	if len(t.benchmarks) == before && t.value("--datasets") == "" {
		return steelyard.Invalidf("%s names no datasets; add some, such as datasets: [chartqa]", origin)
	}
	return nil
}

// repeats leaves its default unsaid, which a saved configuration holds beside n.
func repeats(t *translation, value any) error {
	if text(value) == "1" {
		return suggests(flagEpochs).apply(t, value)
	}
	return whole(flagEpochs).apply(t, value)
}

func datasetHub(t *translation, value any) error {
	if hub := strings.ToLower(text(value)); hub != "local" { // local goes with a local_path
		return becomes("--dataset-hub").apply(t, hub)
	}
	return nil
}

func judge(t *translation, value any) error {
	config, err := t.object(value)
	if err == nil && (!isEmpty(config["models"]) || strings.HasPrefix(text(config["strategy"]), "llm")) {
		return t.refuse("these benchmarks are scored by rule, with no judge model")
	}
	return err
}

func generationConfig(t *translation, value any) error {
	if !isEmpty(value) {
		t.set(pendingGeneration, "")
	}
	return generationObject(with(generationKeys(), map[string]rule{
		"max_completion_tokens": whole("--max-tokens"),
		"stop":                  {apply: stopSequences},
		"stream":                switches("--stream"),
		"timeout":               becomes("--attempt-timeout"),
		"retries":               whole("--max-retries"),
		"n":                     {apply: repeats},
		"batch_size":            suggests(flagConnections),
		"retry_interval":        idle("retries back off, and wait as long as the server asks"),
		"do_sample":             idle("a served model samples by its temperature"),
		"extra_query":           refused("put the query in the server's URL"),

		"anthropic_cache_control":  refused("prompts are not cached"),
		"anthropic_cache_strategy": refused("prompts are not cached", "evaluation"),
	})).apply(t, value)
}

func datasetArgs(t *translation, value any) error {
	return t.eachKey(value, func(dataset string, value any) error {
		if _, ok := value.(map[string]any); !ok {
			return steelyard.Invalidf(`%s is keyed by data set, as in {"chartqa": {%q: ...}}`, t.origin, dataset)
		}
		return keys(datasetKeys(dataset)).apply(t, value)
	})
}

func datasetKeys(dataset string) map[string]rule {
	param := func(name string) rule {
		return rule{apply: func(t *translation, value any) error {
			if text(value) != "" || name == "subset_list" {
				t.set(flagParam, dataset+"."+name+"="+text(value))
			}
			return nil
		}}
	}
	data := rule{apply: func(t *translation, value any) error {
		if !slices.Contains([]string{"", "lmms-lab/ChartQA", "xlangai/DS-1000"}, text(value)) {
			t.set(flagData, dataset+"="+text(value))
		}
		return nil
	}}
	const pinned = "the data is pinned; local_path names another copy"
	rules := map[string]rule{
		"local_path":  data,
		"dataset_id":  data,
		"aggregation": {apply: aggregation},
		"filters":     keys(map[string]rule{"remove_until": param("remove_until")}),
		"extra_params": {apply: func(t *translation, value any) error {
			return t.eachKey(value, func(name string, value any) error { return param(name).apply(t, value) })
		}},
		"shuffle_choices":  refused("these benchmarks have no choices"),
		"eval_split":       refused("only the test split is published with scores; local_path names another file", "test"),
		"train_split":      refused("examples come from the train split", "train"),
		"metric_list":      refused("each benchmark has one metric, and report RUN shows the alternatives", "relaxed_acc", "accuracy"),
		"dataset_revision": refused(pinned),
		"force_redownload": refused("steelyard cache clears what is kept"),
		"max_image_bytes":  refused("images are sent as they are"),
		"review_timeout":   becomes("--exec-timeout"),
	}
	for _, name := range []string{
		"subset_list", "shuffle", "system_prompt", "prompt_template", "few_shot_num", "few_shot_random",
		"protocol", "few_shot_data", "library", "perturbation", "docker_handling",
	} {
		rules[name] = param(name)
	}
	return rules
}

func aggregation(t *translation, value any) error {
	switch text(value) {
	case "mean", "mean_and_pass_at_k": // every report of several epochs has pass@k
		return nil
	case "mean_and_pass_hat_k":
		t.set(pendingAllOfK, "")
		return nil
	case "mean_and_vote_at_k":
		return t.refuse("answers are not put to a vote; --reducer majority takes the majority of verdicts")
	default:
		return steelyard.Unknown("aggregation", text(value), []string{"mean", "mean_and_pass_at_k", "mean_and_pass_hat_k"})
	}
}
