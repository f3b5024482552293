package e2e_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func failing(status int, code, message string) evaltest.Response {
	return evaltest.Response{Status: status, Body: fmt.Sprintf(`{"error": {"code": %q, "message": %q}}`, code, message)}
}

func finishing(reason string) evaltest.Response {
	return evaltest.Response{Body: fmt.Sprintf(`{"choices": [{"finish_reason": %q, "message": {"content": "half"}}]}`, reason)}
}

func TestOneFailureAmidSuccessesCostsAtMostItsSample(t *testing.T) {
	t.Parallel()
	cases := []struct {
		first evaltest.Response
		want  string
	}{
		{evaltest.Response{Text: "0"}, "correct"},
		{finishing("network_error"), "correct"},
		{finishing("sensitive"), "refused"},
		{finishing("model_context_window_exceeded"), "truncated"},
		{finishing("CONTINUATION"), "truncated"},
		{failing(429, "insufficient_quota", "Allocated quota exceeded, please increase your quota limit."), "correct"},
		{failing(400, "", "Could not finish the message because max_tokens or model output limit was reached."), "truncated"},
		{failing(403, "", "Content violates usage guidelines."), "refused"},
		{failing(403, "", "Blocked by rule 7"), "error"},
		{failing(400, "", "This model is only supported in v1/responses."), "correct"},
	}
	tries := make([]atomic.Int64, len(cases))
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		if n := r.Prompt()[0] - '0'; tries[n].Add(1) == 1 {
			return cases[n].first
		}
		return evaltest.Response{Text: r.Prompt()}
	})
	dir := echoBenchmark(t, len(cases))
	runWithModel(t, dir, nil, 1, "eval", "echo.yaml", "--model", "m", "--api-url", server.URL, "--max-connections", "1", "--out", "run")
	rows := modelRows(t, dir, "run")
	for i, c := range cases {
		if got := rows[fmt.Sprint(i)].Outcome; got != c.want {
			t.Errorf("%s: %s, want %s", c.first.Body, got, c.want)
		}
	}
}

func TestAFailureOfEveryRequestStopsTheRunAndSaysWhy(t *testing.T) {
	t.Parallel()
	const connections = 4
	for want, failure := range map[string]evaltest.Response{
		"the account is blocked":      failing(403, "", "Your account was flagged for suspicious activity."),
		"--max-tokens leaves no room": failing(400, "", "This model's maximum context length is 4096 tokens. However, you requested 8292 tokens."),
		"takes no tools":              failing(404, "", "No endpoints found that support tool use."),
		"takes no images":             failing(400, "", "messages[0]: unknown variant `image_url`, expected `text`"),
		"usually ends in /v1":         {Status: http.StatusOK, Body: `{"error": "Unexpected endpoint or method."}`},
	} {
		server := evaltest.NewServer(t, func(evaltest.Request) evaltest.Response { return failure })
		run := testenv.Run(t, echoBenchmark(t, 100), nil,
			"eval", "echo.yaml", "--model", "m", "--api-url", server.URL, "--max-tokens", "8192", "--max-connections", fmt.Sprint(connections))
		if run.Exit != 1 || !strings.Contains(run.Stderr, want) || !strings.Contains(run.Stderr, "steelyard resume") || len(server.Requests()) > 3*connections {
			t.Errorf("want %q; exit %d after %d requests\n%s", want, run.Exit, len(server.Requests()), run.Stderr)
		}
	}
}

func TestAgentsSendBackWhatAThinkingModelSigned(t *testing.T) {
	t.Parallel()
	signed := []string{`"reasoning_content":"hm"`, `"reasoning_details":[{"data":"d"}]`, `"extra_content":{"google":{"thought_signature":"s"}}`}
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		if len(r.Messages) > 2 {
			return submitting("0")
		}
		return evaltest.Response{Body: fmt.Sprintf(
			`{"choices": [{"finish_reason": "tool_calls", "message": {%s, %s, "tool_calls": [{"id": "c", "function": {"name": "submit"}, %s}]}}]}`,
			signed[0], signed[1], signed[2])}
	})
	runWithModel(t, echoBenchmark(t, 1), nil, 0, "eval", "echo.yaml", "--model", "m", "--api-url", server.URL, "--solver", "react", "-S", "python=false")
	for _, want := range signed {
		if body := server.Requests()[1].Body; !bytes.Contains(body, []byte(want)) {
			t.Errorf("no %s in %s", want, body)
		}
	}
}
