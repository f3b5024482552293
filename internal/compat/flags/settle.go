package flags

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// settle resolves the settings whose meaning depends on others.
func (t *translation) settle() error {
	if err := t.checkConflicts(); err != nil {
		return err
	}
	// What follows stands for the setting that it comes from, so nothing overrides it.
	t.layer = fromCommandLine
	if err := cmp.Or(t.settleServer(), t.settleFolder()); err != nil {
		return err
	}
	if s, ok := t.take(pendingBodyField); ok && strings.HasPrefix(t.value("--model"), "google/") && t.value("--api-url") == "" {
		return steelyard.Invalidf(`%s is not supported for Gemini; use --extra-body '{"generationConfig": {...}}'`, s.origin)
	}
	if _, ok := t.take(pendingAllOfK); ok {
		t.set("--reducer", "pass_k_"+cmp.Or(t.value(flagEpochs), "1"))
	}
	// One call is within any limit on turns.
	if s, ok := t.take(pendingTurns); ok && t.value("--solver") == "react" {
		t.suggest(flagSolverArg, "max_turns="+s.value)
	}
	// A run with errors goes on to its end, and then exits with status 1.
	if _, ok := t.take(pendingTolerance); ok {
		t.take("--fail-on-error")
	}
	if _, ok := t.take(pendingGeneration); ok && t.value("--temperature") == "" {
		t.warn("the generation config sets no temperature, so the protocol's holds; evalscope would leave it to the server")
	}
	if seed := t.value("--sample-shuffle"); (seed == "0" || seed == "1") && t.isInspects() {
		t.warn("--sample-shuffle " + seed + " is a seed here; Inspect reads 0 as no shuffle, and 1 as a random seed")
	}
	if t.value("--seed") != "" && t.isInspects() {
		t.warn(`--seed seeds the shuffle and the tests, and is not sent to the model as Inspect would; --extra-body '{"seed": N}' sends one`)
	}
	return nil
}

// isInspects reports whether the command names a task as only Inspect does.
func (t *translation) isInspects() bool {
	return slices.ContainsFunc(t.settings, func(s setting) bool { return s.flag == "" && strings.HasPrefix(s.value, "inspect_evals/") })
}

func (t *translation) settleServer() error {
	s, ok := t.take(pendingEvalType)
	if !ok {
		return nil
	}
	apis := map[string]string{"openai_api": "", "server": "", "service": "", "openai_responses_api": "responses", "anthropic_api": "anthropic"}
	api, served := apis[s.value]
	switch {
	case s.value == "mock_llm":
		t.take("--api-url")
		t.take("--api-key")
		t.take("--model")
		t.set("--model", "mockllm/model")
		return nil
	case s.value == "llm_ckpt" || s.value == "checkpoint":
		return steelyard.Invalidf("%s %s is not supported: serve the checkpoint and give --api-url, or use --model llamacpp/FILE.gguf", s.origin, s.value)
	case slices.Contains([]string{"litellm", "custom", "text2image", "text2speech", "image_editing", "systemone_api", "autotrust_api"}, s.value):
		return steelyard.Invalidf("%s %s is not supported: use openai_api, openai_responses_api, anthropic_api or mock_llm", s.origin, s.value)
	case !served:
		return steelyard.Unknown("eval type", s.value, []string{"openai_api", "openai_responses_api", "anthropic_api", "mock_llm"})
	}
	if api != "" {
		t.set(flagModelArg, "api="+api)
	}
	if t.value("--api-url") == "" {
		address := t.getenv("EVALSCOPE_BASE_URL")
		if address == "" {
			return steelyard.Invalidf("%s %s needs the server's address, in --api-url or EVALSCOPE_BASE_URL", s.origin, s.value)
		}
		t.set("--api-url", address)
	}
	return nil
}

func (t *translation) settleFolder() error {
	cache, reuse := t.take(pendingUseCache)
	_, rerun := t.take(pendingRerun)
	_, inPlace := t.take(pendingNoTimestamp)
	out := t.value("--out")
	switch {
	case reuse && out != "" && filepath.Clean(out) != filepath.Clean(cache.value):
		return steelyard.Invalidf("%s and --out name different folders; keep one", cache.origin)
	case reuse:
		if err := checkRun(cache); err != nil {
			return err
		}
		out = cache.value
	case inPlace && out == "":
		out = cmp.Or(t.value(flagRunsDir), "outputs")
	}
	if out != t.value("--out") {
		t.take("--out")
		t.set("--out", out)
	}
	if rerun && reuse {
		t.set("--rescore", "")
	} else if rerun {
		t.warn("--rerun-review has no effect without --use-cache")
	}
	return nil
}

// checkRun keeps a mistyped folder from starting a new run, at full price.
func checkRun(cache setting) error {
	if _, err := os.Stat(filepath.Join(store.Folder(cache.value), store.FileName)); err == nil {
		return nil
	}
	if _, err := os.Stat(filepath.Join(cache.value, "predictions")); err == nil {
		return steelyard.Invalidf("%s names evalscope's own output, which cannot be continued; steelyard import %s makes a run of it, "+
			"and steelyard score judges that again", cache.origin, cache.value)
	}
	return steelyard.Invalidf("%s: there is no run in %s; name a folder that eval wrote", cache.origin, cache.value)
}
