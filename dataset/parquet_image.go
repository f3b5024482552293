package dataset

import (
	"bytes"
	"fmt"
	"io/fs"
	"sync"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/data/textfile"
)

func (l *leaf) image(row int64, item int, name string) steelyard.Image {
	return steelyard.Image{Name: name, Read: func() ([]byte, error) {
		data, err := l.readImage(row, item, name)
		if err != nil {
			return nil, fmt.Errorf("image in %s: %w", l.file.where(row), err)
		}
		return data, nil
	}}
}

func (l *leaf) readImage(row int64, item int, path string) ([]byte, error) {
	data, err := l.blobs.read(l, row, item)
	switch {
	case err != nil:
		return nil, err
	case len(data) > textfile.MaxBytes:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", textfile.MaxBytes>>20)
	case len(data) == 0 && path == "":
		return nil, fs.ErrNotExist
	case len(data) == 0:
	case isPath(data):
		path = string(data)
	case isText(data):
		return decodeInline(string(data))
	default:
		return checkImage(data)
	}
	image, err := l.file.imageDir.image(path)
	if err != nil {
		return nil, err
	}
	return image.Read()
}

// isText goes by the start: every picture format has a zero or a byte that is
// not UTF-8 there.
func isText(data []byte) bool {
	start := data[:min(len(data), longestPath)]
	return utf8.Valid(start) && bytes.IndexByte(start, 0) < 0
}

func isPath(data []byte) bool { return !isInline(data) && isText(data) }

// The rows that stay in memory for readers that are a little out of order.
const (
	recentRows  = 96
	recentBytes = 8 << 20
)

// blobStore gives random access to a column of large values. Parquet packs them
// by the hundred into pages that unpack only as a whole, so reading in order
// streams through the pages, and a row group that is visited a second time, as
// in a shuffle, is unpacked into a temporary file. In any order, no page is
// decoded more than twice and memory stays at about one page.
type blobStore struct {
	mu      sync.Mutex
	cursor  cursor
	visited map[int]bool

	recent     []recentRow
	recentSize int

	spool   textfile.Spool
	spooled map[int64][]spooledValue
	// noSpool is set when there is no room for it, which costs only time.
	noSpool bool
}

type recentRow struct {
	row    int64
	values []parquet.Value
	size   int
}

type spooledValue struct {
	offset int64
	length int
}

func (s *blobStore) read(l *leaf, row int64, item int) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.visited == nil {
		s.cursor.leaf, s.visited, s.spooled = l, map[int]bool{}, map[int64][]spooledValue{}
	}
	for _, r := range s.recent {
		if r.row == row {
			return blobAt(r.values, item), nil
		}
	}
	group := l.file.groupOf(row)
	if s.spooled[row] == nil && !s.cursor.reaches(row) && s.visited[group] && !s.noSpool {
		if err := s.spoolRows(l.file.starts[group], l.file.starts[group+1]); err != nil {
			return nil, err
		}
	}
	if values := s.spooled[row]; item < len(values) {
		return s.spool.Read(values[item].offset, values[item].length)
	}
	s.visited[group] = true
	return s.stream(row, item)
}

// stream moves the cursor up to the row, keeping the rows just before it.
func (s *blobStore) stream(row int64, item int) ([]byte, error) {
	f := s.cursor.leaf.file
	first := f.starts[f.groupOf(row)]
	if s.cursor.reaches(row) {
		first = min(s.cursor.next, row)
	} else if s.cursor.pages != nil && f.starts[s.cursor.group+1] == first && row-s.cursor.next < recentRows {
		// Readers that are still behind will want the end of the group before.
		first = s.cursor.next
	}
	for r := max(first, row-recentRows); ; r++ {
		values, err := s.cursor.read(r)
		if err != nil {
			return nil, err
		}
		s.remember(r, values)
		if r == row {
			return blobAt(values, item), nil
		}
	}
}

func (s *blobStore) remember(row int64, values []parquet.Value) {
	size := 0
	for i := range values {
		size += len(blobAt(values, i))
	}
	s.recent = append(s.recent, recentRow{row, values, size})
	s.recentSize += size
	for len(s.recent) > recentRows || s.recentSize > recentBytes && len(s.recent) > 1 {
		s.recentSize -= s.recent[0].size
		s.recent[0] = recentRow{}
		s.recent = s.recent[1:]
	}
}

func (s *blobStore) spoolRows(first, end int64) error {
	for row := first; row < end && !s.noSpool; row++ {
		values, err := s.cursor.read(row)
		if err != nil {
			return err
		}
		var places []spooledValue
		for i := range values {
			offset := s.spool.Size()
			length, err := s.spool.Write(blobAt(values, i))
			if s.noSpool = err != nil; s.noSpool {
				clear(s.spooled)
				return s.spool.Close()
			}
			places = append(places, spooledValue{offset, length})
		}
		s.spooled[row] = places
	}
	return nil
}

func blobAt(values []parquet.Value, i int) []byte {
	if i >= len(values) || values[i].IsNull() {
		return nil
	}
	return values[i].ByteArray()
}

func (s *blobStore) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cursor.close()
	s.visited, s.spooled, s.recent, s.recentSize = nil, nil, nil, 0
	return s.spool.Close()
}
