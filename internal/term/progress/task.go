package progress

import (
	"fmt"
	"strings"
	"time"
)

// State is a task's progress. It has the fields of eval.Progress, which converts to it.
type State struct {
	Dir       string
	Benchmark string
	Total     int
	Done      int
	Errors    int
	Judged    int
	Correct   int
	Answered  int
	Detail    string
	Finished  bool
	Credit    float64
}

func (s State) detail() string {
	if waiting := s.Answered - s.Done; waiting > 0 && s.Judged > 0 {
		return strings.TrimSuffix(fmt.Sprintf("%d replies to judge, %s", waiting, s.Detail), ", ")
	}
	return s.Detail
}

// task estimates the rate from the last minute, since servers warm up and throttle.
type task struct {
	began   time.Time
	history []observation
}

type observation struct {
	at   time.Time
	done int
}

func (t *task) observe(now time.Time, done int) {
	if t.began.IsZero() {
		t.began = now
	}
	t.history = append(t.history, observation{now, done})
	for now.Sub(t.history[0].at) > time.Minute && len(t.history) > 2 && t.history[1].done < done {
		t.history = t.history[1:]
	}
}

func (t *task) describe(s State) string {
	first, last := t.history[0], t.history[len(t.history)-1]
	figures := []string{fmt.Sprintf("%d/%d", s.Done, s.Total)}
	if s.Finished {
		figures[0] += " in " + last.at.Sub(t.began).Round(100*time.Millisecond).String()
	} else if last.done > first.done {
		rate := float64(last.done-first.done) / last.at.Sub(first.at).Seconds()
		left := time.Duration(float64(s.Total-s.Done) / rate * float64(time.Second))
		figures = append(figures, describeRate(rate), left.Round(time.Second).String()+" left")
	}
	if s.Judged > 0 && !s.Finished {
		figures = append(figures, fmt.Sprintf("score %.1f%%", 100*s.Credit/float64(s.Judged)))
	}
	return strings.Join(append(figures, fmt.Sprintf("errors %d", s.Errors)), ", ")
}

func describeRate(perSecond float64) string {
	if perSecond < 1 {
		return fmt.Sprintf("%.1f/min", 60*perSecond)
	}
	return fmt.Sprintf("%.1f/s", perSecond)
}
