package react

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/term"
)

const (
	submitTool = "submit"
	pythonTool = "python"

	mostCallsInTurn = 16
	longestResult   = 16 << 10
)

// toolbox runs a model's tool calls. With no sandbox it offers only submit.
type toolbox struct {
	sandbox steelyard.Sandbox
	timeout time.Duration
}

func (t toolbox) offered() []steelyard.Tool {
	tools := []steelyard.Tool{newTool(submitTool, "Hand in the final answer. This ends the task.", "answer", "The final answer.")}
	if t.sandbox != nil {
		tools = append(tools, newTool(pythonTool,
			"Run a Python program and see what it prints. Each call starts afresh: no variable, import or file survives it. There is no network.",
			"code", "The whole program. Use print() to see a value."))
	}
	return tools
}

func newTool(name, description, argument, about string) steelyard.Tool {
	const schema = `{"type":"object","properties":{%[1]q:{"type":"string","description":%[2]q}},"required":[%[1]q],"additionalProperties":false}`
	return steelyard.Tool{Name: name, Description: description, Parameters: fmt.Appendf(nil, schema, argument, about)}
}

// submission returns the answer in the first well-formed call of submit.
func submission(m steelyard.Message) (string, bool) {
	for _, call := range m.ToolCalls {
		if answer, err := argument(call, "answer"); call.Name == submitTool && err == nil {
			return answer, true
		}
	}
	return "", false
}

// run answers each call. A model's mistake is told to the model; an error means
// that the sandbox failed.
func (t toolbox) run(ctx context.Context, calls []steelyard.ToolCall) ([]steelyard.Message, error) {
	var results []steelyard.Message
	for i, call := range calls {
		text := fmt.Sprintf("Error: only the first %d calls of a turn are run.", mostCallsInTurn)
		if i < mostCallsInTurn {
			var err error
			if text, err = t.answer(ctx, call); err != nil {
				return nil, fmt.Errorf("run the python tool: %w", err)
			}
		}
		result := steelyard.NewMessage(steelyard.RoleTool, text)
		result.ToolCallID = call.ID
		results = append(results, result)
	}
	return results, nil
}

func (t toolbox) answer(ctx context.Context, call steelyard.ToolCall) (string, error) {
	if call.Name == submitTool {
		_, mistake := argument(call, "answer")
		return told(mistake), nil
	}
	if call.Name != pythonTool || t.sandbox == nil {
		var names []string
		for _, tool := range t.offered() {
			names = append(names, tool.Name)
		}
		return told(steelyard.Unknown("tool", term.Line(call.Name, 60), names)), nil
	}
	code, mistake := argument(call, "code")
	if mistake != nil {
		return told(mistake), nil
	}
	execution, err := t.sandbox.Run(ctx, steelyard.Program{Steps: []steelyard.Step{{Name: pythonTool, Source: code}}, Timeout: t.timeout, FixedTimeout: true})
	return describe(execution), err
}

func told(mistake error) string { return fmt.Sprintf("Error: %v", mistake) }

// argument reads a string argument. A number is taken as it was written, since
// models often leave a numeric answer unquoted.
func argument(call steelyard.ToolCall, name string) (string, error) {
	var arguments map[string]json.RawMessage
	if json.Unmarshal([]byte(call.Arguments), &arguments) != nil {
		return "", fmt.Errorf(`the arguments are not a JSON object like {%q: "..."}`, name)
	}
	raw := arguments[name]
	if len(raw) == 0 || string(raw) == "null" {
		return "", fmt.Errorf("the argument %q is missing", name)
	}
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text, nil
	}
	var number json.Number
	if json.Unmarshal(raw, &number) == nil {
		return number.String(), nil
	}
	return "", fmt.Errorf("the argument %s must be a string", name)
}

func describe(e steelyard.Execution) string {
	text := e.Output
	if e.Status != steelyard.Finished {
		text = strings.TrimLeft(strings.TrimRight(text, "\n")+"\n"+cmp.Or(e.Traceback, e.Reason, string(e.Status)), "\n")
	}
	if len(text) > longestResult {
		text = "[earlier output left out]\n" + text[len(text)-longestResult:]
	}
	if strings.TrimSpace(text) == "" {
		return "The program printed nothing."
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
