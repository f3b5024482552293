//go:build !linux

package meter

import (
	"errors"
	"os/exec"
)

// Meter works on Linux only.
type Meter struct{}

// New fails here.
func New() (*Meter, error) { return nil, errors.New("measuring a tree of processes needs Linux") }

// Start is never reached.
func (*Meter) Start(*exec.Cmd) error { return errors.ErrUnsupported }

// Measure is never reached.
func (*Meter) Measure(*exec.Cmd) (Usage, error) { return Usage{}, errors.ErrUnsupported }

// CPUSource is never reached.
func (*Meter) CPUSource() string { return "" }

// Close is never reached.
func (*Meter) Close() {}
