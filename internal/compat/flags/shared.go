package flags

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// This file has the rules for settings that both tools have, some under our own flags' names.

// Pseudo-flags, which settle resolves once every setting is known.
const (
	pendingEvalType    = "eval type"
	pendingUseCache    = "use cache"
	pendingRerun       = "rerun review"
	pendingNoTimestamp = "no timestamp"
	pendingAllOfK      = "all of k"
	pendingBodyField   = "body field"
	pendingGeneration  = "generation config"
	pendingTurns       = "turn limit"
	pendingTolerance   = "continue on fail"
)

// generationKeys are the keys of a GenerateConfig that the two tools share.
func generationKeys() map[string]rule {
	const oneReply = "only the text of one reply is stored"
	const inBody = "send the provider's own field with --extra-body"
	rules := map[string]rule{
		"temperature":       becomes("--temperature"),
		"top_p":             becomes("--top-p"),
		"max_tokens":        whole("--max-tokens"),
		"reasoning_effort":  becomes("--reasoning-effort"),
		"stop_seqs":         {apply: stopSequences},
		"extra_body":        {apply: extraBody},
		"extra_headers":     {apply: extraHeaders},
		"logprobs":          refused(oneReply),
		"top_logprobs":      refused(oneReply),
		"reasoning_tokens":  refused("use --reasoning-effort, or " + inBody),
		"reasoning_summary": refused(inBody, "none"),
		"reasoning_history": refused("each provider gets back the reasoning that it needs", "auto"),
		"response_schema":   refused(inBody),
	}
	for _, name := range []string{"top_k", "seed", "frequency_penalty", "presence_penalty", "repetition_penalty", "parallel_tool_calls"} {
		rules[name] = bodyField(name)
	}
	rules["logit_bias"] = rule{apply: func(t *translation, value any) error {
		biases, err := t.object(value)
		if err != nil {
			return err
		}
		return bodyField("logit_bias").apply(t, biases)
	}}
	return rules
}

// generationObject reads a GenerateConfig, in which people also put the other
// tool's keys and their server's own fields.
func generationObject(own map[string]rule) rule {
	rules := with(inspectGenerationKeys(), own)
	rules["system_prompt"] = rules["system_message"]
	rules["min_p"], rules["chat_template_kwargs"] = bodyField("min_p"), bodyField("chat_template_kwargs")
	return rule{apply: func(t *translation, value any) error {
		return t.eachKey(value, func(key string, value any) error {
			if _, known := rules[key]; !known {
				return t.unknownGenerationKey(key, slices.Sorted(maps.Keys(rules)))
			}
			return keys(rules).apply(t, map[string]any{key: value})
		})
	}}
}

// unknownGenerationKey suggests only a key that starts alike: the nearest of all
// is seldom related to a server's field.
func (t *translation) unknownGenerationKey(key string, valid []string) error {
	start := strings.ToLower(key[:min(len(key), 3)])
	alike := slices.DeleteFunc(valid, func(name string) bool { return !strings.HasPrefix(name, start) })
	advice := fmt.Sprintf(`field of the server's own goes in extra_body, as in {"extra_body": {%q: ...}}`, key)
	if len(alike) == 0 {
		return steelyard.Invalidf("unknown key %q in %s; a %s", key, t.origin, advice)
	}
	return fmt.Errorf("%w A %s", t.unknownKey(key, alike), advice)
}

func with(rules, more map[string]rule) map[string]rule {
	maps.Copy(rules, more)
	return rules
}

// whole accepts a count that Python wrote as 10.0.
func whole(flag string) rule {
	return rule{apply: func(t *translation, value any) error {
		if number, err := strconv.ParseFloat(text(value), 64); err == nil && strings.Contains(text(value), ".") {
			value = number
		}
		return becomes(flag).apply(t, value)
	}}
}

// bodyField sends a sampling setting that has no flag here under its OpenAI name.
func bodyField(name string) rule {
	return rule{apply: func(t *translation, value any) error {
		if written, isText := value.(string); isText {
			if value = literal(written); value == written {
				return steelyard.Invalidf("%s cannot be %q", t.origin, written)
			}
		}
		t.set(pendingBodyField, "")
		t.set(flagExtraBody, text(map[string]any{name: value}))
		return nil
	}}
}

func stopSequences(t *translation, value any) error {
	for _, sequence := range items(value) {
		if sequence != "" {
			t.set(flagStop, sequence)
		}
	}
	return nil
}

func extraBody(t *translation, value any) error {
	fields, err := t.object(value)
	if len(fields) > 0 {
		t.set(flagExtraBody, text(fields))
	}
	return err
}

func extraHeaders(t *translation, value any) error {
	return t.eachKey(value, func(name string, value any) error {
		if text(value) == masked {
			return t.refuse("evalscope saved " + name + " masked; put its value back, or pass it with --header")
		}
		t.set(flagHeader, name+": "+text(value))
		return nil
	})
}

// masked is what evalscope saves in place of a secret.
const masked = "**********"

// arguments reads an object into one of our KEY=VALUE flags.
func arguments(flag string) rule {
	return rule{apply: func(t *translation, value any) error {
		return t.eachKey(value, func(key string, value any) error {
			t.argument(flag, key, text(value))
			return nil
		})
	}}
}

func (t *translation) argument(flag, key, value string) {
	switch name := strings.ReplaceAll(key, "-", "_"); {
	case flag == flagModelArg && name == "api_key":
		t.set("--api-key", value)
	case flag == flagModelArg && name == "base_url":
		t.set("--base-url", value)
	case flag == flagModelArg && name == "stream":
		if on, _ := truth(value); on {
			t.set("--stream", "")
		}
	default:
		t.set(flag, key+"="+value)
	}
}

// sandbox takes our own kinds, Inspect's names, and evalscope's object.
func sandbox(t *translation, value any) error {
	kind := text(value)
	switch {
	case strings.HasPrefix(kind, "{"):
		const pinned = "the environment is pinned; see --sandbox-recipe and --sandbox-image"
		// Answers always run in a sandbox here, so enabled=false asks for nothing that could be given.
		return keys(map[string]rule{
			"enabled": already(), "engine": refused("use --sandbox native, podman or docker", "docker"),
			"default_config": refused(pinned), "manager_config": refused(pinned), "pool_size": suggests("--sandbox-workers"),
		}).apply(t, value)
	case kind == "local":
		t.warn("--sandbox local runs as --sandbox native: no container, but answers are still confined")
		kind = "native"
	case strings.HasPrefix(kind, "docker:"):
		return t.refuse("a compose file cannot be used; use --sandbox docker with --sandbox-image or --sandbox-recipe")
	}
	return becomes("--sandbox").apply(t, kind)
}
