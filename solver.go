package steelyard

import "context"

// Solver gets a response to one prompt, in one model call or several. Solve is
// called concurrently. When a run is resumed it is called again from the start,
// and the request's Model answers the calls that were already made from the store.
type Solver interface {
	Solve(context.Context, SolveRequest) (Solution, error)
}

// SolveRequest is a prompt and the means to answer it. It holds neither the
// target nor the tests.
type SolveRequest struct {
	Messages   []Message
	Generation Generation
	Model      Model
	// Sandbox is nil unless the run has one.
	Sandbox Sandbox
}

// Solution is the text to be scored, and how the last model call ended.
type Solution struct {
	Response string
	Stop     StopReason
}
