package store

import (
	"cmp"
	"context"
	"database/sql"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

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
	holding := func(text string) string {
		return "%" + strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(text) + "%"
	}
	inJSON := string(encode(text))
	var mu sync.Mutex
	found := map[Key]bool{}
	scans, ctx := errgroup.WithContext(ctx)
	// Each query gives one list of samples and epochs, which is far quicker than a row for each.
	scan := func(keys string, args ...any) {
		scans.Go(func() error {
			var list string
			err := r.db.QueryRowContext(ctx, `SELECT ifnull(group_concat(sample || ' ' || epoch, ' '), '') FROM (`+keys+`)`, args...).Scan(&list)
			mu.Lock()
			defer mu.Unlock()
			addKeys(found, list)
			return r.explain(err)
		})
	}
	scan(`SELECT key AS sample, n AS epoch FROM sample CROSS JOIN epoch WHERE task = ? AND id = ?`, task.ID, text)
	scan(`SELECT sample, epoch FROM response WHERE text LIKE ? ESCAPE '\'`, holding(text))
	scan(`SELECT sample, epoch FROM score NOT INDEXED WHERE scoring = ? AND explanation LIKE ? ESCAPE '\'`, task.Current, holding(text))
	// The first test spares parsing the JSON of most samples.
	scan(`SELECT key AS sample, n AS epoch FROM sample_text CROSS JOIN epoch WHERE body LIKE ?1 ESCAPE '\'
		AND (body ->> '$.question' LIKE ?2 ESCAPE '\' OR body ->> '$.target' LIKE ?2 ESCAPE '\')`,
		holding(inJSON[1:len(inJSON)-1]), holding(text))
	err := scans.Wait()
	return found, err
}

func addKeys(keys map[Key]bool, list string) {
	numbers := strings.Fields(list)
	for i := 0; i+1 < len(numbers); i += 2 {
		sample, _ := strconv.ParseInt(numbers[i], 10, 64)
		epoch, _ := strconv.Atoi(numbers[i+1])
		keys[Key{sample, epoch}] = true
	}
}

// RowsAt returns the rows with these keys in full, in the same order.
func (r *Run) RowsAt(ctx context.Context, task Task, keys []Key) ([]Row, error) {
	text, args := Query{Task: task, Full: true}.statement()
	statement, err := r.db.PrepareContext(ctx, r.with+text+` AND s.key = ? AND e.n = ?`)
	if err != nil {
		return nil, r.explain(err)
	}
	defer statement.Close()
	scan := r.rowScanner(task, true)
	rows := make([]Row, len(keys))
	for i, key := range keys {
		if err := scanOne(ctx, statement, append(args, key.Sample, key.Epoch), scan, &rows[i]); err != nil {
			return nil, r.explain(err)
		}
	}
	return rows, nil
}

func scanOne(ctx context.Context, statement *sql.Stmt, args []any, scan func(*sql.Rows, *Row) error, row *Row) error {
	result, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer result.Close()
	if !result.Next() {
		return cmp.Or(result.Err(), sql.ErrNoRows)
	}
	return scan(result, row)
}
