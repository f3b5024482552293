package provider

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/settings"
)

// trickle is a server that sends its text every few seconds for an hour. It is
// in memory, so that the test's clock can run ahead.
type trickle struct{ contentType, text string }

func (s trickle) RoundTrip(r *http.Request) (*http.Response, error) {
	body, w := io.Pipe()
	go func() {
		defer w.Close()
		for start := time.Now(); time.Since(start) < time.Hour; {
			select {
			case <-r.Context().Done():
				return
			case <-time.After(5 * time.Second):
				_, _ = io.WriteString(w, s.text)
			}
		}
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {s.contentType}}, Body: body}, nil
}

func TestAKeepAliveIsNoProgress(t *testing.T) {
	const stream, silent, cut = "text/event-stream", "silent for 10m", "the stream ended"
	for _, c := range []struct{ api, contentType, text, want string }{
		{chatName, stream, ": ping", silent},
		{chatName, stream, `data: {"choices":[{"delta":{"content":""}}]}`, silent},
		{chatName, "application/json", " ", silent},
		{anthropicName, stream, `data: {"type":"ping"}`, silent},
		{responsesName, stream, `data: {"type":"keepalive"}`, silent},
		{geminiName, stream, `data: {}`, silent},
		{chatName, stream, `data: {"choices":[{"delta":{"reasoning":"a"}}]}`, cut},
		{anthropicName, stream, `data: {"type":"content_block_start"}`, cut},
		{responsesName, stream, `data: {"type":"response.output_text.delta"}`, cut},
		{geminiName, stream, `data: {"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`, cut},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, err := Open(Config{Model: settings.Model{Name: "m", APIURL: "http://127.0.0.1:1", Args: map[string]string{"api": c.api}, Stream: true, MaxRetries: new(0)}, Getenv: func(string) string { return "" }})
			if err != nil {
				t.Fatal(err)
			}
			client.http.Transport = trickle{c.contentType, c.text + "\n\n"}
			if _, err := client.Generate(t.Context(), steelyard.GenerateRequest{}); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s %q: got %v, want %q", c.api, c.text, err, c.want)
			}
		})
	}
}
