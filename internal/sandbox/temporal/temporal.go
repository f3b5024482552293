// Package temporal runs programs on Temporal workers.
//
// The coordinator ([Open]) gathers programs into batches of a few seconds' work.
// A batch is one activity on the task queue of a pool: the workers ([Serve]) that
// share an environment and a kind of isolation. Temporal hands it to whichever
// of them asks first, and notices when that worker dies. The batches that leave
// together are a group, and share one short workflow, which the coordinator
// hosts: a workflow costs the server more than an activity does.
//
// The activity's result is a report with one entry a program. A batch that drags
// on sends earlier reports as signals, which carry the verdicts so far and hand
// back the programs that have not started. Data files travel apart (files.go),
// and workers announce themselves (membership.go).
package temporal

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
)

// The pace of the protocol.
const (
	// batchTime is the work in a full batch: long enough that Temporal's cost for
	// it is small beside it, short enough that workers end together.
	batchTime = 3 * time.Second
	// handBackAfter is how long a worker keeps programs that it has not started.
	handBackAfter = 2 * batchTime
	// reportEvery is how long a verdict waits for the slow ones of its batch.
	reportEvery = batchTime / 2
	// pollTime bounds a long poll, so that a worker's requests are never stale.
	pollTime = 5 * time.Second
	// callTime bounds any other call to the server.
	callTime = 10 * time.Second
	// outagePatience is how long work waits for a server that has gone away.
	outagePatience = 5 * time.Minute
)

// lostAfter is the silence after which a worker counts as dead. Tests shorten it.
var lostAfter = 12 * time.Second

// Open connects to the Temporal server. It does not wait for workers. The
// sandbox's Kind is the weakest isolation that the run accepts, and runID stays
// the same when the run is resumed.
func Open(ctx context.Context, cfg open.Config, runID string) (local.Runner, error) {
	isolation, err := isolationAskedBy(cfg.Kind)
	if err != nil {
		return nil, err
	}
	if cfg.Environment, err = open.Shared(ctx, cfg); err != nil {
		return nil, err
	}
	server, err := connect(ctx, cfg)
	if err != nil {
		return nil, err
	}
	c := &coordinator{
		cfg: cfg, server: server, isolation: isolation, pool: poolOf(cfg.Environment, isolation),
		// The random part keeps a resumed run apart from what its last life left behind.
		home:   fmt.Sprintf("%s/run/%.100s/%.8s", server.TaskQueue, runID, rand.Text()),
		groups: map[string]batchGroup{},
	}
	c.ctx, c.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if c.host, err = c.hostWorkflows(); err != nil {
		c.stop(err)
		server.client.Close()
		return nil, server.explain(err)
	}
	c.readMembership()
	c.tasks.Go(c.watchMembership)
	c.tasks.Go(c.dispatch)
	return c, nil
}

// pause waits for a while, and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
