package throttle_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/throttle"
	"github.com/steelyard-eval/steelyard/internal/settings"
)

func fault(kind throttle.Kind, wait time.Duration) error {
	return &throttle.Fault{Kind: kind, Err: errors.New("it failed"), Wait: wait}
}

func succeed(context.Context, func()) error { return nil }

func hang(ctx context.Context, _ func()) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestHowCallsEnd(t *testing.T) {
	const (
		second  = time.Second
		minute  = time.Minute
		forever = 1000 * time.Hour
	)
	for name, c := range map[string]struct {
		config      throttle.Config
		earlier     int // calls that succeeded before
		fault       error
		lasts       time.Duration
		want        string
		fatal       bool
		least, most time.Duration
	}{
		"unreachable from the start": {fault: fault(throttle.Unreachable, 0), lasts: forever, want: "eval.Model.WaitForServer", fatal: true, most: 3 * second},
		"never the protocol":         {fault: fault(throttle.Garbled, 0), lasts: forever, want: "it failed", fatal: true, most: 3 * second},
		"restarting":                 {earlier: 1, fault: fault(throttle.Unreachable, 0), lasts: 40 * second, least: 40 * second, most: minute},
		"gone for good":              {earlier: 1, fault: fault(throttle.Unreachable, 0), lasts: forever, want: "15 tries", fatal: true, most: 2 * minute},
		"one bad call":               {earlier: 1, fault: fault(throttle.Passing, 0), lasts: forever, want: "15 tries", most: 2 * minute},
		"no retries":                 {config: throttle.Config{Model: settings.Model{MaxRetries: new(0)}}, fault: fault(throttle.Busy, 0), lasts: forever, want: "not retried"},
		"two retries":                {config: throttle.Config{Model: settings.Model{MaxRetries: new(2)}}, fault: fault(throttle.Passing, 0), lasts: forever, want: "3 tries", most: second},
		"asked to wait":              {fault: fault(throttle.Busy, 30*second), lasts: second, least: 30 * second, most: 34 * second},
		"asked to wait for hours":    {fault: fault(throttle.Busy, 5*time.Hour), lasts: forever, want: "5h0m0s", fatal: true},
		"not a fault":                {fault: errors.New("too long"), lasts: forever, want: "too long"},
		"loading, awaited":           {config: throttle.Config{Model: settings.Model{WaitForServer: time.Hour}}, fault: fault(throttle.Loading, 0), lasts: 20 * minute, least: 20 * minute, most: 21 * minute},
		"awaited in vain":            {config: throttle.Config{Model: settings.Model{WaitForServer: minute}}, fault: fault(throttle.Unreachable, 0), lasts: forever, want: "not ready after", fatal: true, least: minute, most: 62 * second},
		"timeout between tries":      {config: throttle.Config{Model: settings.Model{Timeout: 5 * second}}, fault: fault(throttle.Passing, 0), lasts: forever, want: "eval.Model.Timeout", most: 5 * second},
		"timeout within a try":       {config: throttle.Config{Model: settings.Model{Timeout: 5 * second}}, lasts: forever, want: "eval.Model.Timeout", least: 5 * second, most: 5 * second},
		"attempt timeout":            {config: throttle.Config{Model: settings.Model{AttemptTimeout: 2 * second}}, lasts: second, least: 2 * second, most: 3 * second},
		"silent, nothing known":      {lasts: second, least: 10 * minute, most: 11 * minute},
		"silent among quick replies": {earlier: 20, lasts: second, least: minute, most: 62 * second},
		"always silent":              {earlier: 20, lasts: forever, want: "silent for", most: 90 * minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				th := throttle.New(c.config)
				for range c.earlier {
					_ = th.Do(t.Context(), "earlier", succeed)
				}
				start := time.Now()
				err := th.Do(t.Context(), "call", func(ctx context.Context, alive func()) error {
					switch {
					case time.Since(start) >= c.lasts:
						return nil
					case c.fault == nil:
						return hang(ctx, alive)
					}
					return c.fault
				})
				if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) || errors.Is(err, steelyard.ErrFatal) != c.fatal {
					t.Errorf("got %v (fatal: %t), want %q", err, errors.Is(err, steelyard.ErrFatal), c.want)
				}
				if took := time.Since(start); took < c.least || took > c.most {
					t.Errorf("took %s, want %s to %s", took, c.least, c.most)
				}
				if s := th.Status(); s.InFlight != 0 || s.Waiting != 0 {
					t.Errorf("left behind %+v", s)
				}
			})
		})
	}
}

func TestALongStreamIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := throttle.New(throttle.Config{})
		err := th.Do(t.Context(), "call", func(ctx context.Context, alive func()) error {
			for range 120 {
				time.Sleep(time.Minute)
				alive()
			}
			return ctx.Err()
		})
		if err != nil || th.Status().Retries != 0 {
			t.Errorf("%v, %+v", err, th.Status())
		}
	})
}

func TestEarlyBadLuckDoesNotCondemnASlowServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := throttle.New(throttle.Config{})
		go func() { _ = th.Do(t.Context(), "slow", hang) }()
		tries := 0
		err := th.Do(t.Context(), "unlucky", func(context.Context, func()) error {
			if tries++; tries < 8 {
				return fault(throttle.Garbled, 0)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestAnOutageStopsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := throttle.New(throttle.Config{})
		for lost := range 10 {
			err := th.Do(t.Context(), "call", func(context.Context, func()) error { return fault(throttle.Passing, 0) })
			if errors.Is(err, steelyard.ErrFatal) != (lost >= 4) {
				t.Fatalf("call %d: %v", lost, err)
			}
		}
	})
}

func TestStatusSaysWhatTheSlowestCallWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := throttle.New(throttle.Config{Ceiling: 1})
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		start := func(label string, try throttle.Try) {
			go func() { ended <- th.Do(ctx, label, try) }()
			time.Sleep(4 * time.Second)
		}
		start("sample 7", func(context.Context, func()) error { return fault(throttle.Busy, time.Minute) })
		start("sample 8", hang)
		start("sample 9", succeed)
		s := th.Status()
		if s.InFlight != 1 || s.Waiting != 1 || s.Retries != 1 || !strings.HasPrefix(s.Slowest, "sample 7, 12s: next try in") || !strings.Contains(s.Slowest, "it failed") {
			t.Errorf("%+v", s)
		}
		cancel()
		for range 3 {
			if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		}
		if s := th.Status(); s.InFlight != 0 || s.Waiting != 0 || s.Slowest != "" {
			t.Errorf("left behind %+v", s)
		}
	})
}
