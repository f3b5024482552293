package e2e_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard/evaltest"
)

func TestARunStopsOnceItsDifferenceIsSettled(t *testing.T) {
	const samples = 1000
	dir := t.TempDir()
	var rows []string
	for n := range samples {
		rows = append(rows, fmt.Sprintf("Say %d,%d", n, n))
	}
	saveQuiz(t, dir, rows...)
	// model is wrong on one question in every few, and takes its time over those or over the rest.
	model := func(every int, slowWhenWrong bool) (*evaltest.Server, string) {
		server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
			text := regexp.MustCompile(`Say (\d+)`).FindStringSubmatch(r.Prompt())[1]
			n, _ := strconv.Atoi(text)
			if wrong := n%every == 0; wrong == slowWhenWrong {
				time.Sleep(5 * time.Millisecond)
			}
			if n%every == 0 {
				text = "no"
			}
			return evaltest.Response{Text: "ANSWER: " + text}
		})
		return server, "eval quiz.yaml --model m --api-url " + server.URL
	}
	settled := func(run string) string {
		var summary struct {
			Results []struct{ Settled json.RawMessage }
		}
		if err := json.Unmarshal([]byte(printed(t, dir, append(strings.Fields(run), "--json")...)), &summary); err != nil {
			t.Fatal(err)
		}
		return string(summary.Results[0].Settled)
	}
	wantRun(t, dir, "eval quiz.yaml --model reference --out base", 0)
	printed(t, dir, "export", "base", "--format", "baseline", "--out", "base.json")
	const early = " --against base.json --stop-when-settled --out "

	server, weak := model(5, true)
	wantRun(t, dir, weak+early+"weak --fail-on-regression", 3, "Stopped early, with no score: this run is worse than base.json", "To continue")
	asked := len(server.Requests())
	if asked > samples/5 {
		t.Errorf("a drop of 20 points took %d requests", asked)
	}
	_, hasty := model(5, false)
	if slow, quick := settled(weak+early+"weak"), settled(hasty+early+"hasty"); slow != quick || slow == "" || len(server.Requests()) != asked {
		t.Errorf("the finding depends on which replies come first:\n%s\n%s", slow, quick)
	}
	wantRun(t, dir, "report weak --json", 1, `"status": "stopped_early"`, "has no score")
	wantRun(t, dir, "compare base weak --fail-on-regression", 1, "stopped early")
	if wantRun(t, dir, "resume weak", 0, "800 of 1,000"); len(server.Requests()) != samples {
		t.Errorf("the whole run took %d requests", len(server.Requests()))
	}

	const same = "eval quiz.yaml --model reference"
	wantRun(t, dir, same+early+"same --margin 5 --fail-on-regression", 0, "within 5 points of base.json")
	wantRun(t, dir, same+" --against weak --stop-when-settled --fail-on-regression", 0, "better than weak")
	wantRun(t, dir, same+early+"whole --margin 0 --limit 50", 0, "50 of 50", "agree")
	wantRun(t, dir, weak+" --against base --limit 100 --fail-on-regression 5", 3, "80 of 100", "fell by 20.00 points")

	wantRun(t, dir, same+" --stop-when-settled", 2, "need --against")
	wantRun(t, dir, same+" --against absent", 2, "absent")
	wantRun(t, dir, same+early+"x --fail-under 0.5", 2, "--fail-under")
	wantRun(t, dir, "eval chartgen --model reference"+early+"x", 2, "no result on chartgen")
}
