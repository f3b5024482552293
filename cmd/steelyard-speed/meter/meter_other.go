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

// Holdings works on Linux only.
func Holdings(int) (bytes int64, files int) { return 0, 0 }
