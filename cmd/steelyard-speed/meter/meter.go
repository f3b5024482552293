// Package meter measures the time and memory of a program, with all that it starts.
package meter

import "time"

// Usage is what a command used.
type Usage struct {
	Wall time.Duration
	// PeakBytes is the largest sum of its processes' proportional set sizes that
	// was seen, so memory that they share counts once.
	PeakBytes int64
	// Stolen is the share of the machine's CPU time that a hypervisor gave to others meanwhile.
	Stolen float64
}
