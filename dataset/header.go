package dataset

import "slices"

// longestName is the most bytes of a cell that count as a column's name.
const longestName = 200

// header is a row that may name the columns.
type header struct {
	line int
	// cells are the names by position, and names those that are not empty.
	cells, names []string
	matches      int
}

// headerSearch looks among the first rows for the one with most of the required
// names. Failing any, it takes the first that is wider than a title.
type headerSearch struct {
	required []string
	best     header
	rows     int
}

// consider takes the next row, and reports whether to go on.
func (s *headerSearch) consider(line int, cells []string) bool {
	const rowsSearched = 20
	h := header{line: line, cells: cells, names: slices.DeleteFunc(slices.Clone(cells), func(name string) bool { return name == "" })}
	for _, column := range s.required {
		if hasColumn(h.names, column) {
			h.matches++
		}
	}
	if h.matches > s.best.matches || h.matches == s.best.matches && len(s.best.names) < min(2, len(h.names)) {
		s.best = h
	}
	s.rows++
	return s.rows < rowsSearched && (s.best.matches < len(s.required) || len(s.best.names) < 2)
}

func (h header) beats(other header) bool {
	switch {
	case h.matches != other.matches:
		return h.matches > other.matches
	case h.line != other.line && len(h.names) > 1 && len(other.names) > 1:
		return h.line < other.line
	}
	return len(h.names) > len(other.names)
}
