// Package react holds the solver that works with tools.
package react

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/reasoning"
)

// Params are the settings of the react solver.
func Params() []steelyard.Param {
	return []steelyard.Param{
		{Name: "answer_only", Kind: steelyard.BoolParam, Default: "false", Description: "score only the submitted text, and not the commentary before it"},
		{Name: "max_turns", Kind: steelyard.CountParam, Default: "10", Description: "the most model calls for one sample"},
		{Name: "python", Kind: steelyard.BoolParam, Default: "true", Description: "offer the python tool"},
		{Name: "tool_timeout", Kind: steelyard.CountParam, Default: "60", Description: "seconds that one call of the python tool may take"},
	}
}

// NeedsSandbox reports whether the solver will run programs.
func NeedsSandbox(params steelyard.Params) bool { return params.Bool("python") }

// React returns the tool loop. The params have been resolved against [Params].
func React(params steelyard.Params) (steelyard.Solver, error) {
	const mostSeconds = 24 * 60 * 60
	if params.Count("max_turns") == 0 {
		return nil, steelyard.Invalidf("max_turns must be 1 or more")
	}
	seconds := params.Count("tool_timeout")
	if seconds == 0 || seconds > mostSeconds {
		return nil, steelyard.Invalidf("tool_timeout must be from 1 to %d seconds", mostSeconds)
	}
	return react{
		answerOnly:  params.Bool("answer_only"),
		maxTurns:    params.Count("max_turns"),
		python:      NeedsSandbox(params),
		toolTimeout: time.Duration(seconds) * time.Second,
	}, nil
}

// Environment is where the python tool runs when the benchmark has no
// environment of its own.
func Environment() steelyard.Environment {
	return steelyard.Environment{Name: "agent", Packages: []string{"python=3.10.22"}}
}

const (
	instructions = "Work towards the answer in steps, using the tools where they help. " +
		"When you have it, call the submit tool. Give it the whole answer, in the format that the task asks for."
	nudge = "Carry on. If you have the answer, call the submit tool with it."

	// A filter that stops this many replies in a row will stop the next too.
	mostFiltered = 3
)

type react struct {
	answerOnly, python bool
	maxTurns           int
	toolTimeout        time.Duration
}

func (r react) Solve(ctx context.Context, req steelyard.SolveRequest) (steelyard.Solution, error) {
	tools := toolbox{timeout: r.toolTimeout}
	if r.python {
		tools.sandbox = req.Sandbox
	}
	messages := withInstructions(req.Messages)
	for turn, filtered := 1, 0; ; turn++ {
		reply, err := req.Model.Generate(ctx, steelyard.GenerateRequest{Messages: messages, Tools: tools.offered(), Generation: req.Generation})
		if err != nil {
			return steelyard.Solution{}, err
		}
		if answer, found := submission(reply.Message); found {
			return r.solution(reply, answer), nil
		}
		if filtered++; reply.Stop != steelyard.StopFiltered {
			filtered = 0
		}
		if turn == r.maxTurns || filtered == mostFiltered {
			return r.solution(reply, ""), nil
		}
		results, err := tools.run(ctx, reply.Message.ToolCalls)
		if err != nil {
			return steelyard.Solution{}, err
		}
		if len(results) == 0 {
			results = append(results, steelyard.NewMessage(steelyard.RoleUser, nudge))
		}
		messages = slices.Concat(messages, []steelyard.Message{reply.Message}, results)
	}
}

func (r react) solution(last steelyard.Reply, answer string) steelyard.Solution {
	text := last.Message.Text()
	// A block of reasoning that was never closed must not swallow the submission.
	_, commentary := reasoning.Split(text)
	switch {
	case r.answerOnly:
	case answer == "" && strings.TrimSpace(text) != "":
		answer = text // as it came, like the reply to a single call
	case strings.TrimSpace(commentary) != "":
		answer = commentary + "\n\n" + answer
	}
	return steelyard.Solution{Response: answer, Stop: last.Stop}
}

// withInstructions keeps to one system message, as many chat templates demand.
func withInstructions(prompt []steelyard.Message) []steelyard.Message {
	text := instructions
	if len(prompt) > 0 && prompt[0].Role == steelyard.RoleSystem {
		text, prompt = prompt[0].Text()+"\n\n"+instructions, prompt[1:]
	}
	return append([]steelyard.Message{steelyard.NewMessage(steelyard.RoleSystem, text)}, prompt...)
}
