package temporal

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/steelyard-eval/steelyard"
)

// queueTime is how long a batch waits for a worker before the coordinator sends
// it afresh. It is also how long a dead coordinator's batches can find one.
const queueTime = time.Minute

// route tells a workflow where its activities go.
type route struct {
	Queue     string        `json:"queue"`
	RunTime   time.Duration `json:"run_time"`
	LostAfter time.Duration `json:"lost_after"`
}

// hostWorkflows runs this run's workflows in the coordinator, so workers need
// no code but the activity's.
func (c *coordinator) hostWorkflows() (worker.Worker, error) {
	host := worker.New(c.server.client, c.home, worker.Options{
		LocalActivityWorkerOnly:          true,
		MaxConcurrentWorkflowTaskPollers: 8,
		// The default of a second is tripped by a busy machine.
		DeadlockDetectionTimeout: callTime,
		OnFatalError: func(err error) {
			c.stop(steelyard.Fatalf("Temporal at %s: %w", c.server.Address, err))
		},
	})
	host.RegisterWorkflowWithOptions(c.runGroup, workflow.RegisterOptions{Name: groupWorkflow})
	host.RegisterWorkflowWithOptions(holdChunk, workflow.RegisterOptions{Name: chunkWorkflow})
	return host, host.Start()
}

// news is what a workflow has learnt of one of its batches.
type news struct {
	// Batch is the id of its activity.
	Batch  string `json:"batch"`
	Report []byte `json:"report,omitempty"`
	// Rest, if it has a fate, ends the batch: it is the result of the programs
	// that no report has covered. Running is what a lost worker had last started.
	Rest    result `json:"rest,omitzero"`
	Running []int  `json:"running,omitempty"`
}

// runGroup is the workflow of a few batches. It passes on news of each at once.
func (c *coordinator) runGroup(ctx workflow.Context, to route, payloads [][]byte) (err error) {
	tell := func(n news) {
		ctx := workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: callTime})
		err = workflow.ExecuteLocalActivity(ctx, c.receive, workflow.GetInfo(ctx).WorkflowExecution.ID, n).Get(ctx, nil)
	}
	// Signals come first, so that a batch's early reports precede its end.
	events := workflow.NewSelector(ctx).AddReceive(workflow.GetSignalChannel(ctx, reportSignal), func(early workflow.ReceiveChannel, _ bool) {
		var n news
		if early.ReceiveAsync(&n) {
			tell(n)
		}
	})
	left := len(payloads)
	for i, payload := range payloads {
		id := strconv.Itoa(i)
		activity := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			ActivityID: id, TaskQueue: to.Queue, ScheduleToStartTimeout: queueTime, StartToCloseTimeout: to.RunTime, HeartbeatTimeout: to.LostAfter,
			// Programs are retried one by one, so that a bad one takes no others with it.
			RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
		}), batchActivity, payload)
		events.AddFuture(activity, func(workflow.Future) {
			n := news{Batch: id}
			n.Rest, n.Running = ending(activity.Get(ctx, &n.Report))
			tell(n)
			left--
		})
	}
	for left > 0 && err == nil {
		events.Select(ctx)
	}
	return err
}

// ending says what the way in which an activity ended means for its programs.
func ending(err error) (rest result, running []int) {
	var timeout *temporal.TimeoutError
	switch {
	case err == nil:
		return result{Fate: failed, Error: "the worker's report was unreadable or incomplete"}, nil
	case !errors.As(err, &timeout) || timeout.TimeoutType() == enums.TIMEOUT_TYPE_START_TO_CLOSE:
		return result{Fate: failed, Error: cmp.Or(errors.Unwrap(err), err).Error()}, nil
	case timeout.TimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT && timeout.LastHeartbeatDetails(&running) == nil:
		return result{Fate: lost}, running
	default:
		// No worker sent a receipt. A busy server can count an activity as started,
		// and then fail to deliver it.
		return result{Fate: returned}, nil
	}
}

// holdChunk does nothing: its history holds the chunk.
func holdChunk(workflow.Context, []byte) error { return nil }
