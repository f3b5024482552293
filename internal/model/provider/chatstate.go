package provider

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/steelyard-eval/steelyard"
)

// chatState is what thinking models want back while they work with tools.
type chatState struct {
	// Details are OpenRouter's.
	Details []object `json:"reasoning_details,omitempty"`
	// Content is set if the server uses this field, as DeepSeek does. It may be
	// empty, since the message holds the text.
	Content *string `json:"reasoning_content,omitempty"`
	// Gemini's signatures come with the message, or with a call. Calls is keyed
	// by the call's position.
	Message signature         `json:"message,omitzero"`
	Calls   map[int]signature `json:"calls,omitempty"`
}

type signature struct {
	Extra   json.RawMessage `json:"extra_content,omitempty"`
	Thought json.RawMessage `json:"thought_signature,omitempty"`
}

func (s signature) fields() object {
	fields := object{}
	if present(s.Extra) {
		fields["extra_content"] = s.Extra
	}
	if present(s.Thought) {
		fields["thought_signature"] = s.Thought
	}
	return fields
}

func (s signature) given() bool { return present(s.Extra) || present(s.Thought) }

// addDetail joins the pieces in which a stream sends one block, since a
// signature holds only for the whole text.
func (s *chatState) addDetail(piece object, isDelta bool) {
	field := "text"
	if piece["type"] == "reasoning.summary" {
		field = "summary"
	}
	if !isDelta || len(s.Details) == 0 || !continues(s.Details[len(s.Details)-1], piece) {
		s.Details = append(s.Details, piece)
		return
	}
	block := s.Details[len(s.Details)-1]
	before, _ := block[field].(string)
	more, _ := piece[field].(string)
	maps.DeleteFunc(piece, func(_ string, value any) bool { return value == nil || value == "" })
	maps.Copy(block, piece)
	block[field] = before + more
}

func continues(block, piece object) bool {
	kind, _ := piece["type"].(string)
	index, _ := piece["index"].(float64)
	blockIndex, _ := block["index"].(float64)
	signed, _ := block["signature"].(string)
	return (kind == "reasoning.text" || kind == "reasoning.summary") && block["type"] == kind && index == blockIndex && signed == ""
}

func (s *chatState) keep() json.RawMessage {
	if len(s.Details) == 0 && s.Content == nil && !s.Message.given() && len(s.Calls) == 0 {
		return nil
	}
	return keepState(chatName, s)
}

// restore puts the state into an assistant's message and its encoded calls.
func (s *chatState) restore(m steelyard.Message, message object, calls []object) {
	if len(s.Details) > 0 {
		message["reasoning_details"] = s.Details
	}
	if s.Content != nil {
		message["reasoning_content"] = cmp.Or(*s.Content, m.Reasoning)
	}
	maps.Copy(message, s.Message.fields())
	for i, call := range calls {
		maps.Copy(call, s.Calls[i].fields())
	}
}
