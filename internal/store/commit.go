package store

import (
	"database/sql"
	"path/filepath"
	"time"

	sqlitecodes "modernc.org/sqlite/lib"
)

// A commit syncs the disk five times, however little it holds, so writes wait for company.
const (
	// queueLength bounds both the memory of waiting writes and one transaction.
	queueLength = 512
	// unhurried is how long writes that nobody waits for, such as verdicts, may stay in memory.
	unhurried = time.Second
	// hurried is the same for those that a caller waits for, such as replies.
	hurried = 3 * time.Millisecond
)

func (w *Writer) commitAll() {
	defer close(w.stopped)
	for first := range w.queue {
		group := w.gather(first)
		if w.Err() == nil {
			if err := w.explain(w.commitWhenFree(group)); err != nil {
				w.failure.Store(&err)
			}
		}
		for _, write := range group {
			if write.committed != nil {
				close(write.committed)
			}
		}
	}
}

// gather collects one transaction's writes, until time is up or the transaction is full.
func (w *Writer) gather(first write) (group []write) {
	due := time.NewTimer(unhurried)
	defer due.Stop()
	awaited := false
	for next, more := first, true; more; {
		if group = append(group, next); len(group) == queueLength {
			break
		}
		if next.committed != nil && !awaited {
			awaited = true
			due.Reset(hurried)
		}
		select {
		case next, more = <-w.queue:
		case <-due.C:
			more = false
		}
	}
	return group
}

// commitWhenFree outwaits any reader, since giving up would lose replies that are paid for.
func (w *Writer) commitWhenFree(group []write) error {
	err := w.commit(group)
	if primaryCode(err) == sqlitecodes.SQLITE_BUSY {
		w.notify.Infof("another program is reading %s and holds its lock; the run waits, and loses nothing, until that query or cursor is closed",
			filepath.Join(w.dir, FileName))
	}
	for primaryCode(err) == sqlitecodes.SQLITE_BUSY {
		// A commit that waits keeps new readers out, so give them a turn.
		time.Sleep(200 * time.Millisecond)
		err = w.commit(group)
	}
	return err
}

func (w *Writer) commit(group []write) error {
	tx, err := w.db.Begin()
	if err != nil {
		return err
	}
	b := &batch{tx: tx, compiled: w.statements, statements: map[string]*sql.Stmt{}}
	for _, write := range group {
		if write.apply == nil {
			continue
		}
		if err := write.apply(b); err != nil {
			// SQLite has often rolled back by itself, as it does on a full disk.
			_ = tx.Rollback()
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	// The transaction held the only connection, so what it met first is kept only now.
	for query := range b.statements {
		if w.statements[query] == nil {
			if w.statements[query], err = w.db.Prepare(query); err != nil {
				return err
			}
		}
	}
	return nil
}

// batch is one transaction.
type batch struct {
	tx *sql.Tx
	// compiled are the database's statements, and statements those that this transaction has used.
	compiled, statements map[string]*sql.Stmt
}

func (b *batch) exec(query string, args ...any) (err error) {
	statement := b.statements[query]
	if statement == nil {
		if compiled := b.compiled[query]; compiled != nil {
			statement = b.tx.Stmt(compiled)
		} else if statement, err = b.tx.Prepare(query); err != nil {
			return err
		}
		b.statements[query] = statement
	}
	_, err = statement.Exec(args...)
	return err
}
