package throttle_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steelyard-eval/steelyard/internal/model/throttle"
	"github.com/steelyard-eval/steelyard/internal/settings"
)

// These tests run on synctest's clock, so their times do not depend on the machine.

// limitedServer works on capacity requests at once, and rejects or queues the rest.
type limitedServer struct {
	capacity int
	queues   bool
	// uneven draws reply times from an exponential distribution.
	uneven     bool
	retryAfter time.Duration
	// noise is the share of tries that is rejected for no reason.
	noise float64
	// closedFor is how long every try is rejected at the start.
	closedFor time.Duration
}

type load struct {
	elapsed        time.Duration
	peak, rejected int
	finalLimit     int
}

func (s limitedServer) run(t *testing.T, config throttle.Config, calls int) load {
	t.Helper()
	var result load
	synctest.Test(t, func(t *testing.T) {
		th, start := throttle.New(config), time.Now()
		places := make(chan struct{}, s.capacity)
		random := rand.New(rand.NewPCG(1, 2))
		var (
			mu       sync.Mutex
			inFlight int
		)
		serve := func(takes time.Duration) error {
			mu.Lock()
			reject := random.Float64() < s.noise || !s.queues && inFlight == s.capacity || time.Since(start) < s.closedFor
			if reject {
				result.rejected++
			} else {
				inFlight++
				result.peak = max(result.peak, inFlight)
			}
			mu.Unlock()
			if reject {
				time.Sleep(20 * time.Millisecond)
				return &throttle.Fault{Kind: throttle.Busy, Err: errors.New("busy"), Wait: s.retryAfter}
			}
			places <- struct{}{}
			time.Sleep(takes)
			<-places
			mu.Lock()
			defer mu.Unlock()
			inFlight--
			return nil
		}

		lengths := rand.New(rand.NewPCG(3, 4))
		var wg sync.WaitGroup
		for range calls {
			place, err := th.Gate().Enter(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			takes := time.Second
			if s.uneven {
				takes = time.Duration(lengths.ExpFloat64() * float64(time.Second))
			}
			wg.Go(func() {
				defer place.Leave()
				if err := th.Do(place.Context(t.Context()), "call", func(context.Context, func()) error { return serve(takes) }); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		result.elapsed, result.finalLimit = time.Since(start), th.Status().Limit
	})
	return result
}

func TestSearchComesCloseToTheBestFixedLimit(t *testing.T) {
	for _, capacity := range []int{1, 4, 12, 48, 150} {
		for name, server := range map[string]limitedServer{
			"rejects":             {},
			"rejects with a wait": {retryAfter: time.Second},
			"rejects, uneven":     {uneven: true},
			"queues":              {queues: true},
			"queues, uneven":      {queues: true, uneven: true},
		} {
			t.Run(fmt.Sprintf("%d %s", capacity, name), func(t *testing.T) {
				server.capacity = capacity
				calls := max(300, 16*capacity)
				best := server.run(t, throttle.Config{Model: settings.Model{MaxConnections: capacity}}, calls)
				found := server.run(t, throttle.Config{}, calls)
				share := best.elapsed.Seconds() / found.elapsed.Seconds()
				t.Logf("%.2f of the best throughput; %+v", share, found)
				if share < 0.85 {
					t.Errorf("%.2f of the best throughput", share)
				}
				if found.rejected > calls {
					t.Errorf("%d rejections in %d calls", found.rejected, calls)
				}
			})
		}
	}
}

func TestSearchStopsFillingAQueue(t *testing.T) {
	got := limitedServer{capacity: 4, queues: true}.run(t, throttle.Config{}, 1000)
	if got.peak > 128 || got.finalLimit > 100 {
		t.Errorf("%+v", got)
	}
}

func TestRandomRejectionsDoNotCollapseTheLimit(t *testing.T) {
	if got := (limitedServer{capacity: 1000, noise: 0.3}).run(t, throttle.Config{}, 2000); got.finalLimit < 16 {
		t.Errorf("%+v", got)
	}
}

func TestLimitRecoversFromAnOverload(t *testing.T) {
	if got := (limitedServer{capacity: 40, closedFor: 20 * time.Second}).run(t, throttle.Config{}, 1500); got.finalLimit < 36 {
		t.Errorf("%+v", got)
	}
}

func TestFixedLimitIsReachedAndNeverPassed(t *testing.T) {
	if got := (limitedServer{capacity: 1000, noise: 0.3}).run(t, throttle.Config{Model: settings.Model{MaxConnections: 7}}, 300); got.peak != 7 {
		t.Errorf("%+v", got)
	}
}

func TestRPMCountsEveryTry(t *testing.T) {
	got := limitedServer{capacity: 1000, noise: 0.3}.run(t, throttle.Config{Model: settings.Model{RPM: 120}}, 100)
	tries := 100 + got.rejected
	if least := time.Duration(tries-1) * time.Second / 2; got.elapsed < least || got.elapsed > least*12/10 {
		t.Errorf("%d tries took %s", tries, got.elapsed)
	}
}
