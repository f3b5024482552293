package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
	"github.com/steelyard-eval/steelyard/internal/report/stats"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// Agreement holds a result's verdicts against the user's own.
type Agreement struct {
	// Judge covers the rows that a judge decided, and Rule those that were decided
	// without one. Apart, the easy rows that a rule passes cannot flatter the judge.
	Judge stats.Estimate `json:"judge"`
	Rule  stats.Estimate `json:"rule"`
	// Lenient counts the rows that the judge accepts and the user rejects, and Strict the reverse.
	Lenient int `json:"lenient"`
	Strict  int `json:"strict"`
	// Errors counts the user's rows that have no verdict in the run.
	Errors      int       `json:"errors"`
	Differences []Dispute `json:"differences"`
}

// The columns of a file of verdicts. The last two may be left out.
const (
	idColumn        = "id"
	verdictColumn   = "verdict"
	epochColumn     = "epoch"
	benchmarkColumn = "benchmark"
)

// checkVerdicts gives an Agreement to each result on which a file has verdicts.
func (s *Summary) checkVerdicts(ctx context.Context, run *store.Run, path string) error {
	table, err := dataset.Open(ctx, dataset.OpenRequest{Paths: []string{path}, Required: []string{idColumn}})
	if err != nil {
		return err
	}
	defer table.Close()
	if !table.Has(verdictColumn) {
		return steelyard.Invalidf("%s has no column %q; add one that says correct or wrong for the rows that you have checked", path, verdictColumn)
	}
	// own has, for each result, the user's verdict by the index of an entry.
	own := map[*Result]map[int]bool{}
	for row, err := range table.Rows() {
		if err != nil {
			return err
		}
		word := strings.TrimSpace(row.Text(verdictColumn))
		if word == "" {
			continue
		}
		accepted, known := readVerdictWord(word)
		if !known {
			return steelyard.Invalidf("%s: the verdict %.40q is neither correct nor wrong; write one of those, or leave the cell empty", row.Where(), word)
		}
		result, entry, err := s.findRow(row)
		if err = cmp.Or(row.Err(), err); err != nil {
			return err
		} else if result == nil {
			continue
		}
		if own[result] == nil {
			own[result] = map[int]bool{}
		}
		if before, twice := own[result][entry]; twice && before != accepted {
			return steelyard.Invalidf("%s: sample %s has another verdict further up; keep one", row.Where(), result.Verdicts.ID(entry))
		}
		own[result][entry] = accepted
	}
	if len(own) == 0 {
		return steelyard.Invalidf("%s has no verdict on any of the run's rows; write correct or wrong in its column %q", path, verdictColumn)
	}
	for result, verdicts := range own {
		if result.Agreement, err = result.Verdicts.agreement(ctx, run, verdicts); err != nil {
			return err
		}
	}
	return nil
}

func readVerdictWord(word string) (accepted, known bool) {
	switch strings.ToLower(strings.TrimSuffix(word, ".")) {
	case "correct", "right", "pass", "yes", "y", "true", "1", "1.0", "1,0":
		return true, true
	case "wrong", "incorrect", "fail", "no", "n", "false", "0", "0.0", "0,0":
		return false, true
	}
	return false, false
}

// findRow returns the result and the entry that a line of the file is about. The
// result is nil for a sample that is left out of the score.
func (s *Summary) findRow(row *dataset.Row) (found *Result, entry int, err error) {
	id, benchmark := strings.TrimSpace(row.Text(idColumn)), strings.TrimSpace(row.Text(benchmarkColumn))
	leftOut := false
	for i := range s.Results {
		r := &s.Results[i]
		if benchmark != "" && !strings.EqualFold(benchmark, r.Benchmark) {
			continue
		}
		scoring := r.Verdicts.Task.Scoring()
		leftOut = leftOut || slices.Contains(scoring.Excluded, id) || scoring.Corrections.Dropped[id] != ""
		if first := r.Verdicts.Find(id); first >= 0 && found != nil {
			return nil, 0, steelyard.Invalidf("%s: both %s and %s have a sample %q; add a column %q", row.Where(), found.Benchmark, r.Benchmark, id, benchmarkColumn)
		} else if first >= 0 {
			found, entry = r, first
		}
	}
	switch {
	case found == nil && leftOut:
		return nil, 0, nil
	case found == nil:
		return nil, 0, steelyard.Invalidf("%s: the run has no sample %.80q; use the ids that steelyard export gives", row.Where(), strings.TrimPrefix(benchmark+":"+id, ":"))
	}
	written := strings.TrimSpace(row.Text(epochColumn))
	if written == "" && found.Epochs == 1 {
		return found, entry, nil
	}
	epoch, err := strconv.Atoi(strings.TrimSuffix(written, ".0"))
	if err != nil || epoch < 1 || epoch > found.Epochs {
		return nil, 0, steelyard.Invalidf("%s: the column %q must say which reply is meant, from 1 to %d", row.Where(), epochColumn, found.Epochs)
	}
	return found, entry + epoch - 1, nil
}

func (v *Verdicts) agreement(ctx context.Context, run *store.Run, own map[int]bool) (*Agreement, error) {
	cluster := func(entry int) int { return v.identities[entry/v.Task.Epochs].cluster }
	a := &Agreement{Differences: []Dispute{}}
	var judge, rule stats.Mean
	for _, i := range slices.SortedFunc(maps.Keys(own), func(a, b int) int { return cmp.Or(cluster(a)-cluster(b), a-b) }) {
		if v.Entries[i].Class.Outcome == steelyard.Error {
			a.Errors++
			continue
		}
		row, err := readDispute(ctx, run, v.Task, v.Entries[i].Key)
		if err != nil {
			return nil, err
		}
		mean := &rule
		if row.ByJudge {
			mean = &judge
		}
		if row.Verdict == outcomeOf(own[i]) {
			mean.Add(cluster(i), 1)
			continue
		}
		mean.Add(cluster(i), 0)
		if a.Differences = append(a.Differences, row); row.ByJudge && own[i] {
			a.Strict++
		} else if row.ByJudge {
			a.Lenient++
		}
	}
	a.Judge, a.Rule = judge.Proportion(), rule.Proportion()
	return a, nil
}
