package temporal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// Membership rests on a task queue that never has a task. Every worker polls it
// all the time, busy or not, under an identity that describes it, and the server
// lists a queue's pollers to whoever asks.
const (
	readMembershipEvery = time.Second
	absentAfter         = 2 * pollTime
	mostSlots           = 1024
)

// member is how a worker describes itself.
type member struct {
	Name  string   `json:"name"`
	Slots int      `json:"slots"`
	Pools []string `json:"pools"`
}

// membershipQueue is sticky because the server splits other queues into partitions,
// and describes only the first. Its name is the same in every release, so that
// a run can count the workers of another.
func (c *connection) membershipQueue() *taskqueue.TaskQueue {
	return &taskqueue.TaskQueue{Name: c.TaskQueue + "/roll", Kind: enums.TASK_QUEUE_KIND_STICKY, NormalName: c.TaskQueue}
}

// announce keeps a worker among the members until ctx ends.
func (w *node) announce(ctx context.Context, self member) {
	identity, _ := json.Marshal(self) // plain data cannot fail
	reachable := true
	for ctx.Err() == nil {
		poll, cancel := context.WithTimeout(ctx, pollTime)
		_, err := w.server.client.WorkflowService().PollWorkflowTaskQueue(poll, &workflowservice.PollWorkflowTaskQueueRequest{
			Namespace: w.server.Namespace, TaskQueue: w.server.membershipQueue(), Identity: string(identity),
		})
		expired := poll.Err() != nil
		cancel()
		switch {
		case expired:
		case err != nil:
			if reachable {
				w.cfg.Notify.Warnf("lost Temporal at %s, and will keep trying: %v", w.server.Address, err)
			}
			reachable = false
			pause(ctx, time.Second)
		case !reachable:
			w.cfg.Notify.Infof("Temporal at %s is back", w.server.Address)
			reachable = true
		}
	}
}

// fleet is what the coordinator knows of the workers.
type fleet struct {
	// workers and their slots may take this run's work; others may not.
	workers, slots, others int
	// outage is why the members could not be read, and outages how often so far.
	outage  error
	outages int
}

// sighting is a worker's latest poll, by the server's clock and by ours.
type sighting struct{ stamp, at time.Time }

func (c *coordinator) watchMembership() {
	// Workers that start along with the run get a moment before it complains.
	const grace = 3
	for empty := 0; pause(c.ctx, readMembershipEvery); {
		now := c.readMembership()
		if now.workers > 0 {
			empty = 0
		} else if now.outage == nil {
			if empty++; empty == grace {
				c.cfg.Notify.Infof("%s; start one with: steelyard worker %s", now, c.server.flags())
			}
		}
	}
}

func (c *coordinator) readMembership() fleet {
	ctx, cancel := context.WithTimeout(c.ctx, connectTime)
	defer cancel()
	queue, err := c.server.client.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
		Namespace: c.server.Namespace, TaskQueue: c.server.membershipQueue(), TaskQueueType: enums.TASK_QUEUE_TYPE_WORKFLOW,
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fleet.outage = err; err != nil {
		c.fleet.outages++
		return c.fleet
	}
	c.fleet = fleet{outages: c.fleet.outages}
	now, sightings := time.Now(), map[string]sighting{}
	for _, poller := range queue.GetPollers() {
		// A stamp that has moved is fresh, however far apart the two clocks are.
		stamp := poller.GetLastAccessTime().AsTime()
		seen, known := c.sightings[poller.GetIdentity()]
		if !known && stamp.Before(now) {
			seen = sighting{stamp: stamp, at: stamp}
		} else if !seen.stamp.Equal(stamp) {
			seen = sighting{stamp: stamp, at: now}
		}
		sightings[poller.GetIdentity()] = seen
		var m member
		switch {
		case now.Sub(seen.at) > absentAfter || json.Unmarshal([]byte(poller.GetIdentity()), &m) != nil:
		case slices.Contains(m.Pools, c.pool):
			c.fleet.workers++
			c.fleet.slots += min(max(m.Slots, 1), mostSlots)
		default:
			c.fleet.others++
		}
	}
	c.sightings = sightings
	return c.fleet
}

func (f fleet) String() string {
	var text string
	switch {
	case f.outage != nil:
		return "Temporal is not answering"
	case f.workers == 0:
		text = "no workers"
	case f.workers == 1:
		text = "1 worker"
	default:
		text = fmt.Sprintf("%d workers", f.workers)
	}
	if f.others > 0 {
		text += fmt.Sprintf(" (%d left out: another environment or version, or weaker isolation)", f.others)
	}
	return text
}
