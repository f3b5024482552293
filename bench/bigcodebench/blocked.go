package bigcodebench

import (
	"fmt"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// blockedTasks are those whose reference needs what no sandbox gives: a network, or a view of other processes.
var blockedTasks = []struct{ number, reason string }{
	{"101", "downloads the Boston housing table"},
	{"147", "tries to connect to addresses of a local network"},
	{"176", "looks up the names of public DNS servers"},
	{"314", "opens a connection to example.com"},
	{"461", "reads another process's use of CPU and memory"},
	{"590", "fetches a page of Wikibooks"},
	{"1005", "downloads archives from getsamplefiles.com"},
	{"1012", "downloads an archive from Google Drive"},
	{"1028", "runs top, which reads the machine's processes"},
	{"1038", "serves a TCP port on localhost"},
	{"1040", "serves a TCP port on localhost"},
}

// blocked returns what a task does that the sandbox refuses, or "".
func blocked(id string) string {
	for _, task := range blockedTasks {
		if id == idPrefix+task.number {
			return task.reason
		}
	}
	return ""
}

func describeBlockedTasks() string {
	text := "The sandbox has no network and shows no other process, so the references of these tasks cannot pass."
	for _, task := range blockedTasks {
		text += " Task " + task.number
		if isHard(idPrefix + task.number) {
			text += " (hard)"
		}
		text += " " + task.reason + "."
	}
	return text + "\n\nThey are left out of the run and of its denominator, and the result says so. With blocked_tasks=count they are " +
		"asked and tested, which keeps the published denominator, and a failure is wrong with the cause blocked_by_sandbox."
}

// blockedNote says beside the score how these tasks were counted.
func blockedNote(params steelyard.Params) string {
	var numbers []string
	for _, task := range blockedTasks {
		if params["subset"] != hard || isHard(idPrefix+task.number) {
			numbers = append(numbers, task.number)
		}
	}
	counted := "are left out, where published scores include them; blocked_tasks=count keeps them"
	if params["blocked_tasks"] != skip {
		counted = "count as wrong if they fail, as even their references do in the sandbox"
	}
	return fmt.Sprintf("The %d tasks that need a network or a view of other processes (%s) %s.", len(numbers), strings.Join(numbers, ", "), counted)
}
