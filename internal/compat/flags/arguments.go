package flags

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// rule says what becomes of one of the other tools' flags, or of one key in their
// files. The value is a string on a command line, and of any type in a file.
type rule struct {
	takes arity
	apply func(t *translation, value any) error
	// variable is Inspect's variable for the flag, if it has one.
	variable string
	// repeats means that the variable holds several values, split at spaces.
	repeats bool
}

type arity int

const (
	oneValue arity = iota
	noValue
	// optionalNumber takes the next word if that is a number or a truth value.
	optionalNumber
)

func flagRules() map[string]rule {
	rules := inspectFlags()
	maps.Copy(rules, evalscopeFlags())
	return rules
}

// isOwnSwitch names our flags that take no value. With them known, an argument can
// be told from a flag's value: the parser lets no value start with a hyphen.
func isOwnSwitch(flag string) bool {
	return slices.Contains([]string{"--stream", "--dry-run", "--no-cache", "--no-score", "--no-images", "--rescore", "--json", "--version"}, flag)
}

// splitFlag reads --name, --name=value, -T, -Tvalue or -T=value.
func splitFlag(word string) (flag, value string, attached bool) {
	if !strings.HasPrefix(word, "--") {
		long := map[string]string{"-T": flagParam, "-M": flagModelArg, "-S": flagSolverArg, "-F": "--scan-filter"}[word[:2]]
		if long != "" {
			return long, strings.TrimPrefix(word[2:], "="), len(word) > 2
		}
	}
	return strings.Cut(word, "=")
}

func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && !isNumber(word)
}

func (t *translation) readArguments(args []string) error {
	for len(args) > 0 {
		if !isFlag(args[0]) {
			if err := t.readPositional(args[0]); err != nil {
				return err
			}
			args = args[1:]
			continue
		}
		flag, value, attached := splitFlag(args[0])
		r, known := t.rules[flag]
		if isOwnSwitch(flag) {
			r.takes = noValue
		}
		words := args[:1]
		if !attached && len(args) > 1 && !isFlag(args[1]) && (r.takes == oneValue || r.takes == optionalNumber && isScalar(args[1])) {
			words, value = args[:2], args[1]
		}
		for flag == "--datasets" && len(words) < len(args) && !isFlag(args[len(words)]) {
			words = args[:len(words)+1]
		}
		args = args[len(words):]

		switch {
		case !known:
			t.settings = append(t.settings, setting{flag: flag, value: value, layer: fromCommandLine, origin: flag, verbatim: words})
			continue
		case value == "" && r.takes == oneValue:
			return steelyard.Invalidf("%s needs a value", strings.TrimSuffix(words[0], "="))
		case len(words) == 1 && !attached:
			value = "true"
		}
		if err := t.within(fromCommandLine, flag, func() error { return t.applyFlag(r, value) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *translation) applyFlag(r rule, value string) error {
	if on, ok := truth(value); r.takes == noValue && !ok {
		return steelyard.Invalidf("%s is true or false, not %q", t.origin, value)
	} else if r.takes == noValue && !on {
		return nil
	}
	return r.apply(t, value)
}

func (t *translation) readPositional(word string) error {
	if isTaskFile(word) {
		return t.readTaskFile(word)
	}
	if strings.HasSuffix(word, ".py") || strings.Contains(word, ".py@") {
		return steelyard.Invalidf("%s is an Inspect task in Python, which cannot run here; name a benchmark from steelyard list, or a YAML definition", word)
	}
	t.settings = append(t.settings, setting{value: word, layer: fromCommandLine, verbatim: []string{word}})
	return nil
}

func (t *translation) readVariables() error {
	for _, flag := range slices.Sorted(maps.Keys(t.rules)) {
		r := t.rules[flag]
		if r.variable == "" {
			continue
		}
		values := []string{strings.TrimSpace(t.getenv(r.variable))}
		if r.repeats {
			values = strings.Fields(values[0])
		}
		for _, value := range values {
			if value == "" {
				continue
			}
			before := len(t.settings)
			if err := t.within(fromVariable, "the variable "+r.variable, func() error { return t.applyFlag(r, value) }); err != nil {
				return err
			}
			// A forgotten .env must not change a score unseen.
			if len(t.settings) > before && strings.HasPrefix(r.variable, inspectPrefix) && t.holds(t.settings[before]) {
				t.warn("the variable " + r.variable + " is in effect")
			}
		}
	}
	return nil
}

// The common kinds of rule.

func becomes(flag string) rule {
	return rule{apply: func(t *translation, value any) error {
		text, err := t.scalar(value)
		if text != "" {
			t.set(flag, text)
		}
		return err
	}}
}

// switches turns on one of our flags that takes no value.
func switches(flag string) rule {
	return rule{takes: noValue, apply: func(t *translation, value any) error {
		on, ok := truth(value)
		if !ok {
			return steelyard.Invalidf("%s is true or false, not %q", t.origin, text(value))
		}
		if on {
			t.set(flag, "")
		}
		return nil
	}}
}

func suggests(flag string) rule {
	return rule{apply: func(t *translation, value any) error {
		t.suggest(flag, text(value))
		return nil
	}}
}

// refused accepts only what asks for nothing: an empty value, or one of the defaults.
func refused(why string, defaults ...string) rule {
	return rule{apply: func(t *translation, value any) error {
		if isEmpty(value) || slices.Contains(defaults, text(value)) {
			return nil
		}
		return t.refuse(why)
	}}
}

// idle is for what concerns only the other tool's own workings.
func idle(why string, defaults ...string) rule {
	return rule{apply: func(t *translation, value any) error {
		if !isEmpty(value) && !slices.Contains(defaults, text(value)) {
			t.warn(t.origin + " has no effect: " + why)
		}
		return nil
	}}
}

// already is for what Steelyard does unasked.
func already() rule { return rule{apply: func(*translation, any) error { return nil }} }

func (r rule) bare() rule {
	r.takes = noValue
	return r
}

func (r rule) optional() rule {
	r.takes = optionalNumber
	return r
}

// keys applies a rule to each key of an object, and refuses a key that has none.
func keys(rules map[string]rule) rule {
	return rule{apply: func(t *translation, value any) error {
		return t.eachKey(value, func(key string, value any) error {
			r, known := rules[key]
			if !known {
				return t.unknownKey(key, slices.Sorted(maps.Keys(rules)))
			}
			return t.within(t.layer, key+" in "+t.origin, func() error { return r.apply(t, value) })
		})
	}}
}

// unknownKey names the object that holds the key, and then where that object is.
func (t *translation) unknownKey(key string, valid []string) error {
	object, outer, nested := strings.Cut(t.origin, " in ")
	err := steelyard.Unknown(object+" key", key, valid)
	if nested {
		return fmt.Errorf("%s: %w", outer, err)
	}
	return err
}

// eachKey visits, in order, the keys of an object that are not null.
func (t *translation) eachKey(value any, visit func(key string, value any) error) error {
	object, err := t.object(value)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if object[key] != nil {
			if err := visit(key, object[key]); err != nil {
				return err
			}
		}
	}
	return nil
}
