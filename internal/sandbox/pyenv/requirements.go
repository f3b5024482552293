package pyenv

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// requirements are the lines of a requirements.txt, understood.
type requirements struct {
	packages []requirement
	// index holds the options that say where packages come from, by pip's names.
	index map[string]string
}

type requirement struct {
	// name is normalised. text is the line without its hashes and comment.
	name, text string
	// version is set if the line names exactly one.
	version     string
	conditional bool
	hashes      []string
}

var (
	// A name, its extras, its versions and its marker. There is no room for a
	// path or an address, whose content no lock could fix.
	requirementForm = regexp.MustCompile(`^(\w[\w.-]*)\s*(?:\[[\w\s.,-]*\])?\s*(\(?[<>=!~]=?=?[\w\s.*+!<>=~,-]*\)?)?\s*(;[\w\s.'"()<>=!~-]+)?$`)
	exactVersion    = regexp.MustCompile(`^===?\s*(\d[\w.+!]*)\s*$`)
	indexOption     = regexp.MustCompile(`^(?:(-[if])\s*|--(index-url|extra-index-url|find-links|trusted-host)[\s=]+)(\S+)$`)
	hashOption      = regexp.MustCompile(`\s+--hash[\s=]sha256:([0-9a-f]{64})`)
	comment         = regexp.MustCompile(`(?m)(^|\s)#.*`)
	nameSeparators  = regexp.MustCompile(`[-_.]+`)
)

func normalize(name string) string {
	return nameSeparators.ReplaceAllString(strings.ToLower(name), "-")
}

func parseRequirements(lines []string) (requirements, error) {
	parsed := requirements{index: map[string]string{}}
	text := strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(strings.Join(lines, "\n"))
	for line := range strings.Lines(comment.ReplaceAllString(text, "")) {
		line = strings.TrimSpace(line)
		if option := indexOption.FindStringSubmatch(line); option != nil {
			name := cmp.Or(option[2], map[string]string{"-i": "index-url", "-f": "find-links"}[option[1]])
			parsed.index[name] = strings.TrimSpace(parsed.index[name] + " " + option[3])
		} else if line != "" {
			r, err := parseRequirement(line)
			if err != nil {
				return requirements{}, err
			}
			parsed.packages = append(parsed.packages, r)
		}
	}
	return parsed, nil
}

func parseRequirement(line string) (requirement, error) {
	r := requirement{text: hashOption.ReplaceAllString(line, "")}
	match := requirementForm.FindStringSubmatch(r.text)
	switch {
	case match == nil || regexp.MustCompile(`(?i)\.(whl|zip|tar\.gz|txt)$`).MatchString(r.text):
		return r, steelyard.Invalidf("requirement %.80q is not a PyPI package with its version, such as numpy==1.26.4; "+
			"paths, addresses and options other than an index's cannot be locked", line)
	case strings.HasPrefix(match[2], "=") && !strings.HasPrefix(match[2], "=="):
		return r, steelyard.Invalidf("requirement %.80q has conda's single =; PyPI's packages take ==", line)
	}
	r.name, r.conditional = normalize(match[1]), match[3] != ""
	if exact := exactVersion.FindStringSubmatch(match[2]); exact != nil {
		r.version = exact[1]
	}
	for _, hash := range hashOption.FindAllStringSubmatch(line, -1) {
		r.hashes = append(r.hashes, hash[1])
	}
	return r, nil
}

// Listed returns the packages of both lists as they are written, for a person.
func (c Config) Listed() []string {
	listed := slices.Clone(c.Packages)
	parsed, _ := parseRequirements(c.Requirements)
	for _, r := range parsed.packages {
		listed = append(listed, r.text)
	}
	return listed
}

// Pins returns both lists as match specifications, to check an interpreter
// against. A package in both counts as PyPI's, which is installed last.
func (c Config) Pins() []string {
	pins := slices.Clone(c.Packages)
	parsed, _ := parseRequirements(c.Requirements)
	for _, r := range parsed.packages {
		if r.conditional {
			continue
		}
		pins = slices.DeleteFunc(pins, func(pin string) bool {
			match := specForm.FindStringSubmatch(pin)
			return match != nil && normalize(match[1]) == r.name
		})
		pins = append(pins, strings.TrimSuffix(r.name+"=="+r.version, "=="))
	}
	return pins
}
