package react_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/solver/react"
)

// script is a model that gives its replies in turn, and then repeats the last.
type script struct {
	replies  []steelyard.Reply
	requests []steelyard.GenerateRequest
}

func (s *script) Generate(_ context.Context, req steelyard.GenerateRequest) (steelyard.Reply, error) {
	s.requests = append(s.requests, req)
	return s.replies[min(len(s.requests), len(s.replies))-1], nil
}

type sandboxFunc func(steelyard.Program) (steelyard.Execution, error)

func (f sandboxFunc) Run(_ context.Context, p steelyard.Program) (steelyard.Execution, error) {
	return f(p)
}

// say makes a reply from its text and pairs of a tool's name and arguments.
func say(text string, calls ...string) steelyard.Reply {
	reply := steelyard.Reply{Message: steelyard.NewMessage(steelyard.RoleAssistant, text), Stop: steelyard.StopFinished}
	for i := 0; i < len(calls); i += 2 {
		reply.Message.ToolCalls = append(reply.Message.ToolCalls, steelyard.ToolCall{ID: "id-" + calls[i], Name: calls[i], Arguments: calls[i+1]})
	}
	return reply
}

func solve(t *testing.T, settings map[string]string, model *script, box steelyard.Sandbox) (steelyard.Solution, error) {
	t.Helper()
	params, err := steelyard.ResolveParams(react.Params(), settings)
	if err != nil {
		t.Fatal(err)
	}
	solver, err := react.React(params)
	if err != nil {
		return steelyard.Solution{}, err
	}
	prompt := []steelyard.Message{steelyard.NewMessage(steelyard.RoleSystem, "Be brief."), steelyard.NewMessage(steelyard.RoleUser, "q")}
	return solver.Solve(t.Context(), steelyard.SolveRequest{Messages: prompt, Model: model, Sandbox: box})
}

func TestWhatIsScored(t *testing.T) {
	answerOnly := map[string]string{"answer_only": "true"}
	filtered := steelyard.Reply{Stop: steelyard.StopFiltered}
	for name, c := range map[string]struct {
		settings map[string]string
		replies  []steelyard.Reply
		want     string
		turns    int
	}{
		"commentary, then the answer":  {nil, []steelyard.Reply{say("early"), say("I think 3.", "submit", `{"answer":"4"}`)}, "I think 3.\n\n4", 2},
		"answer only":                  {answerOnly, []steelyard.Reply{say("I think 3.", "submit", `{"answer":"4"}`)}, "4", 1},
		"indented code":                {nil, []steelyard.Reply{say("", "submit", `{"answer":"    return 4"}`)}, "    return 4", 1},
		"reasoning, then the answer":   {nil, []steelyard.Reply{say("3?</think>So:", "submit", `{"answer":"4"}`)}, "So:\n\n4", 1},
		"unclosed reasoning":           {nil, []steelyard.Reply{say("<think>3?", "submit", `{"answer":"    4"}`)}, "    4", 1},
		"a bare number":                {answerOnly, []steelyard.Reply{say("", "submit", `{"answer":4.50}`)}, "4.50", 1},
		"the first good submission":    {answerOnly, []steelyard.Reply{say("", "submit", `{`, "submit", `{"answer":"4"}`, "submit", `{"answer":"5"}`)}, "4", 1},
		"never submits":                {nil, []steelyard.Reply{say("ANSWER: 4")}, "ANSWER: 4", 10},
		"never submits, answer only":   {map[string]string{"answer_only": "true", "max_turns": "3"}, []steelyard.Reply{say("ANSWER: 4")}, "", 3},
		"filtered three times running": {nil, []steelyard.Reply{filtered, filtered, say("a"), filtered}, "", 6},
	} {
		t.Run(name, func(t *testing.T) {
			model := &script{replies: c.replies}
			got, err := solve(t, c.settings, model, nil)
			if err != nil || got.Response != c.want || got.Stop != c.replies[len(c.replies)-1].Stop || len(model.requests) != c.turns {
				t.Errorf("%+v after %d turns, %v", got, len(model.requests), err)
			}
			if first := model.requests[0]; len(first.Messages) != 2 || !strings.HasPrefix(first.Messages[0].Text(), "Be brief.\n\n") || len(first.Tools) != 1 {
				t.Errorf("first request: %+v", first)
			}
		})
	}
}

func TestWhatTheModelIsTold(t *testing.T) {
	box := sandboxFunc(func(p steelyard.Program) (steelyard.Execution, error) {
		return map[string]steelyard.Execution{
			"prints": {Status: steelyard.Finished, Output: "4\n"},
			"quiet":  {Status: steelyard.Finished},
			"raises": {Status: steelyard.Raised, Output: "before\n", Traceback: "KeyError: 1"},
			"loops":  {Status: steelyard.TimeLimit, Reason: "ran for " + p.Timeout.String()},
			"floods": {Status: steelyard.Finished, Output: strings.Repeat("é", 1e5) + "end"},
		}[p.Steps[0].Source], nil
	})
	for _, c := range []struct{ tool, arguments, want string }{
		{"python", `{"code":"prints"}`, "4\n"},
		{"python", `{"code":"quiet"}`, "printed nothing"},
		{"python", `{"code":"raises"}`, "before\nKeyError: 1"},
		{"python", `{"code":"loops"}`, "ran for 7s"},
		{"python", `{"code":"floods"}`, "éend"},
		{"python", `{"code": "unfinished`, "not a JSON object"},
		{"python", strings.Repeat("[", 1e6), "not a JSON object"},
		{"python", `null`, `"code" is missing`},
		{"submit", `{"answer":["4"]}`, "must be a string"},
		{"pyhton", `{}`, `did you mean "python"`},
	} {
		model := &script{replies: []steelyard.Reply{say("", c.tool, c.arguments), say("", "submit", `{"answer":"4"}`)}}
		if _, err := solve(t, map[string]string{"tool_timeout": "7"}, model, box); err != nil {
			t.Fatal(err)
		}
		told := model.requests[1].Messages[3]
		if text := told.Text(); told.Role != steelyard.RoleTool || told.ToolCallID != "id-"+c.tool || !strings.Contains(text, c.want) || len(text) > 17<<10 {
			t.Errorf("want %q, got %.200q", c.want, text)
		}
	}
}

func TestABrokenSandboxIsNoAnswer(t *testing.T) {
	broken := sandboxFunc(func(steelyard.Program) (steelyard.Execution, error) {
		return steelyard.Execution{}, steelyard.Fatalf("broken")
	})
	if _, err := solve(t, nil, &script{replies: []steelyard.Reply{say("", "python", `{"code":"1"}`)}}, broken); !errors.Is(err, steelyard.ErrFatal) {
		t.Error(err)
	}
	if _, err := solve(t, map[string]string{"python": "false"}, &script{replies: []steelyard.Reply{say("", "python", `{"code":"1"}`)}}, broken); err != nil {
		t.Errorf("with the tool off: %v", err)
	}
}

func TestZeroLimitsAreRefused(t *testing.T) {
	for _, name := range []string{"max_turns", "tool_timeout"} {
		if _, err := solve(t, map[string]string{name: "0"}, nil, nil); !errors.Is(err, steelyard.ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
