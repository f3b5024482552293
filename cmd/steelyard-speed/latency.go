package main

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

const (
	slowConnections = 256
	slowReply       = time.Second
)

func (b *bench) latencyRow(ctx context.Context) error {
	r, err := b.newChartRun(ctx, slowReply, slowConnections, b.Limit)
	if err != nil {
		return err
	}
	defer r.server.Close()
	if err := b.modelStage(ctx, "ChartQA", r.server, r.steelyardArgs(1)); err != nil {
		return err
	}
	p, err := b.loadProblems()
	if err != nil {
		return err
	}
	replies, err := p.replies(ctx, p.answerSets[0])
	if err != nil {
		return err
	}
	server := newModelServer(replies, slowReply)
	defer server.Close()
	return b.modelStage(ctx, "DS-1000", server, append(p.steelyardArgs(b.Every),
		"--no-score", "--model", "m", "--api-url", server.api(), "--max-connections", strconv.Itoa(slowConnections)))
}

// modelStage compares the time from the first request to the last reply with
// that of full rounds of requests and no gap between them.
func (b *bench) modelStage(ctx context.Context, name string, server *modelServer, args []string) error {
	b.logf("%s: a server that takes %v", name, slowReply)
	whole, err := b.steelyardEval(ctx, nil, args...)
	if err != nil {
		return err
	}
	c := comparison{against: "the ideal time"}
	c.ours.Wall, c.ours.Stolen = server.stage(), whole.Stolen
	samples := len(whole.verdicts)
	c.theirs.Wall = time.Duration((samples+slowConnections-1)/slowConnections) * slowReply
	c.work = fmt.Sprintf("%s's model stage, %d samples, %v a reply, %d connections (%s s with start-up and table)",
		name, samples, slowReply, slowConnections, threeDigits(whole.Wall.Seconds()))
	c.targets = []target{within("wall", 1.05, c.ours.Wall, c.theirs.Wall)}
	return b.table.print(c)
}
