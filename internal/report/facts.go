package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// Facts lists the settings and costs of one benchmark.
func (r Result) Facts() []Fact {
	samples := Count(r.Samples)
	if r.Clusters < r.Samples {
		samples += " in " + plural(r.Clusters, "cluster", "clusters")
	}
	if r.Epochs > 1 {
		samples += fmt.Sprintf(", %d epochs", r.Epochs)
	}
	samples += fmt.Sprintf(", seed %d", r.Seed)
	if r.ShuffleSeed != nil {
		samples += fmt.Sprintf(", shuffled with seed %d", *r.ShuffleSeed)
	}
	params := maps.Clone(r.Params)
	delete(params, "protocol") // it is in the title
	var sandbox, tokens string
	if r.Sandbox != nil {
		sandbox = joinPresent(slices.Compact([]string{r.Sandbox.Isolation, r.Sandbox.Image, r.Sandbox.Environment})...)
	}
	if r.Tokens != nil {
		tokens = fmt.Sprintf("%.0f tokens in, %.0f out", r.Tokens.Input, r.Tokens.Output)
	}
	return present(
		Fact{"data", joinPresent(r.Source.Location, labelled("revision ", r.Source.Revision))},
		Fact{"samples", samples},
		Fact{"parameters", Pairs(params)},
		Fact{"sampling", describeGeneration(r.Generation)},
		Fact{"sandbox", sandbox},
		Fact{"reasoning", r.Replies.describeReasoning()},
		Fact{"mean reply", tokens},
		Fact{"latency", r.Latency.describe()},
		Fact{"test time", r.ExecTime.describe()},
	)
}

// Facts lists what holds for the whole run.
func (s Summary) Facts() []Fact {
	var tokens, cost, elapsed string
	// A replay or a mock has no server, and so nothing to bill.
	if u := s.Usage; u.Unreported < u.Calls || len(s.Endpoints) > 0 && u.Calls > 0 {
		tokens, cost = "unknown", u.Dollars()
		if u.Unreported < u.Calls {
			tokens = fmt.Sprintf("%s in, %s out, over %s", Count(u.Input), Count(u.Output), plural(u.Calls-u.Unreported, "call", "calls"))
			if u.Unreported > 0 {
				tokens += "; unknown for " + Count(u.Unreported) + " more"
			}
		}
	}
	if s.Seconds > 0 {
		elapsed = Duration(s.Seconds)
	}
	return present(
		Fact{"status", string(s.Status)},
		Fact{"tags", Pairs(s.Tags)},
		Fact{"server", strings.Join(s.Endpoints, ", then ")},
		Fact{"imported from", s.ImportedFrom},
		Fact{"tokens", tokens},
		Fact{"cost", cost},
		Fact{"time", elapsed},
	)
}

// Caveats lists what happened during the run that may bear on its scores.
func (s Summary) Caveats() []string {
	var caveats []string
	if s.Stopped != "" && s.Status == Incomplete {
		caveats = append(caveats, "Stopped early: "+s.Stopped)
	}
	for _, adjustment := range s.Adjustments {
		caveats = append(caveats, "Adjusted for the server: "+adjustment)
	}
	for _, warning := range s.Warnings {
		caveats = append(caveats, "Warning: "+warning)
	}
	return caveats
}

// Pairs writes the values that are set as "a=1, b=2".
func Pairs(values map[string]string) string {
	var pairs []string
	for _, name := range SortedKeys(values) {
		pairs = append(pairs, labelled(name+"=", values[name]))
	}
	return joinPresent(pairs...)
}

func describeGeneration(g steelyard.Generation) string {
	settings := map[string]string{"reasoning_effort": g.ReasoningEffort}
	if g.Temperature != nil {
		settings["temperature"] = fmt.Sprint(*g.Temperature)
	}
	if g.TopP != nil {
		settings["top_p"] = fmt.Sprint(*g.TopP)
	}
	if g.MaxTokens > 0 {
		settings["max_tokens"] = fmt.Sprint(g.MaxTokens)
	}
	if len(g.Stop) > 0 {
		settings["stop"] = fmt.Sprintf("%q", g.Stop)
	}
	return Pairs(settings)
}

func (s *Spread) describe() string {
	if s == nil || s.P95 < 0.001 {
		return ""
	}
	return fmt.Sprintf("median %s, 95th percentile %s, longest %s", Duration(s.Median), Duration(s.P95), Duration(s.Max))
}

func present(all ...Fact) []Fact {
	return slices.DeleteFunc(all, func(fact Fact) bool { return fact.Value == "" })
}

func joinPresent(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}
