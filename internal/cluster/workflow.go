package cluster

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/steelyard-eval/steelyard"
)

// queueTime is how long a batch waits for a worker before the coordinator sends
// it afresh. It is also how long a dead coordinator's batches can find one.
const queueTime = time.Minute

// route tells a batch's workflow where its activity goes.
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
	host.RegisterWorkflowWithOptions(c.runBatch, workflow.RegisterOptions{Name: batchWorkflow})
	host.RegisterWorkflowWithOptions(holdChunk, workflow.RegisterOptions{Name: chunkWorkflow})
	return host, host.Start()
}

// runBatch is the workflow of one batch. It returns the last report.
func (c *coordinator) runBatch(ctx workflow.Context, to route, payload []byte) ([]byte, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: to.Queue, ScheduleToStartTimeout: queueTime, StartToCloseTimeout: to.RunTime, HeartbeatTimeout: to.LostAfter,
		// Programs are retried one by one, so that a bad one takes no others with it.
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: callTime})
	activity := workflow.ExecuteActivity(ctx, batchActivity, payload)
	early := workflow.GetSignalChannel(ctx, reportSignal)
	for {
		var report []byte
		if err := workflow.Await(ctx, func() bool { return activity.IsReady() || early.Len() > 0 }); err != nil {
			return nil, err
		}
		if early.ReceiveAsync(&report) {
			id := workflow.GetInfo(ctx).WorkflowExecution.ID
			if err := workflow.ExecuteLocalActivity(ctx, c.receiveEarlyReport, id, report).Get(ctx, nil); err != nil {
				return nil, err
			}
		} else if activity.IsReady() {
			err := activity.Get(ctx, &report)
			return report, err
		}
	}
}

func (c *coordinator) receiveEarlyReport(_ context.Context, id string, report []byte) error {
	c.mu.Lock()
	f := c.flights[id]
	c.mu.Unlock()
	if f != nil {
		c.settleReport(f, report)
	}
	return nil
}

// holdChunk does nothing: its history holds the chunk.
func holdChunk(workflow.Context, []byte) error { return nil }
