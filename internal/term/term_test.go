package term_test

import (
	"testing"

	"github.com/steelyard-eval/steelyard/internal/term"
)

func TestEscapesAreSpeltOut(t *testing.T) {
	got := term.Block("é\x1b[2J\u009b\u202e\r\n\tend\xff")
	if want := `é\x1b[2J\u009b\u202e\r` + "\n\tend\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := term.Line("one\r\n  twö three", 8), "one twö…"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
