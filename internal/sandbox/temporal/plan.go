package temporal

import "time"

const (
	// assumedDuration stands in until programs have been timed.
	assumedDuration = 100 * time.Millisecond
	// mostHeld bounds the coordinator's memory, by the programs that the fleet
	// is meant to hold at once.
	mostHeld = 2304
)

// pace is a moving average of how long programs take.
type pace struct {
	mean  time.Duration
	count int
}

func (p *pace) add(d time.Duration) {
	const memory = 256
	p.count = min(p.count+1, memory)
	// A batch hands the rest back when one program is slow, so how slow is beside the point.
	p.mean += (min(max(d, 0), handBackAfter) - p.mean) / time.Duration(p.count)
}

// plan sizes the work for a fleet. All its counts are of programs.
type plan struct {
	workers int
	// slots is one worker's share, and full a batch of batchTime for it.
	slots, full int
	// window is how many are out at once: a batch for each worker, and a third as
	// many again queued, so that none waits for the coordinator.
	window int
	// leastRoom is the room in the window that is worth a workflow.
	leastRoom int
	// backlog adds as many as are queued, from which to refill the window.
	backlog int
}

func planFor(f fleet, p pace) plan {
	// With no workers, a little work is queued for the first to find.
	workers, slots := max(f.workers, 1), max(f.slots, 1)
	mean := assumedDuration
	if p.count > 0 {
		mean = max(p.mean, time.Millisecond)
	}
	held := max(slots, min(slots*int(batchTime/mean), mostHeld))
	queued, full := (held+2)/3, min(held/workers, mostPrograms)
	return plan{
		workers: workers, slots: min(slots/workers, mostPrograms), full: full,
		window: held + queued, leastRoom: min(max(workers/8*full, 1), mostGroupPrograms), backlog: held + 2*queued + full,
	}
}

// batchSize shares the waiting programs among the workers. Batches therefore
// shrink as a run ends, and the workers finish together. Programs that came
// back may be the slow ones, and are spread as thinly as keeps a worker full.
func (p plan) batchSize(waiting int, cameBack bool) int {
	if cameBack {
		return min(max(waiting/p.workers, p.slots), p.full)
	}
	return min(max(3*waiting/p.workers, p.slots, p.full/2), p.full)
}
