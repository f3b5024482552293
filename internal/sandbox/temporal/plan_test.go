package temporal

import (
	"fmt"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
)

// simulateRun offers a coordinator as many programs as its Backlog asks for, and
// plays its workers, each of which takes a batch whenever it has a slot to spare.
// It returns how long the run took, and the most programs that were held at once.
func simulateRun(t *testing.T, workers, slots, programs int, each time.Duration) (took time.Duration, peak int) {
	c := &coordinator{fleet: fleet{workers: workers, slots: workers * slots}}
	// Workers mend a wrong first guess by handing programs back, which TestSlowCluster covers.
	c.pace.add(each)
	type task struct {
		batch *sentBatch
		index int
	}
	var queue []*sentBatch
	inHand := make([][]task, workers)
	for offered, done := 0, 0; done < programs; took += each {
		for ; offered < programs && offered-done < c.Backlog(); offered++ {
			c.enqueue(&call{ctx: t.Context(), result: make(chan result, 1)}, freshLine)
		}
		peak = max(peak, offered-done)
		queue = append(queue, c.dueBatches()...)
		before := done
		for w := range inHand {
			for ; len(inHand[w]) < slots && len(queue) > 0; queue = queue[1:] {
				if size := len(queue[0].calls); size > mostPrograms {
					t.Fatalf("a worker would refuse a batch of %d", size)
				}
				for i := range queue[0].calls {
					inHand[w] = append(inHand[w], task{queue[0], i})
				}
			}
			running := min(slots, len(inHand[w]))
			for _, ran := range inHand[w][:running] {
				c.settle(ran.batch, ran.index, result{Fate: executed, Execution: steelyard.Execution{Duration: each}})
			}
			inHand[w], done = inHand[w][running:], done+running
		}
		if done == before {
			t.Fatalf("the run stands still after %d programs", done)
		}
	}
	return took, peak
}

func TestAFleetIsKeptBusyToTheEndInBoundedMemory(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {1, 1024}, {2, 2}, {10, 2}, {16, 8}, {64, 2}, {160, 16}} {
		for _, each := range []time.Duration{time.Millisecond, 100 * time.Millisecond, time.Second, time.Minute} {
			workers, slots := size[0], size[1]
			t.Run(fmt.Sprintf("%d workers of %d slots, %v a program", workers, slots, each), func(t *testing.T) {
				const rounds = 50
				took, held := simulateRun(t, workers, slots, rounds*workers*slots, each)
				// The last batches may end one batch's time apart.
				if ideal := rounds * each; took > ideal+max(each, batchTime) {
					t.Errorf("the run took %v, and its work is %v for each slot", took, ideal)
				}
				if held > 2*max(2304, workers*slots) {
					t.Errorf("the coordinator held %d programs", held)
				}
			})
		}
	}
}
