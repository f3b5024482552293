package progress

import (
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
)

func TestTheLineGivesRateTimeLeftScoreAndErrors(t *testing.T) {
	var running task
	start := time.Unix(1000, 0)
	running.observe(start, 20) // reused, so no part of the rate
	running.observe(start.Add(10*time.Second), 40)
	got := running.describe(State{Total: 100, Done: 40, Judged: 38, Correct: 10, Credit: 19, Errors: 2})
	if want := "40/100, 2.0/s, 30s left, score 50.0%, errors 2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPipedOutputHasNoEscapes(t *testing.T) {
	var out strings.Builder
	display := New(&out)
	display.Update(State{Benchmark: "b", Total: 2})
	display.Notify(steelyard.Notice{Text: "the server said \x1b[31mno", Warning: true})
	display.Update(State{Benchmark: "b", Total: 2, Done: 2, Finished: true})
	if got := out.String(); strings.ContainsAny(got, "\x1b\r") || !strings.Contains(got, "warning: the server") || !strings.Contains(got, "b: 2/2") {
		t.Errorf("got %q", got)
	}
}

func TestANoticeGoesAboveTheLiveLine(t *testing.T) {
	var out strings.Builder
	display := &Display{out: &out, width: func() int { return 20 }}
	display.draw("", []string{"a live line that is too long"})
	display.Printf("notice")
	line := "a live line that i…\n"
	if got, want := out.String(), line+"\r\x1b[1A\x1b[Jnotice\n"+line; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
