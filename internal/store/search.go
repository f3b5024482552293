package store

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// The most that [Run.Search] looks for.
const (
	longestSearch = 1000
	mostTerms     = 40
)

// searchTerm is a phrase in double quotes, or a word.
var searchTerm = regexp.MustCompile(`"[^"]+"|\S+`)

// Search finds a task's rows whose id is the text, or that hold each of its terms in
// their question, target, response or explanation. ASCII letters match in either case.
func (r *Run) Search(ctx context.Context, task Task, text string) (map[Key]bool, error) {
	terms := searchTerm.FindAllString(text, -1)
	if len(text) > longestSearch || len(terms) > mostTerms {
		return nil, steelyard.Invalidf("a search may have %d bytes and %d words at most", longestSearch, mostTerms)
	}
	args, holdsAll := []any{task.Current, task.ID, task.Epochs, task.leftOut(), text}, "true"
	for _, term := range terms {
		if phrase := strings.Trim(term, `"`); phrase != "" {
			term = phrase
		}
		args = append(args, "%"+strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(term)+"%")
		holdsAll += fmt.Sprintf(` AND (t.body ->> '$.question' LIKE ?%[1]d ESCAPE '\' OR t.body ->> '$.target' LIKE ?%[1]d ESCAPE '\'
			OR r.text LIKE ?%[1]d ESCAPE '\' OR v.explanation LIKE ?%[1]d ESCAPE '\')`, len(args))
	}
	keys, err := collect(ctx, r, func(rows *sql.Rows, key *Key) error { return rows.Scan(&key.Sample, &key.Epoch) },
		`SELECT s.key, e.n`+rowSource+` AND (s.id = ?5 OR `+holdsAll+`)`, args...)
	found := map[Key]bool{}
	for _, key := range keys {
		found[key] = true
	}
	return found, err
}
