package report

import (
	"cmp"
	"context"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// Ledger is one benchmark's verdicts without their texts, at a few dozen bytes a row.
type Ledger struct {
	Task store.Task
	// Entries are in the order of the selection, then of epochs.
	Entries []Entry
	// Classes are in the order in which they first appear.
	Classes []*Class

	clusters            int
	latencies, execTime []time.Duration
	tokens              steelyard.Usage
	metered             int // rows that count in tokens
}

// Entry is one sample in one epoch.
type Entry struct {
	Key     store.Key
	Class   *Class
	cluster int
}

// Class is all that the statistics know of a row. Rows that agree in it share one.
type Class struct {
	Outcome steelyard.Outcome
	// Cause is empty just when the outcome is correct.
	Cause      string
	Groups     map[string]string
	Labels     map[string]string
	Alternates map[string]bool

	first store.Key
	rows  int
}

// ReadLedger reads a task's verdicts under its current scoring.
func ReadLedger(ctx context.Context, run *store.Run, task store.Task) (*Ledger, error) {
	ledger := &Ledger{Task: task}
	// Keyed by hash, so that no row's text stays in memory.
	seed := maphash.MakeSeed()
	clusters, classes := map[uint64]int{}, map[uint64]*Class{}
	for row, err := range run.Rows(ctx, store.Query{Task: task}) {
		if err != nil {
			return nil, err
		}
		name := maphash.String(seed, row.Cluster)
		cluster, known := clusters[name]
		if !known {
			cluster = len(clusters)
			clusters[name] = cluster
		}
		v := &row.Verdict
		identity := maphash.Comparable(seed, [...]uint64{
			maphash.Comparable(seed, [...]string{string(v.Outcome), v.Cause, row.Subset}),
			hashMap(seed, row.Groups), hashMap(seed, v.Labels), hashMap(seed, v.Alternates),
		})
		class := classes[identity]
		if class == nil {
			class = &Class{
				Outcome: v.Outcome, Cause: CauseOf(v.Score), Groups: GroupsOf(row),
				Labels: v.Labels, Alternates: v.Alternates, first: row.Key,
			}
			classes[identity] = class
			ledger.Classes = append(ledger.Classes, class)
		}
		class.rows++
		ledger.Entries = append(ledger.Entries, Entry{row.Key, class, cluster})
		ledger.addCosts(row)
	}
	ledger.clusters = len(clusters)
	return ledger, nil
}

func hashMap[V comparable](seed maphash.Seed, m map[string]V) (sum uint64) {
	type item struct {
		key   string
		value V
	}
	for key, value := range m {
		sum += maphash.Comparable(seed, item{key, value})
	}
	return sum
}

func (l *Ledger) addCosts(row store.Row) {
	if row.Verdict.ExecTime > 0 {
		l.execTime = append(l.execTime, row.Verdict.ExecTime)
	}
	if row.Response == nil {
		return
	}
	if row.Response.Latency > 0 {
		l.latencies = append(l.latencies, row.Response.Latency)
	}
	if usage := row.Response.Usage; usage != nil {
		l.tokens.Input += usage.Input
		l.tokens.Output += usage.Output
		l.metered++
	}
}

// CauseOf says why a row earned no point: the scorer's cause, unless the reply
// was cut or refused or it gave none, and then the outcome.
func CauseOf(score steelyard.Score) string {
	switch score.Outcome {
	case steelyard.Correct:
		return ""
	case steelyard.Truncated, steelyard.Refused:
		return string(score.Outcome)
	default:
		return cmp.Or(score.Cause, string(score.Outcome))
	}
}

// GroupsOf returns a row's groups, with its subset among them.
func GroupsOf(row store.Row) map[string]string {
	if row.Subset == "" || row.Groups["subset"] != "" {
		return row.Groups
	}
	groups := map[string]string{"subset": row.Subset}
	maps.Copy(groups, row.Groups)
	return groups
}

func (c *Class) passed() bool { return c.Outcome == steelyard.Correct }

// PassedUnder gives the verdict of a diagnostic rule, or the headline's where
// the rule gave none.
func (c *Class) PassedUnder(alternate string) bool {
	if passed, judged := c.Alternates[alternate]; judged && c.Outcome != steelyard.Error {
		return passed
	}
	return c.passed()
}

// samples yields each sample's epochs, cluster by cluster.
func (l *Ledger) samples() iter.Seq[[]Entry] {
	samples := slices.Collect(slices.Chunk(l.Entries, max(1, l.Task.Epochs)))
	slices.SortStableFunc(samples, func(a, b []Entry) int { return a[0].cluster - b[0].cluster })
	return slices.Values(samples)
}
