package store

import (
	"context"
	"database/sql"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// longestSearch is the most bytes that [Run.Search] looks for.
const longestSearch = 1000

// Search finds a task's rows whose id is the text, or whose question, target,
// response or explanation holds it. ASCII letters match in either case.
func (r *Run) Search(ctx context.Context, task Task, text string) (map[Key]bool, error) {
	if len(text) > longestSearch {
		return nil, steelyard.Invalidf("a search may be %d bytes long at most", longestSearch)
	}
	pattern := "%" + strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(text) + "%"
	keys, err := collect(ctx, r, func(rows *sql.Rows, key *Key) error { return rows.Scan(&key.Sample, &key.Epoch) },
		`SELECT s.key, e.n`+rowSource+` AND (s.id = ?5
			OR t.body ->> '$.question' LIKE ?6 ESCAPE '\' OR t.body ->> '$.target' LIKE ?6 ESCAPE '\'
			OR r.text LIKE ?6 ESCAPE '\' OR v.explanation LIKE ?6 ESCAPE '\')`,
		task.Current, task.ID, task.Epochs, task.leftOut(), text, pattern)
	found := map[Key]bool{}
	for _, key := range keys {
		found[key] = true
	}
	return found, err
}
