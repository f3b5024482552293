package dataset

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
)

// cursor reads one leaf a row at a time, holding one page.
type cursor struct {
	leaf  *leaf
	group int
	// next is the row that the pending values begin.
	next    int64
	pages   parquet.Pages
	page    parquet.Page
	reader  parquet.ValueReader
	buffer  [64]parquet.Value
	pending []parquet.Value
	last    []parquet.Value
}

// reaches reports whether the row can be read without opening its group anew.
func (c *cursor) reaches(row int64) bool {
	return c.pages != nil && c.group == c.leaf.file.groupOf(row) && row >= c.next-1
}

// read returns a row's values, nulls included. They do not point into a page.
func (c *cursor) read(row int64) (_ []parquet.Value, err error) {
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	defer recoverDamage(&err)
	if f := c.leaf.file; !c.reaches(row) {
		c.close()
		c.group = f.groupOf(row)
		c.next = f.starts[c.group]
		c.pages = f.groups[c.group].ColumnChunks()[c.leaf.column.Index()].Pages()
	}
	for ; c.next <= row; c.next++ {
		if err := c.readRow(c.next == row); err != nil {
			return nil, damaged(err)
		}
	}
	return c.last, nil
}

func (c *cursor) readRow(keep bool) error {
	c.last = nil
	for first := true; first || c.leaf.column.MaxRepetitionLevel() > 0; first = false {
		if err := c.fill(); err != nil {
			if !first && errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if !first && c.pending[0].RepetitionLevel() == 0 {
			return nil
		}
		if keep {
			c.last = append(c.last, c.pending[0].Clone())
		}
		c.pending = c.pending[1:]
	}
	return nil
}

// fill makes at least one value pending.
func (c *cursor) fill() error {
	for len(c.pending) == 0 {
		if c.reader == nil {
			parquet.Release(c.page)
			c.page = nil
			page, err := c.pages.ReadPage()
			if err != nil {
				return err
			}
			c.page, c.reader = page, page.Values()
		}
		n, err := c.reader.ReadValues(c.buffer[:])
		c.pending = c.buffer[:n]
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err != nil || n == 0 {
			c.reader = nil
		}
	}
	return nil
}

func (c *cursor) close() {
	if c.pages != nil {
		parquet.Release(c.page)
		c.pages.Close()
	}
	*c = cursor{leaf: c.leaf}
}
