package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/settings"
)

// Corrections is how a scoring departs from the samples that the model was asked.
// The stored samples never change, so earlier scorings stay as they were.
type Corrections struct {
	// Source is the data that they come from.
	Source steelyard.Source `json:"source"`
	// Samples and Dropped are by id. A dropped sample is left out, for the reason given.
	Samples map[string]Correction `json:"samples,omitempty"`
	Dropped map[string]string     `json:"dropped,omitempty"`
	// Changed lists what is new since the scoring Since. Both are empty in a
	// scoring that only carries corrections on.
	Changed []TargetChange `json:"changed,omitempty"`
	Since   int            `json:"since,omitempty"`
}

// Correction replaces the parts of a sample that the model never saw.
type Correction struct {
	Target       string            `json:"target"`
	AlsoAccepted []string          `json:"also_accepted,omitempty"`
	Metadata     map[string]string `json:"metadata,omitempty"`
	Groups       map[string]string `json:"groups,omitempty"`
	Digest       Digest            `json:"digest"`
}

// TargetChange has a sample's accepted answers. They are equal if only its tests,
// other metadata or groups changed.
type TargetChange struct {
	ID     string   `json:"id"`
	Before []string `json:"before"`
	After  []string `json:"after"`
}

// Settled is what a run that stopped early had shown about its difference from a base.
type Settled struct {
	Against string `json:"against"`
	// Conclusion is "worse", "better" or "within_margin".
	Conclusion string  `json:"conclusion"`
	Margin     float64 `json:"margin"`
	// Pairs counts the samples behind the conclusion, and Delta is their mean
	// difference. LeftOut were passed over, being unjudged or not the base's.
	Pairs   int     `json:"pairs"`
	Delta   float64 `json:"delta"`
	LeftOut int     `json:"left_out"`
}

// current is like [Task.Scoring], but accepts a task that has none yet.
func (t Task) current() Scoring {
	if len(t.Scorings) == 0 {
		return Scoring{}
	}
	return *t.Scoring()
}

// leftOut is a JSON list of the ids that the current scoring has no rows for.
func (t Task) leftOut() string {
	s := t.current()
	return string(encode(slices.AppendSeq(append([]string{}, s.Excluded...), maps.Keys(s.Corrections.Dropped))))
}

func (row *Row) correct(c Correction, full bool) {
	row.Groups, row.Digest.Text, row.Digest.Metadata = c.Groups, c.Digest.Text, c.Digest.Metadata
	if s := &row.Sample; full {
		s.Target, s.AlsoAccepted, s.Metadata, s.Groups = c.Target, c.AlsoAccepted, c.Metadata, c.Groups
	}
}

// Exclude adds to the current scoring's exclusions those of the ids that are picked.
// The ids are all of the task's selection.
func (t *Task) Exclude(ids []string, picked map[string]bool) error {
	s := t.Scoring()
	for _, id := range s.Excluded {
		picked[id] = true
	}
	s.Excluded = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !picked[id] })
	if len(ids) > 0 && len(s.Excluded) == len(ids) {
		return steelyard.Invalidf("eval.Selection.Exclude leaves none of the %d samples of %s", len(ids), t.Benchmark)
	}
	return nil
}

// Exclude is [Task.Exclude] for patterns and a stored selection. It writes nothing.
func (r *Run) Exclude(ctx context.Context, task *Task, patterns []string, notify steelyard.Notify) error {
	if len(patterns) == 0 {
		return nil
	}
	ids, err := collect(ctx, r, func(rows *sql.Rows, id *string) error { return rows.Scan(id) },
		`SELECT id FROM sample WHERE task = ? AND position IS NOT NULL ORDER BY position`, task.ID)
	if err != nil {
		return err
	}
	return task.Exclude(ids, settings.Excluded(task.Benchmark, patterns, ids, notify))
}
