package temporal

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
)

// mostKept is how many sandboxes of an environment stay warm. Two runs with
// different seeds can then share a worker without importing everything anew.
const mostKept = 2

// sandboxes are a worker's for one environment: one for each seed and set of limits.
type sandboxes struct {
	config open.Config
	open   func(context.Context, open.Config) (local.Runner, error)
	// isolation is what the first sandbox had, and pools what that qualifies for.
	isolation string
	pools     []string

	mu   sync.Mutex
	kept []*kept // the most recently used last
}

type kept struct {
	limits local.Limits
	seed   int64
	runner local.Runner
	users  int
}

// borrow returns a sandbox that stays open until it is released.
func (s *sandboxes) borrow(ctx context.Context, limits local.Limits, seed int64) (runner local.Runner, release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := &kept{limits: limits, seed: seed}
	if i := slices.IndexFunc(s.kept, func(k *kept) bool { return k.limits == limits && k.seed == seed }); i >= 0 {
		k = s.kept[i]
		s.kept = slices.Delete(s.kept, i, i+1)
	} else if k.runner, err = s.openLikeTheFirst(ctx, limits, seed); err != nil {
		return nil, nil, err
	}
	k.users++
	s.kept = append(s.kept, k)
	s.trim(mostKept)
	return k.runner, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		k.users--
		s.trim(mostKept)
	}, nil
}

func (s *sandboxes) openLikeTheFirst(ctx context.Context, limits local.Limits, seed int64) (local.Runner, error) {
	config := s.config.WithLimits(limits)
	config.Seed = seed
	runner, err := s.open(ctx, config)
	if err != nil {
		return nil, err
	}
	if now := runner.Info().Isolation; s.isolation != "" && now != s.isolation {
		runner.Close()
		return nil, fmt.Errorf("the worker began with the isolation %s, and now has %s", s.isolation, now)
	}
	return runner, nil
}

// trim closes the sandboxes that have been idle longest, down to most.
func (s *sandboxes) trim(most int) {
	excess := len(s.kept) - most
	s.kept = slices.DeleteFunc(s.kept, func(k *kept) bool {
		if excess <= 0 || k.users > 0 {
			return false
		}
		excess--
		k.runner.Close()
		return true
	})
}
