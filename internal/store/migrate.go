package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// FormatVersion is the run format that this build writes. It reads all up to it.
const FormatVersion = len(migrations) + 1

// migrations lead, in order, from format 1 (schema.sql) to each later one. A
// released migration never changes.
//
// A migration only adds columns. So a writer applies it in one short transaction,
// and a reader, which may have no right to write, can do without it.
var migrations = [...][]column{
	{
		// The digest of the call's request, or empty if that is unknown.
		{"call", "request", "TEXT NOT NULL", "''"},
		// If true, the reply's text is left out, because it is the response's.
		{"call", "text_in_response", "INTEGER NOT NULL", "0"},
		// A long answer is left out, and stands at these bytes of the response.
		{"score", "answer_start", "INTEGER NOT NULL", "0"},
		{"score", "answer_end", "INTEGER NOT NULL", "0"},
		// See [Verdict.Reasoning].
		{"score", "reasoning", "TEXT NOT NULL", "''"},
		// Empty for the model under test, else the [Judge.ID] of the model that a scorer asked.
		{"call", "role", "TEXT NOT NULL", "''"},
		// See [Verdict.JudgeTurns].
		{"score", "judge_turns", "TEXT NOT NULL", "''"},
		// The fields of the same names in [steelyard.Score]. The longest comes last,
		// so that reading the others does not pass through it.
		{"score", "value", "REAL", "NULL"},
		{"score", "alternate_values", "TEXT NOT NULL", "''"},
		{"score", "sealed", "INTEGER NOT NULL", "0"},
		{"score", "line", "INTEGER NOT NULL", "0"},
		{"score", "evidence", "TEXT NOT NULL", "''"},
	},
}

// column is added to a table, whose existing rows get the initial value.
type column struct{ table, name, kind, initial string }

func columnsAfter(format int) []column { return slices.Concat(migrations[format-1:]...) }

func (b *batch) migrate(format int) error {
	for _, c := range columnsAfter(format) {
		if _, err := b.tx.Exec(fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s DEFAULT %s", c.table, c.name, c.kind, c.initial)); err != nil {
			return err
		}
	}
	_, err := b.tx.Exec(fmt.Sprintf("PRAGMA user_version = %d", FormatVersion))
	return err
}

// asMigrated returns a WITH clause under which a query sees a run of an older
// format as if it had been migrated.
func asMigrated(format int) string {
	added := map[string]string{}
	for _, c := range columnsAfter(format) {
		added[c.table] += ", " + c.initial + " AS " + c.name
	}
	var tables []string
	for _, table := range slices.Sorted(maps.Keys(added)) {
		tables = append(tables, fmt.Sprintf("%s AS NOT MATERIALIZED (SELECT *%s FROM main.%[1]s)", table, added[table]))
	}
	if len(tables) == 0 {
		return ""
	}
	return "WITH " + strings.Join(tables, ", ") + " "
}

// Rewrites returns how the task marks its rewritten problems. Format 1 had fixed
// names for that, which still hold for a run or a benchmark that declares none.
func (s Scoring) Rewrites() steelyard.Perturbations {
	return cmp.Or(s.Perturbations, steelyard.Perturbations{Grouping: "perturbation", Original: "Origin"})
}

// Rules returns the task's diagnostic rules. Format 1 gave advice on two of them by
// name, which still holds for a run or a benchmark that declares none.
func (s Scoring) Rules() []steelyard.Alternate {
	byName := map[string]string{
		"other_extraction": "The other protocol's way of extracting code would recover {points}, for {score}: those replies hold working code that this one misses.",
		"exact_year":       "{points} come from wrong years that fall within the 5% tolerance; with exact years the score is {score}.",
	}
	rules := slices.Clone(s.Alternates)
	for i, rule := range rules {
		rules[i].Advice = cmp.Or(rule.Advice, byName[rule.Name])
	}
	return rules
}
