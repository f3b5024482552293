package provider

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/steelyard-eval/steelyard"
)

// The settings that a server may refuse.
const (
	settingTemperature = "temperature"
	settingTopP        = "top_p"
	settingMaxTokens   = "max_tokens"
	settingStop        = "stop"
	settingEffort      = "reasoning_effort"
	settingNoThinking  = "reasoning_effort none"
	settingStream      = "stream"
	settingStreamUsage = "stream_options"
	settingSystem      = "the system message"
	settingReasoning   = "encrypted reasoning"
)

// form is the way in which a setting is sent.
type form int

const (
	usual form = iota
	alternative
	dropped
)

// setting describes one setting in one format.
type setting struct {
	name string
	// words are what a server's errors call it, in lower case.
	words []string
	// forms describes the usual form and the alternative, if there is one.
	forms [2]string
	// essential marks a setting without which a run would measure something else.
	essential bool
}

func samplingSettings() []setting {
	return []setting{
		// When a server takes only one of the two, top-p is the one to lose.
		{name: settingTopP, words: []string{"top_p", "topp"}},
		{name: settingTemperature, words: []string{"temperature"}},
		{name: settingStop, words: []string{"stop", "stop_sequences", "stopsequences"}},
	}
}

var (
	// noThinkingSetting is for APIs that have no effort "none", and a switch in its
	// place, which a model that always thinks refuses.
	noThinkingSetting = setting{name: settingNoThinking, words: []string{"thinking", "thinking_budget", "budget"}}
	streamSetting     = setting{name: settingStream, words: []string{"stream", "streaming"}}
)

func systemSetting(word string) setting {
	return setting{name: settingSystem, words: []string{word}, forms: [2]string{"", "the start of the user's message"}, essential: true}
}

// dialect is how one server wants to be spoken to. It is never modified: a
// refusal makes a new one, so a request knows whether it is out of date.
type dialect struct {
	format format
	base   *url.URL
	forms  map[string]form
	// outputCap, if set, replaces the token cap that is sent when the user gave none.
	outputCap int
	// greedyTopP is set for a server that takes temperature 0 only with a top-p of 1.
	greedyTopP bool
	// changed holds the settings, and "base", that already left their first form.
	changed map[string]bool
}

// learner keeps the dialect that a server's refusals have shown, for the rest of the run.
type learner struct {
	notify  steelyard.Notify
	dialect atomic.Pointer[dialect]
	mu      sync.Mutex
	notes   []string
}

func newLearner(t target, notify steelyard.Notify) *learner {
	first := &dialect{format: t.host.format, base: t.base, forms: map[string]form{}, changed: map[string]bool{}}
	// Other servers may ignore the newer name of the cap without a word.
	if t.official && (t.host.prefix == openAIPrefix || t.host.prefix == azurePrefix) {
		first.forms[settingMaxTokens] = alternative
	}
	l := &learner{notify: notify}
	l.dialect.Store(first)
	return l
}

func (l *learner) current() *dialect { return l.dialect.Load() }

// learn replaces the dialect in which a refused request was sent, unless another
// request's refusal has done so. It reports whether this was the one.
func (l *learner) learn(sent *dialect, change func(*dialect)) bool {
	next := *sent
	next.forms, next.changed = maps.Clone(sent.forms), maps.Clone(sent.changed)
	change(&next)
	return l.dialect.CompareAndSwap(sent, &next)
}

// change learns something that the user must be told.
func (l *learner) change(sent *request, what, because string, change func(*dialect)) {
	if l.learn(sent.dialect, change) {
		l.note(fmt.Sprintf("%s, because the server said: %s", what, because))
	}
}

func (l *learner) note(text string) {
	l.mu.Lock()
	known := slices.Contains(l.notes, text)
	if !known {
		l.notes = append(l.notes, text)
	}
	l.mu.Unlock()
	if !known {
		l.notify.Warnf("%s", text)
	}
}

func (l *learner) adjustments() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.notes)
}

// blamed returns the setting of a request that an error is about.
func blamed(sent *request, e *apiError) (setting, bool) {
	for _, text := range []string{e.param, e.message} {
		words := wordsOf(text)
		for _, s := range sent.dialect.format.settings() {
			if slices.Contains(sent.used, s.name) && slices.ContainsFunc(s.words, func(word string) bool { return slices.Contains(words, word) }) {
				return s, true
			}
		}
	}
	return setting{}, false
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
}

// refusesSetting tells a setting that a server does not take from a value that
// is out of range, which is the user's to correct.
func refusesSetting(s setting, e *apiError) bool {
	text := e.text()
	if s.name == settingEffort && containsAny(text, "supported values", "must be one of", "input should be") {
		return false
	}
	return containsAny(text,
		"unsupported", "not support", "n't support", "unknown", "unrecognized", "unexpected", "extra_forbidden", "not permitted",
		"not allowed", "not enabled", "deprecated", "only the default", "may only be", "is allowed for this model", "cannot both", "must be verified",
		"does not match any")
}

// adjust gives a refused setting its next form, and reports whether it has one.
func (l *learner) adjust(sent *request, s setting, because string) bool {
	next, what := dropped, "is not sent"
	if s.forms[alternative] != "" && !sent.dialect.changed[s.name] {
		next = alternative - sent.dialect.forms[s.name]
		what = "is sent as " + s.forms[next]
	} else if s.essential {
		return false
	}
	if s.name == settingStop {
		what += ", and replies are cut at it here"
	}
	l.change(sent, s.name+" "+what, because, func(d *dialect) { d.forms[s.name], d.changed[s.name] = next, true })
	return true
}

// otherBase returns the address with /v1 if it has none, and without if it has.
func otherBase(base *url.URL) *url.URL {
	other := *base
	if path, found := strings.CutSuffix(base.Path, "/v1"); found {
		other.Path = path
	} else {
		other.Path += "/v1"
	}
	return &other
}
