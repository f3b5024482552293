package dataset

import (
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// dotted spells messages[0].content as messages.0.content.
func dotted(column string) string {
	return strings.ReplaceAll(strings.ReplaceAll(column, "[", "."), "]", "")
}

// cutPositions parts messages.0.content into messages.content and 0.
func cutPositions(column string) (name string, positions []int) {
	var names []string
	for part := range strings.SplitSeq(dotted(column), ".") {
		if position, err := strconv.Atoi(part); err == nil && names != nil {
			positions = append(positions, position)
		} else {
			names = append(names, part)
		}
	}
	return strings.Join(names, "."), positions
}

// place finds a position in a list of n. A negative one counts from the end.
func place(position, n int) (int, bool) {
	if position < 0 {
		position += n
	}
	return position, position >= 0 && position < n
}

// span returns the part of a row's values that the positions pick: the first in
// the outermost list, the next in the list within it.
func span(values []parquet.Value, positions []int) (from, to int) {
	to = len(values)
	for depth, position := range positions {
		var starts []int
		for i := from; i < to; i++ {
			if values[i].RepetitionLevel() <= depth+1 {
				starts = append(starts, i)
			}
		}
		i, ok := place(position, len(starts))
		if !ok {
			return 0, 0
		}
		from, to = starts[i], append(starts, to)[i+1]
	}
	return from, to
}
