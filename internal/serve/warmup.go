package serve

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// warmup is a warm interpreter, with the packages that it and its bases have imported.
type warmup struct {
	name     string
	packages map[string]bool
	depth    int
}

// describeWarmups lists the lightest first.
func describeWarmups(all map[string]steelyard.Warmup) []warmup {
	var described []warmup
	for name := range all {
		w := warmup{name: name, packages: map[string]bool{}}
		for base := name; base != ""; base = all[base].Base {
			w.depth++
			for _, module := range all[base].Imports {
				w.packages[packageOf(module)] = true
			}
		}
		described = append(described, w)
	}
	slices.SortFunc(described, func(a, b warmup) int { return cmp.Or(a.depth-b.depth, strings.Compare(a.name, b.name)) })
	return described
}

var importStatement = regexp.MustCompile(`(?m)(?:^|;)[ \t]*(?:from[ \t]+([\w.]+)|import[ \t]+([\w., \t]+))`)

// chooseWarmup picks the lightest warm-up that has most of what the code imports.
// A wrong guess costs only time.
func chooseWarmup(warmups []warmup, code string) string {
	const longestRead = 64 << 10
	imported := map[string]bool{}
	for _, statement := range importStatement.FindAllStringSubmatch(code[:min(len(code), longestRead)], -1) {
		for module := range strings.SplitSeq(statement[1]+statement[2], ",") {
			imported[packageOf(module)] = true
		}
	}
	best, most := "", 0
	for _, w := range warmups {
		count := 0
		for name := range w.packages {
			if imported[name] {
				count++
			}
		}
		if count > most {
			best, most = w.name, count
		}
	}
	return best
}

// packageOf returns "a" for " a.b as c".
func packageOf(module string) string {
	module = strings.TrimSpace(module)
	if end := strings.IndexAny(module, ". \t"); end >= 0 {
		return module[:end]
	}
	return module
}
