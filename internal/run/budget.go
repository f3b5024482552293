package run

import (
	"fmt"
	"sync"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// Budget lets no call start once a run has spent its allowance. A nil Budget
// has no bounds.
type Budget struct {
	// MaxCost and MaxTokens are 0 for no bound.
	MaxCost   float64
	MaxTokens int64
	Price     store.Price
	// Spent starts at what the run's earlier attempts used.
	Spent steelyard.Usage

	mu         sync.Mutex
	unreported int
	reported   bool
}

// budgetError stops new calls, but lets the ones in flight finish and be scored.
type budgetError struct{ reason string }

func (e *budgetError) Error() string { return e.reason }

func (b *Budget) spend(usage *steelyard.Usage) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if usage == nil {
		b.unreported++
		return
	}
	b.reported = true
	b.Spent.Input += usage.Input
	b.Spent.Output += usage.Output
}

func (b *Budget) check() error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// A stream's last chunk, which holds the count, is lost now and then.
	const unreportedAllowed = 10
	tokens, cost := b.Spent.Input+b.Spent.Output, b.Price.Cost(b.Spent)
	switch {
	case b.MaxTokens > 0 && tokens >= b.MaxTokens:
		return &budgetError{fmt.Sprintf("the run has used %d tokens, and --max-total-tokens is %d; resume it with a higher one", tokens, b.MaxTokens)}
	case b.MaxCost > 0 && cost >= b.MaxCost:
		return &budgetError{fmt.Sprintf("the run has cost $%.4g, and --max-cost is $%g; resume it with a higher one", cost, b.MaxCost)}
	case b.unreported > 0 && !b.reported, b.unreported > unreportedAllowed:
		return &budgetError{"the server does not report tokens, so the budget cannot be kept; resume with --max-cost 0 --max-total-tokens 0 to go on without one"}
	}
	return nil
}
