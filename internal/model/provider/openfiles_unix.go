//go:build unix

package provider

import (
	"math"
	"syscall"
)

// openFileLimit is the hard limit in effect: Go raises the soft one at start.
func openFileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
