package temporal

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestPlansKeepTheFleetFedWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workers := rapid.IntRange(0, 1000).Draw(t, "workers")
		f := fleet{workers: workers, slots: rapid.IntRange(workers, workers*mostSlots).Draw(t, "slots")}
		var pace pace
		for _, d := range rapid.SliceOf(rapid.Int64Range(-1, int64(time.Hour))).Draw(t, "durations") {
			pace.add(time.Duration(d))
		}
		p := planFor(f, pace)
		if p.window <= f.slots || p.backlog < p.window+p.full || p.backlog > 2*max(f.slots, mostHeld) {
			t.Fatalf("%+v for %d slots", p, f.slots)
		}
		size := p.batchSize(rapid.IntRange(1, p.backlog).Draw(t, "waiting"), rapid.Bool().Draw(t, "came back"))
		if size < 1 || size > mostPrograms {
			t.Fatalf("%+v gives a batch of %d", p, size)
		}
	})
}

func TestBatchesFollowThePaceAndShrinkAtTheEnd(t *testing.T) {
	f := fleet{workers: 10, slots: 20}
	for _, c := range []struct {
		mean          time.Duration
		waiting, want int
	}{
		{100 * time.Millisecond, 5000, 60},
		{100 * time.Millisecond, 150, 45},
		{time.Second, 5000, 6},
		{time.Minute, 5000, 2},
	} {
		var pace pace
		pace.add(c.mean)
		if got := planFor(f, pace).batchSize(c.waiting, false); got != c.want {
			t.Errorf("%d programs of %v: a batch has %d, want %d", c.waiting, c.mean, got, c.want)
		}
	}
}
