package logs

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// This file holds what is known of the other tools' versions of our benchmarks.

// recogniseDS1000 puts a log of inspect_evals/ds1000 in our terms.
func recogniseDS1000(t *sourceTask, header inspectHeader) bool {
	spec := header.Eval
	if spec.RegistryName != "inspect_evals/ds1000" && spec.Task != "inspect_evals/ds1000" && spec.Task != "DS-1000" {
		return false
	}
	t.task.Benchmark, t.params = "ds1000", map[string]string{"protocol": "inspect"}
	for _, name := range []string{"library", "perturbation", "shuffle"} {
		if value := spec.TaskArgs[name]; value != nil {
			t.params[name] = fmt.Sprint(value)
		}
	}
	t.doubt = "the log does not say which problems share an original, so the interval is not clustered"
	// The version is a number such as 4, or was one such as "2.0.0".
	major, _, _ := strings.Cut(string(spec.TaskVersion), ".")
	version, _ := strconv.Atoi(major)
	followed := 3
	if version > followed {
		t.params["protocol"], followed = "inspect-4-B", 4
	}
	if version < followed {
		t.doubt += ", and its ids may not be problem ids"
	}
	if version != followed {
		t.task.Notes = append(t.task.Notes, fmt.Sprintf("The log is of task version %s; the %s protocol follows version %d.", spec.TaskVersion, t.params["protocol"], followed))
	}
	if spec.Generation.SystemMessage != "" || header.Plan.Config.SystemMessage != "" {
		t.departures = append(t.departures, store.SystemPrompt)
	}
	for _, step := range header.Plan.Steps {
		switch solver := step.Solver[strings.LastIndex(step.Solver, "/")+1:]; solver {
		case "ds1000_solver", "system_message", "generate":
		default:
			t.departures = append(t.departures, solver)
		}
	}
	return true
}

// lastException finds the final line of a traceback in the scorer's explanation.
var lastException = regexp.MustCompile(`(?s).*\n(?:\w+\.)*((\w*(?:Error|Exception))\b[^\n]*)`)

func readDS1000(r *record, logged map[string]json.RawMessage) {
	r.sample.Target = unfence(r.sample.Target)
	r.sample.Metadata = map[string]string{"code_context": metadata[string](logged, "code_context"), "language": "python"}
	r.sample.Groups = map[string]string{
		"library": metadata[string](logged, "library"), "perturbation": metadata[string](logged, "perturbation_type"),
	}
	v := &r.verdict
	if v.Outcome != steelyard.Wrong {
		return
	}
	timedOut, exception := strings.HasPrefix(v.Explanation, "## Execution timed out"), ""
	if match := lastException.FindStringSubmatch(v.Explanation); match != nil {
		// Reports quote an explanation's first line.
		exception, v.Explanation = match[2], "The test ended in "+match[1]+"\n\n"+v.Explanation
	}
	switch {
	case timedOut:
		v.Outcome, v.Cause = steelyard.Timeout, "timeout"
	case strings.TrimSpace(unfence(v.Answer)) == "":
		v.Outcome, v.Cause = steelyard.Unparsed, "no_code"
	case strings.Contains(v.Explanation, ", in test_string\n"):
		v.Cause = "constraint"
	case exception == "AssertionError":
		v.Cause = "wrong_result"
	case exception == "SyntaxError" || exception == "IndentationError" || exception == "TabError":
		v.Cause, v.Labels = "syntax", map[string]string{"exception": exception}
	case exception != "":
		v.Cause, v.Labels = "raised", map[string]string{"exception": exception}
	}
}

// recogniseChartQA puts evalscope's results on ChartQA in our terms.
func recogniseChartQA(t *sourceTask, config evalscopeConfig) bool {
	if t.task.Benchmark != "chartqa" {
		return false
	}
	args := config.DatasetArgs["chartqa"]
	t.params = map[string]string{"protocol": "evalscope", "shuffle": strconv.FormatBool(args.Shuffle), "system_prompt": args.SystemPrompt}
	// evalscope raised this version when it began to accept a bold or lower-case marker.
	switch version := config.Identity.Benchmarks["chartqa"].Version; version {
	case "", "v1.0":
	default:
		t.task.Notes = append(t.task.Notes, "The log is of evaluation version "+version+"; the evalscope-1.14 protocol follows v1.1.")
		fallthrough
	case "v1.1":
		t.params["protocol"] = "evalscope-1.14"
	}
	if len(args.Subsets) > 0 {
		t.params["subset_list"] = strings.Join(args.Subsets, ",")
	}
	if marker, ok := args.Filters["remove_until"].(string); ok {
		t.params["remove_until"] = marker
	}
	if args.Shuffle || t.dataPath != "" {
		t.doubt = "the log gives only positions in its own copy or order of the data, so the ids may pair with no other run's"
	}
	return true
}

// chartQASubsetSize is the size of each half of the published test split.
const chartQASubsetSize = 1250

// expectedSamples returns the sizes that a configuration gives the subsets, where
// they are known without the data.
func expectedSamples(dataset string, config evalscopeConfig) map[string]int {
	args, size := config.DatasetArgs[dataset], chartQASubsetSize
	switch {
	case dataset != "chartqa":
		return nil
	case config.Limit >= 1:
		size = int(min(config.Limit, chartQASubsetSize))
	case args.LocalPath != "" || args.DatasetID != "":
		return nil
	case config.Limit > 0:
		size = int(config.Limit * chartQASubsetSize)
	}
	sizes := map[string]int{}
	for _, subset := range []string{"human_test", "augmented_test"} {
		if len(args.Subsets) == 0 || slices.Contains(args.Subsets, subset) {
			sizes[subset] = size
		}
	}
	return sizes
}

// readChartQA gives a record the row that it has in the published test split.
func readChartQA(r *record, shuffled bool) {
	firstRow, known := map[string]int{"human_test": 0, "augmented_test": chartQASubsetSize}[r.slot.subset]
	if position, err := strconv.Atoi(r.slot.id); err == nil && known && !shuffled && position < chartQASubsetSize {
		r.sample.ID = strconv.Itoa(firstRow + position)
	}
	if end := strings.LastIndex(r.sample.Question, "\n\nThe last line of your response"); end >= 0 {
		r.sample.Question = strings.TrimPrefix(r.sample.Question[:end], "\n")
	}
}
