package provider

import (
	"fmt"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// stopReason reads a server's word for why a reply ended. One table serves every
// format, since gateways pass on the word of the server behind them.
func stopReason(raw string) (steelyard.StopReason, error) {
	switch word := strings.ToLower(raw); {
	case containsAny(word, "content_filter", "safety", "sensitive", "refusal", "recitation", "blocklist", "prohibited", "spii", "guardrail", "moderation", "toxic"):
		return steelyard.StopFiltered, nil
	case containsAny(word, "length", "max_tokens", "max_output_tokens", "token_limit", "context_window", "continuation"):
		return steelyard.StopMaxTokens, nil
	case containsAny(word, "error", "abort", "cancel", "timeout", "overloaded", "insufficient_system_resource"):
		return steelyard.StopUnknown, fmt.Errorf("%w (finish reason %q)", errAbandoned, raw)
	}
	switch strings.ToLower(raw) {
	case "stop", "eos", "eos_token", "end_turn", "stop_sequence", "completed":
		return steelyard.StopFinished, nil
	case "tool_calls", "function_call", "tool_use":
		return steelyard.StopToolCalls, nil
	}
	return steelyard.StopUnknown, nil
}
