package term_test

import (
	"os/exec"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/term"
	"github.com/steelyard-eval/steelyard/internal/testenv"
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

func TestAShellReadsAWordBackAsItWas(t *testing.T) {
	shell := testenv.Program(t, "sh")
	for _, word := range []string{"", "runs/a-1", "it's two", "$HOME `pwd` \\", "~", "*", "#a", "a;b", "{a,b}", "é\n"} {
		got, err := exec.Command(shell, "-c", "printf '[%s]' "+term.ShellWord(word)).Output()
		if err != nil || string(got) != "["+word+"]" {
			t.Errorf("%q came back as %q (%v)", word, got, err)
		}
	}
}
