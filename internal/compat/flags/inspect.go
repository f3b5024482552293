package flags

import (
	"regexp"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

const inspectPrefix = "INSPECT_EVAL_"

// inspectGenerationKeys are the fields of Inspect's GenerateConfig, each of which is also a flag.
func inspectGenerationKeys() map[string]rule {
	const inBody = "send the provider's own field with --extra-body"
	return with(generationKeys(), map[string]rule{
		"system_message":       becomes("--system-message"),
		"max_connections":      becomes(flagConnections),
		"max_retries":          becomes("--max-retries"),
		"timeout":              becomes("--timeout"),
		"attempt_timeout":      becomes("--attempt-timeout"),
		"adaptive_connections": refused("concurrency adapts by itself unless --max-connections is given", "true").optional(),
		"stream_idle_timeout":  refused("a silent connection is always given up on; --attempt-timeout bounds one try"),
		"num_choices":          refused("use --epochs", "1"),
		"best_of":              refused(inBody),
		"verbosity":            refused(inBody),
		"effort":               refused("use --reasoning-effort"),
		"reasoning_mode":       refused(inBody, "standard"),
		"prompt_logprobs":      refused("only the text of one reply is stored"),
		"modalities":           refused("only text is scored"),
		"fallback_models":      refused("a run measures one model"),
		"cache_prompt":         refused(inBody, "auto"),
		"max_tool_output":      refused("--exec-output bounds what a program prints"),
		"cache":                refused("every reply is stored, and --out DIR reuses those of that run").optional(),
		"batch":                refused("the batch APIs are not used").optional(),
	})
}

func inspectFlags() map[string]rule {
	rules := map[string]rule{}
	for name, r := range with(inspectGenerationKeys(), with(inspectRefusals(), inspectOptions())) {
		r.variable = inspectPrefix + strings.ToUpper(name)
		rules["--"+strings.ReplaceAll(name, "_", "-")] = r
	}
	delete(rules, "--repetition-penalty")
	for flag, variable := range map[string]string{
		"--log-dir": "INSPECT_LOG_DIR", "--display": "INSPECT_DISPLAY", "--no-ansi": "INSPECT_NO_ANSI",
		// These are read where the model is opened, or concern only Inspect.
		"--model": "", "--model-base-url": "", "--log-format": "", "--log-level": "", "--log-level-transcript": "",
	} {
		r := rules[flag]
		r.variable = variable
		rules[flag] = r
	}
	for flag, name := range map[string]string{flagParam: "TASK_ARGS", flagModelArg: "MODEL_ARGS", flagSolverArg: "SOLVER_ARGS"} {
		rules[flag] = rule{apply: pair(flag), variable: inspectPrefix + name, repeats: true}
	}
	rules["--metadata"] = rule{apply: pair(flagTag), variable: inspectPrefix + "METADATA", repeats: true}
	return rules
}

// inspectOptions are the flags that are honoured, or that ask for nothing.
func inspectOptions() map[string]rule {
	const ownLogs = "it concerns Inspect's own logging"
	rules := map[string]rule{
		"model":           {apply: model},
		"model_base_url":  becomes("--base-url"),
		"limit":           whole("--limit"),
		"sample_id":       becomes("--sample-id"),
		"sample_shuffle":  {takes: optionalNumber, apply: sampleShuffle},
		"epochs":          becomes(flagEpochs),
		"epochs_reducer":  becomes("--reducer"),
		"seed":            becomes("--seed"),
		"solver":          becomes("--solver"),
		"sandbox":         {apply: sandbox},
		"no_score":        switches("--no-score"),
		"no_log_images":   switches("--no-images"),
		"task_config":     inFile(arguments(flagParam)),
		"model_config":    inFile(arguments(flagModelArg)),
		"solver_config":   inFile(arguments(flagSolverArg)),
		"generate_config": inFile(generationObject(inspectGenerationKeys())),
		"log_dir":         {apply: logDir},
		"display":         {apply: display},
		"no_ansi":         {takes: noValue, apply: func(t *translation, _ any) error { return suggests("--progress").apply(t, "plain") }},
		"tags":            {apply: tags},
		"stop_seqs": {apply: func(t *translation, value any) error {
			for sequence := range strings.SplitSeq(text(value), ",") {
				_ = stopSequences(t, sequence) // it cannot fail
			}
			return nil
		}},

		"max_samples":      suggests(flagConnections),
		"max_sandboxes":    suggests("--sandbox-workers"),
		"max_subprocesses": suggests("--sandbox-workers"),
		"turn_limit":       becomes(pendingTurns),

		"fail_on_error":    {takes: optionalNumber, apply: failOnError},
		"no_fail_on_error": switches(pendingTolerance),
		"continue_on_fail": switches(pendingTolerance),
		"retry_on_error":   idle("each call is retried (see --max-retries), and resume retries the samples that still failed", "0").optional(),

		"logprobs":               refused("only the text of one reply is stored").bare(),
		"parallel_tool_calls":    already().bare(),
		"no_parallel_tool_calls": {takes: noValue, apply: func(t *translation, _ any) error { return bodyField("parallel_tool_calls").apply(t, false) }},
		"no_epochs_reducer":      idle("every epoch is a row of its own, and the score is their mean").bare(),
		"max_tasks":              idle("benchmarks share the connections"),
		"max_dataset_memory":     idle("data is streamed"),
		"log_level":              idle(ownLogs, "warning"),
		"log_level_transcript":   idle(ownLogs, "info"),
		"log_buffer":             idle("each reply is stored as it arrives"),
		"ctl_server":             idle("there is no control channel").optional(),
	}
	for _, name := range []string{"log_images", "no_detach", "no_fail_on_refusal", "no_log_model_api", "no_log_refusals", "internal_tools", "no_internal_tools"} {
		rules[name] = already().bare()
	}
	for _, name := range []string{"no_log_realtime", "no_score_display", "log_refusals", "traceback_locals", "debug_errors"} {
		rules[name] = idle(ownLogs).bare()
	}
	return rules
}

func inspectRefusals() map[string]rule {
	rules := map[string]rule{}
	add := func(takes arity, why string, names ...string) {
		for _, name := range names {
			r := refused(why)
			r.takes = takes
			rules[name] = r
		}
	}
	add(oneValue, "a run is one SQLite file; export RUN --format inspect writes a log", "log_format")
	add(oneValue, "set the variable in the shell, or in .env", "env")
	add(oneValue, "give its settings as flags", "run_config", "model_spec")
	add(oneValue, "these benchmarks use one model", "model_role")
	add(oneValue, "--max-tokens bounds a reply, -S max_turns an agent, and --max-total-tokens the run", "token_limit", "message_limit")
	add(oneValue, "--timeout bounds a call, and --exec-timeout an answer's test", "time_limit", "working_limit")
	add(oneValue, "use --price-input, --price-output and --max-cost, which bounds the whole run", "cost_limit", "model_cost_config")
	add(oneValue, "tool calls run in the sandbox unattended", "approval", "review", "sentinel", "sentinel_arg", "sentinel_endpoints", "sentinel_proxy")
	add(oneValue, "transcripts are not scanned; export RUN --format inspect writes a log that can be",
		"scanner", "scanner_arg", "scans", "scan_name", "scan_tags", "scan_metadata", "scan_filter", "scan_model", "scan_model_base_url",
		"scan_model_arg", "scan_model_config", "scan_model_role", "scan_generate_config")
	add(oneValue, "Steelyard has no such service", "tamper_evident_store", "debug_port")
	add(optionalNumber, "Steelyard has no such service", "notification", "acp_server", "log_shared")
	add(optionalNumber, "every turn is stored, and resume RUN continues", "checkpoint")
	add(noValue, "run it under nohup or tmux; resume RUN continues it if it stops", "detach")
	add(noValue, "view shows each conversation", "trace")
	add(noValue, "an error is never a score", "score_on_error")
	add(noValue, "a refusal is the outcome refused, and earns no point", "fail_on_refusal")
	add(noValue, "a run keeps its samples; export RUN --format baseline leaves their texts out", "no_log_samples")
	add(noValue, "raw requests are not stored; --dry-run prints the first", "log_model_api")
	add(noValue, "an answer's folder never outlives it", "no_sandbox_cleanup")
	add(noValue, "name the image with --sandbox-image", "sandbox_prebuilt")
	return rules
}

// inFile applies a rule to the contents of the file that a flag names.
func inFile(r rule) rule {
	return rule{apply: func(t *translation, value any) error {
		object, err := readObject(text(value))
		if err != nil {
			return err
		}
		return t.within(min(t.layer, fromFile), text(value), func() error { return r.apply(t, object) })
	}}
}

// pair reads one KEY=VALUE, whose value Inspect would read as YAML.
func pair(flag string) func(*translation, any) error {
	return func(t *translation, written any) error {
		key, value, ok := strings.Cut(text(written), "=")
		switch filter := key == "library" || key == "perturbation"; {
		case !ok:
			t.set(flag, key) // for the parser to refuse
		case filter && (value == "null" || value == "None" || value == "~"):
		default:
			t.argument(flag, key, value)
		}
		return nil
	}
}

func model(t *translation, value any) error {
	if name := text(value); regexp.MustCompile(`^[\w-]+/[^,]+,\s*[\w-]+/`).MatchString(name) && !strings.HasPrefix(name, "llamacpp/") {
		return steelyard.Invalidf("--model names several models; run each, and rank the runs with steelyard report")
	}
	return becomes("--model").apply(t, value)
}

func sampleShuffle(t *translation, value any) error {
	on, isTruth := truth(value)
	switch seed := text(value); {
	case !isTruth || isNumber(seed):
		t.set("--sample-shuffle", seed)
	case on:
		t.set("--sample-shuffle", "")
	}
	return nil
}

func failOnError(t *translation, value any) error {
	if on, isTruth := truth(value); isTruth && !isNumber(text(value)) {
		if !on {
			return nil
		}
		value = 1
	}
	return becomes("--fail-on-error").apply(t, value)
}

func logDir(t *translation, value any) error {
	if strings.Contains(text(value), "://") {
		return t.refuse("runs are kept on a file system; name a folder")
	}
	return becomes(flagRunsDir).apply(t, value)
}

func display(t *translation, value any) error {
	styles := map[string]string{"full": "auto", "rich": "auto", "plain": "plain", "log": "plain", "none": "none"}
	if style, ok := styles[strings.ToLower(text(value))]; ok {
		t.set("--progress", style)
		return nil
	} else if text(value) == "conversation" {
		return t.refuse("conversations are shown by steelyard view; use full, plain or none")
	}
	return steelyard.Unknown(t.origin, text(value), []string{"full", "rich", "plain", "log", "none"})
}

func tags(t *translation, value any) error {
	for tag := range strings.SplitSeq(text(value), ",") {
		if tag = strings.TrimSpace(tag); strings.Contains(tag, "=") {
			t.set(flagTag, tag)
		} else if tag != "" {
			t.set(flagTag, tag+"=true")
		}
	}
	return nil
}
