package open

import (
	"errors"
	"strings"
	"testing"
)

func TestARefusalBlamesPythonOnlyWhenItIsTheCause(t *testing.T) {
	for cause, want := range map[string][2]bool{
		`exec: "python": executable file not found in $PATH`:                       {true, false},
		"the sandbox could not start a program: seccomp: Function not implemented": {false, true},
		"no space left on device":                                                  {false, false},
	} {
		got := explainRefusal(errors.New("cannot isolate answers with seccomp (" + cause + ") in docker")).Error()
		if [2]bool{strings.Contains(got, "needs python"), strings.Contains(got, "QEMU")} != want {
			t.Errorf("got %s", got)
		}
	}
}
