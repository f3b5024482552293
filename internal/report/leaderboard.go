package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/report/stats"
)

// Leaderboard ranks runs, apart for each benchmark, version and protocol.
type Leaderboard struct {
	Results    []Standing   `json:"results"`
	Unreadable []Unreadable `json:"unreadable,omitempty"`
}

// Standing is one run's score on one benchmark.
type Standing struct {
	// Rank is shared by equal scores, and absent for a run that is not complete.
	Rank      int               `json:"rank,omitempty"`
	Run       string            `json:"run"`
	Model     string            `json:"model"`
	Tags      map[string]string `json:"tags"`
	Status    Status            `json:"status"`
	Benchmark string            `json:"benchmark"`
	Version   string            `json:"version"`
	Protocol  string            `json:"protocol"`
	Overrides []string          `json:"overrides,omitempty"`
	Metric    string            `json:"metric"`
	stats.Estimate
	Errors int `json:"errors"`
	// Cost is that of the whole run.
	Cost *float64 `json:"cost_usd"`

	dollars string
}

// Unreadable is a run that could not be ranked, and why.
type Unreadable struct {
	Run     string `json:"run"`
	Problem string `json:"problem"`
}

// Board names what a score measures: only scores with the same one compare.
func (r Result) Board() string { return board(r.Benchmark, r.Version, r.Protocol) }

func board(benchmark, version, protocol string) string {
	return benchmark + labelled(" version ", scale(version)) + ", protocol " + protocol
}

func (s Standing) board() string { return board(s.Benchmark, s.Version, s.Protocol) }

// Rank makes a leaderboard. Checks of the installation have no place on it.
func Rank(summaries []Summary, unreadable []Unreadable) Leaderboard {
	all := []Standing{}
	for _, s := range summaries {
		if len(s.Results) == 0 {
			unreadable = append(unreadable, Unreadable{s.Run, s.Run + " has no samples yet"})
		}
		if s.Tags == nil {
			s.Tags = map[string]string{}
		}
		for _, r := range s.Results {
			if !r.Maintenance {
				all = append(all, Standing{
					Run: s.Run, Model: s.Model, Tags: s.Tags, Status: r.Status, Benchmark: r.Benchmark, Version: r.Version,
					Protocol: r.Protocol, Overrides: r.Overrides, Metric: r.Metric, Estimate: r.Estimate,
					Errors: r.Outcomes.Error, Cost: s.Usage.Cost, dollars: s.Usage.Dollars(),
				})
			}
		}
	}
	slices.SortFunc(all, func(a, b Standing) int {
		return cmp.Or(strings.Compare(a.board(), b.board()), cmp.Compare(point(b.Status == Complete), point(a.Status == Complete)),
			cmp.Compare(b.Score, a.Score), NaturalOrder(a.Run, b.Run))
	})
	leaderboard := Leaderboard{all, unreadable}
	for _, standings := range leaderboard.boards() {
		for i := range standings {
			if standings[i].Status != Complete {
				break
			}
			if standings[i].Rank = i + 1; i > 0 && standings[i].Score == standings[i-1].Score {
				standings[i].Rank = standings[i-1].Rank
			}
		}
	}
	return leaderboard
}

func (l Leaderboard) boards() (boards [][]Standing) {
	start := 0
	for i, standing := range l.Results {
		if i+1 == len(l.Results) || l.Results[i+1].board() != standing.board() {
			boards, start = append(boards, l.Results[start:i+1]), i+1
		}
	}
	return boards
}

// TagNames returns every tag that one of the standings has.
func TagNames(standings []Standing) []string {
	names := map[string]bool{}
	for _, standing := range standings {
		for name := range standing.Tags {
			names[name] = true
		}
	}
	return SortedKeys(names)
}

// Document lays the leaderboard out.
func (l Leaderboard) Document() Document {
	var d Document
	for _, standings := range l.boards() {
		d = append(d, title(standings[0].board()), standingsTable(standings))
		if slices.ContainsFunc(standings, func(s Standing) bool { return s.N != standings[0].N }) {
			d = append(d, paragraph("These runs differ in their samples. steelyard compare tests two on those that they share."))
		}
	}
	if len(l.Unreadable) > 0 {
		var problems bullets
		for _, run := range l.Unreadable {
			problems = append(problems, run.Problem)
		}
		d = append(d, title("Not ranked"), problems)
	}
	return d
}

func standingsTable(standings []Standing) *table {
	tags := TagNames(standings)
	t := newTable("rl"+strings.Repeat("l", len(tags))+"rrrrll",
		slices.Concat([]string{"#", "model"}, tags, []string{standings[0].Metric, "95% interval", "n", "cost", "status", "run"})...)
	for _, s := range standings {
		cells := []string{"", method(s.Model, s.Overrides)}
		if s.Rank > 0 {
			cells[0] = strconv.Itoa(s.Rank)
		}
		for _, tag := range tags {
			cells = append(cells, s.Tags[tag])
		}
		score, interval := Percent(s.Score), Interval(s.CI95)
		if s.Errors == s.N {
			score, interval = "none", ""
		} else if s.Errors > 0 {
			score, interval = "at least "+score, ""
		}
		t.add(append(cells, score, interval, Count(s.N), s.dollars, string(s.Status), s.Run)...)
	}
	return t
}
