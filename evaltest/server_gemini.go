package evaltest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

type geminiFormat struct{}

// parse also reads the fields that Google's SDK spells in snake case.
func (geminiFormat) parse(req *Request) error {
	var body struct {
		SystemInstruction struct{ Parts []steelyard.Part }
		GenerationConfig  struct {
			Temperature, TopP *float64
			MaxOutputTokens   int
			StopSequences     []string
			ThinkingConfig    struct {
				ThinkingLevel string
				SnakeCase     string `json:"thinking_level"`
			}
		}
		Tools []struct {
			FunctionDeclarations []struct {
				Name, Description    string
				ParametersJSONSchema json.RawMessage
				SnakeCase            json.RawMessage `json:"parameters_json_schema"`
			}
		}
		Contents []struct {
			Role  string
			Parts []struct {
				Text                           string
				InlineData                     struct{ Data string }
				FunctionCall, FunctionResponse *struct {
					ID, Name string
					Args     json.RawMessage
					Response struct{ Output string }
				}
			}
		}
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	model, method, _ := strings.Cut(path.Base(req.Path), ":")
	req.Model, req.Stream = model, method == "streamGenerateContent"
	config := body.GenerationConfig
	req.Generation = steelyard.Generation{
		Temperature: config.Temperature, TopP: config.TopP, MaxTokens: config.MaxOutputTokens, Stop: config.StopSequences,
		ReasoningEffort: strings.ToLower(config.ThinkingConfig.ThinkingLevel + config.ThinkingConfig.SnakeCase),
	}
	for _, group := range body.Tools {
		for _, tool := range group.FunctionDeclarations {
			schema := slices.Concat(tool.ParametersJSONSchema, tool.SnakeCase)
			req.Tools = append(req.Tools, steelyard.Tool{Name: tool.Name, Description: tool.Description, Parameters: schema})
		}
	}
	req.add(steelyard.Message{Role: steelyard.RoleSystem, Parts: body.SystemInstruction.Parts})
	for _, turn := range body.Contents {
		message := steelyard.Message{Role: steelyard.RoleUser}
		if turn.Role == "model" {
			message.Role = steelyard.RoleAssistant
		}
		for _, p := range turn.Parts {
			switch call, result := p.FunctionCall, p.FunctionResponse; {
			case call != nil:
				message.ToolCalls = append(message.ToolCalls, steelyard.ToolCall{ID: call.ID, Name: call.Name, Arguments: string(call.Args)})
			case result != nil:
				req.add(toolResult(result.ID, result.Response.Output))
			default:
				part, err := newPart(p.Text, p.InlineData.Data)
				if err != nil {
					return err
				}
				message.Parts = append(message.Parts, part)
			}
		}
		req.add(message)
	}
	return nil
}

func (geminiFormat) reply(req Request, resp Response) object {
	return geminiEnd(req, resp, geminiParts(resp, []string{resp.Text}))
}

func (geminiFormat) stream(req Request, resp Response) []any {
	var events []any
	for _, part := range geminiParts(resp, halves(resp.Text)) {
		events = append(events, object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}})
	}
	return append(events, geminiEnd(req, resp, []object{}))
}

func geminiParts(resp Response, texts []string) []object {
	parts := []object{}
	if resp.Reasoning != "" {
		parts = append(parts, object{"text": resp.Reasoning, "thought": true})
	}
	for _, text := range texts {
		if text != "" {
			parts = append(parts, object{"text": text})
		}
	}
	for i, call := range resp.ToolCalls {
		part := object{"functionCall": object{"id": call.ID, "name": call.Name, "args": arguments(call)}}
		if i == 0 && resp.Reasoning != "" {
			part["thoughtSignature"] = signature
		}
		parts = append(parts, part)
	}
	return parts
}

func geminiEnd(req Request, resp Response, parts []object) object {
	candidate := object{"content": object{"role": "model", "parts": parts}}
	if resp.Fault != Aborted {
		candidate["finishReason"] = cmp.Or(map[steelyard.StopReason]string{
			steelyard.StopMaxTokens: "MAX_TOKENS", steelyard.StopFiltered: "SAFETY", steelyard.StopUnknown: "OTHER",
		}[resp.Stop], "STOP")
	}
	u := resp.Usage
	return object{"candidates": []object{candidate}, "modelVersion": req.Model, "usageMetadata": object{
		"promptTokenCount": u.Input, "cachedContentTokenCount": u.Cached, "totalTokenCount": u.Input + u.Output,
		"candidatesTokenCount": u.Output - u.Reasoning, "thoughtsTokenCount": u.Reasoning,
	}}
}

func (geminiFormat) failure(status int, message string) object {
	kind := map[int]string{
		http.StatusBadRequest: "INVALID_ARGUMENT", http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusNotFound: "NOT_FOUND",
		http.StatusTooManyRequests: "RESOURCE_EXHAUSTED", http.StatusServiceUnavailable: "UNAVAILABLE",
	}[status]
	return object{"error": object{"code": status, "message": message, "status": cmp.Or(kind, "INTERNAL")}}
}
