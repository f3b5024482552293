package steelyard

import (
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrInvalid marks bad usage or input, which the user must correct. The
	// command line exits with status 2.
	ErrInvalid = errors.New("invalid input")
	// ErrFatal marks a fault that every later sample would meet too, such as a
	// wrong key. From a Model, Scorer or Sandbox it stops the run, resumable;
	// any other error costs only its own sample.
	ErrFatal = errors.New("the run cannot go on")
	// ErrNoVerdict is for a Scorer to say that the last reply of one of its models
	// was of no use. The sample is an error, and the next attempt asks for a new reply.
	ErrNoVerdict = errors.New("the judge gave no verdict")
)

// Invalidf formats an error that matches [ErrInvalid].
func Invalidf(format string, args ...any) error {
	return marked{fmt.Errorf(format, args...), ErrInvalid}
}

// Fatalf formats an error that matches [ErrFatal].
func Fatalf(format string, args ...any) error {
	return marked{fmt.Errorf(format, args...), ErrFatal}
}

type marked struct {
	error
	mark error
}

func (m marked) Unwrap() []error { return []error{m.error, m.mark} }

// Unknown returns an [ErrInvalid] error for a name that is not among the valid
// ones, and suggests the nearest. What says what it names, such as "library".
func Unknown(what, name string, valid []string) error {
	const mostListed = 12
	switch {
	case len(valid) == 0:
		return Invalidf("unknown %s %q; none is accepted here", what, name)
	case len(valid) == 1 || len(valid) > mostListed:
		return Invalidf("unknown %s %q; did you mean %q?", what, name, nearest(name, valid))
	default:
		return Invalidf("unknown %s %q; did you mean %q? (valid: %s)", what, name, nearest(name, valid), strings.Join(valid, ", "))
	}
}

func nearest(name string, valid []string) string {
	const longestCompared = 100
	word := []rune(fold(name))
	word = word[:min(len(word), longestCompared)]
	best, least := "", -1
	for _, candidate := range valid {
		distance := editDistance(word, []rune(fold(candidate)))
		if len(word) > 2 && strings.Contains(fold(candidate), string(word)) {
			distance = min(distance, 1) // an abbreviation is as close as a typo
		}
		if least < 0 || distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
