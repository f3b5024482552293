//go:build !linux

package meter

import (
	"errors"
	"os/exec"
)

// Measure works on Linux only.
func Measure(*exec.Cmd) (Usage, error) {
	return Usage{}, errors.New("measuring a tree of processes needs Linux")
}
