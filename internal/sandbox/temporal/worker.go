package temporal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
)

// mostEnvironments keeps a worker's identity as a member within Temporal's 1,000 bytes.
const mostEnvironments = 12

// WorkerConfig says what a worker serves, and how it opens its sandboxes.
type WorkerConfig struct {
	// Config names the server, and the sandbox but for its environment. Its seed
	// is the one that runs are most likely to have.
	open.Config
	// Name identifies the worker in verdicts (default: host and process id).
	Name string
	// Environments are the only ones whose programs the worker is offered.
	Environments []steelyard.Environment
	// OpenSandbox opens one with a run's settings.
	OpenSandbox func(context.Context, open.Config) (local.Runner, error)
}

// node is a running worker. It polls for activities itself, because the SDK's
// worker counts batches, and what fills a machine is programs.
type node struct {
	cfg    WorkerConfig
	server *connection
	slots  *slots
	chunks chunkCache
	// quit ends the worker as a signal would, with a cause.
	quit    context.CancelCauseFunc
	batches sync.WaitGroup
	// ran counts verdicts, and failing the failures since the last verdict.
	ran, failing atomic.Int64
}

// Serve checks the environments and runs batches until ctx ends. It then
// finishes the batches that it holds, and returns nil.
func Serve(ctx context.Context, cfg WorkerConfig) error {
	server, err := connect(ctx, cfg.Config)
	if err != nil {
		return err
	}
	defer server.client.Close()
	if cfg.Name == "" {
		host, _ := os.Hostname() // the process id will do
		cfg.Name = fmt.Sprintf("%.100s:%d", host, os.Getpid())
	}
	w := &node{cfg: cfg, server: server, chunks: chunkCache{server: server}}

	// Sandboxes outlive ctx, but an interrupt must stop a build.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	building := context.AfterFunc(ctx, end)
	served, slotCount, err := w.openSandboxes(life)
	for _, s := range served {
		defer s.trim(0)
	}
	if !building() || err != nil {
		return errors.Join(err, ctx.Err())
	}
	w.slots = newSlots(slotCount)

	ctx, w.quit = context.WithCancelCause(ctx)
	defer w.quit(nil)
	var pollers sync.WaitGroup
	self := member{Name: cfg.Name, Slots: slotCount}
	for _, sandboxes := range served {
		for _, pool := range sandboxes.pools {
			self.Pools = append(self.Pools, pool)
			pollers.Go(func() { w.takeBatches(ctx, life, sandboxes, pool) })
		}
	}
	pollers.Go(func() { w.announce(ctx, self) })
	cfg.Notify.Infof("worker %s is ready for %d programs at a time from %s (namespace %s, task queue %s)",
		cfg.Name, slotCount, server.Address, server.Namespace, server.TaskQueue)

	<-ctx.Done()
	cfg.Notify.Infof("finishing the work in hand; a second signal stops at once")
	pollers.Wait()
	w.batches.Wait()
	cfg.Notify.Infof("worker %s ran %d programs", cfg.Name, w.ran.Load())
	if cause := context.Cause(ctx); errors.Is(cause, steelyard.ErrFatal) {
		return cause
	}
	return nil
}

// openSandboxes opens a sandbox for each environment, which builds or checks it.
// The environments share the smallest number of slots that any can have.
func (w *node) openSandboxes(ctx context.Context) (served []*sandboxes, slotCount int, err error) {
	distinct := map[string]bool{}
	var environments []steelyard.Environment
	for _, env := range w.cfg.Environments {
		if digest := digestOf(env); !distinct[digest] {
			distinct[digest], environments = true, append(environments, env)
		}
	}
	if len(environments) == 0 || len(environments) > mostEnvironments {
		return nil, 0, steelyard.Invalidf("a worker serves 1 to %d environments, and these benchmarks have %d", mostEnvironments, len(environments))
	}
	slotCount = mostSlots
	for _, env := range environments {
		s := &sandboxes{config: w.cfg.Config, open: w.cfg.OpenSandbox}
		s.config.Environment = env
		if s.config.Environment, err = open.Shared(ctx, s.config); err != nil {
			return served, 0, fmt.Errorf("environment %s: %w", env.Name, err)
		}
		served = append(served, s)
		runner, release, err := s.borrow(ctx, local.Limits{}, w.cfg.Seed)
		if err != nil {
			return served, 0, fmt.Errorf("environment %s: %w", env.Name, err)
		}
		info := runner.Info()
		release()
		isolations, err := isolationsGivenBy(info)
		if err != nil {
			return served, 0, err
		}
		s.isolation = info.Isolation
		for _, isolation := range isolations {
			s.pools = append(s.pools, poolOf(s.config.Environment, isolation))
		}
		slotCount = min(slotCount, max(info.Workers, 1))
		w.cfg.Notify.Infof("serving environment %s, isolated by %s", env.Name, info.Isolation)
	}
	return served, slotCount, nil
}

// takeBatches asks a pool's queue for work whenever the worker is running short,
// until ctx ends. The batches themselves last as long as life.
func (w *node) takeBatches(ctx, life context.Context, sandboxes *sandboxes, pool string) {
	// A worker that fails quickly would otherwise draw work from the healthy ones.
	const penalty, mostPenalties = 100 * time.Millisecond, 50
	for w.slots.awaitRoom(ctx) && pause(ctx, penalty*time.Duration(min(w.failing.Load(), mostPenalties))) {
		task, err := w.poll(ctx, pool)
		if err != nil {
			pause(ctx, time.Second) // announce tells the operator
		} else if len(task.GetTaskToken()) > 0 {
			w.accept(life, sandboxes, task)
		}
	}
}

func (w *node) poll(ctx context.Context, pool string) (*workflowservice.PollActivityTaskQueueResponse, error) {
	// The server shortens its wait to answer by the deadline.
	poll, cancel := context.WithTimeout(context.WithoutCancel(ctx), pollTime)
	defer cancel()
	// A batch that is on the wire when the worker stops gets time to arrive.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second/2, cancel) })()
	return w.server.client.WorkflowService().PollActivityTaskQueue(poll, &workflowservice.PollActivityTaskQueueRequest{
		Namespace: w.server.Namespace, Identity: w.cfg.Name,
		TaskQueue: &taskqueue.TaskQueue{Name: w.server.queueOf(pool), Kind: enums.TASK_QUEUE_KIND_NORMAL},
	})
}
