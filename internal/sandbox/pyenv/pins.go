package pyenv

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// Pin is a parsed match specification.
type Pin struct {
	Name string
	// Version is empty unless the specification names one with = or ==.
	Version string
}

// The form leaves no room for a flag, a channel, an address or a shell word.
var specForm = regexp.MustCompile(`^(\w[\w.-]*)(?:==?(\d[\w.*+!]*)(?:=[\w.*+]+)?|(?:[<>!~]=|[<>])\d[\w.*+!<>=,]*)?$`)

// ParsePins checks a list of match specifications.
func ParsePins(specs []string) ([]Pin, error) {
	if len(specs) == 0 {
		return nil, steelyard.Invalidf("the environment lists no packages; name at least one, such as python=3.10")
	}
	var pins []Pin
	seen := map[string]string{}
	for _, spec := range specs {
		match := specForm.FindStringSubmatch(spec)
		// An installer would take a name with one of these endings for a file.
		if match == nil || slices.Contains([]string{".conda", ".bz2", ".txt", ".yml", ".yaml"}, path.Ext(spec)) {
			return nil, steelyard.Invalidf("package %.80q is not a conda-forge package with its version, such as numpy=1.26.4", spec)
		}
		name := strings.ToLower(match[1])
		if other, twice := seen[name]; twice {
			return nil, steelyard.Invalidf("package %s is listed twice, as %s and as %s; keep one", name, other, spec)
		}
		seen[name] = spec
		pins = append(pins, Pin{Name: name, Version: match[2]})
	}
	return pins, nil
}

// accepts reads the pin as conda does: 3.10 takes 3.10.14 and 2.3.1 takes
// 2.3.1.post100, but 3.1 does not take 3.10. Missing parts count as zeros.
func (p Pin) accepts(installed string) bool {
	if p.Version == "" {
		return true
	}
	have, _, _ := strings.Cut(installed, "+") // a local label, as in 2.3.1+cpu
	want, _, _ := strings.Cut(p.Version, "+")
	haveParts := strings.Split(have, ".")
	for i, pattern := range strings.Split(want, ".") {
		part := "0"
		if i < len(haveParts) {
			part = haveParts[i]
		}
		if ok, _ := path.Match(pattern, part); !ok {
			return false
		}
	}
	return true
}

// difference says how an installed version, empty if there is none, departs from the pin.
func (p Pin) difference(installed string) string {
	switch {
	case installed == "" && p.Version == "":
		return p.Name + " is missing"
	case installed == "":
		return fmt.Sprintf("%s is missing (pinned: %s)", p.Name, p.Version)
	case !p.accepts(installed):
		return fmt.Sprintf("%s is %s (pinned: %s)", p.Name, installed, p.Version)
	}
	return ""
}
