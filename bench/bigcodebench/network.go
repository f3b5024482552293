package bigcodebench

import (
	"fmt"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// networkTasks are those whose reference cannot pass in a sandbox, which has no network.
var networkTasks = []struct{ number, reason string }{
	{"101", "downloads the Boston housing table"},
	{"176", "looks up the names of public DNS servers"},
	{"314", "opens a connection to example.com"},
	{"590", "fetches a page of Wikibooks"},
	{"1012", "downloads an archive from Google Drive"},
	{"1040", "serves and connects to a TCP port on localhost"},
}

// needsNetwork returns what a task does with the network, or "".
func needsNetwork(id string) string {
	for _, task := range networkTasks {
		if id == idPrefix+task.number {
			return task.reason
		}
	}
	return ""
}

func describeNetworkTasks() string {
	text := "The sandbox has no network, so the references of these tasks cannot pass."
	for _, task := range networkTasks {
		text += " Task " + task.number
		if isHard(idPrefix + task.number) {
			text += " (hard)"
		}
		text += " " + task.reason + "."
	}
	return text + "\n\nThey are left out of the run and of its denominator, and the result says so. With network_tasks=count they are " +
		"asked and tested, which keeps the published denominator, and a failure is wrong with the cause needs_network."
}

// networkNote says beside the score how these tasks were counted.
func networkNote(params steelyard.Params) string {
	var numbers []string
	for _, task := range networkTasks {
		if params["subset"] != hard || isHard(idPrefix+task.number) {
			numbers = append(numbers, task.number)
		}
	}
	counted := "are left out, where published scores include them; network_tasks=count keeps them"
	if params["network_tasks"] != skip {
		counted = "count as wrong if they fail here, where there is none"
	}
	return fmt.Sprintf("The %d tasks that need a network (%s) %s.", len(numbers), strings.Join(numbers, ", "), counted)
}
