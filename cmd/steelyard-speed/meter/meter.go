// Package meter measures the time and memory of programs, with all that they start.
package meter

import "time"

// Usage is what some processes and their descendants used.
type Usage struct {
	Wall, CPU time.Duration
	// PeakBytes is the largest sum of their proportional set sizes that was
	// seen, so memory that they share counts once.
	PeakBytes int64
	// Stolen is the share of the machine's CPU time that a hypervisor gave to others meanwhile.
	Stolen float64
}
