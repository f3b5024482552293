package viewer

import (
	"context"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// judgeCall is a call on which a verdict rests.
type judgeCall struct {
	Judge          store.Judge
	Effort         string
	Request, Reply []message
}

func readJudgeCalls(ctx context.Context, run *store.Run, row store.Row) (shown []judgeCall, err error) {
	calls, err := run.CallsBehind(ctx, row)
	if err != nil || len(calls) == 0 {
		return nil, err
	}
	meta, err := run.Meta(ctx)
	for _, call := range calls {
		reply := call.Reply
		reply.Message.Role = steelyard.RoleAssistant
		effort := describeEffort(&store.Response{Usage: reply.Usage, Latency: call.Latency, Stop: reply.Stop})
		shown = append(shown, judgeCall{meta.Judge(call.Judge), effort, messages(call.Input), messages([]steelyard.Message{reply.Message})})
	}
	return shown, err
}
