package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"
)

// modelServer answers chat completions on loopback. It shares the CPUs with
// what it measures, so it never parses an image.
type modelServer struct {
	*httptest.Server
	// replies are by question, trimmed.
	replies map[string]string
	delay   time.Duration
	buffers sync.Pool

	mu          sync.Mutex
	first, last time.Time
}

func newModelServer(replies map[string]string, delay time.Duration) *modelServer {
	s := &modelServer{replies: replies, delay: delay}
	s.buffers.New = func() any { return new(bytes.Buffer) }
	s.Server = httptest.NewServer(s)
	return s
}

func (s *modelServer) api() string { return s.URL + "/v1" }

func (s *modelServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		fmt.Fprint(w, `{"object":"list","data":[{"id":"m","object":"model"}]}`)
		return
	}
	arrived := time.Now()
	body := s.buffers.Get().(*bytes.Buffer)
	body.Reset()
	_, err := body.ReadFrom(r.Body)
	reply, known := s.replies[questionIn(body.Bytes())]
	s.buffers.Put(body)
	if err != nil || !known {
		http.Error(w, `{"error":{"message":"the speed benchmark does not know this question"}}`, http.StatusBadRequest)
		return
	}
	time.Sleep(s.delay - time.Since(arrived))

	s.mu.Lock()
	if s.first.IsZero() || arrived.Before(s.first) {
		s.first = arrived
	}
	s.last = time.Now()
	s.mu.Unlock()
	content, _ := json.Marshal(reply) // a string cannot fail
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"id":"c","object":"chat.completion","created":1,"model":"m",`+
		`"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":%s}}],`+
		`"usage":{"prompt_tokens":100,"completion_tokens":10,"total_tokens":110}}`, content)
}

// questionIn finds a request's last text, which is a part's or a whole message's.
func questionIn(body []byte) (question string) {
	for _, key := range []string{`"text":`, `"content":`} {
		for rest, found := body, true; found; {
			if _, rest, found = bytes.Cut(rest, []byte(key)); bytes.HasPrefix(bytes.TrimLeft(rest, " "), []byte(`"`)) {
				_ = json.NewDecoder(bytes.NewReader(rest)).Decode(&question) // a broken text is an unknown question
			}
		}
		if question != "" {
			break
		}
	}
	question, _, _ = strings.Cut(question, "\n\nThe last line of your response")
	return strings.TrimSpace(question)
}

// stage returns the time from the first request to the last reply.
func (s *modelServer) stage() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.Sub(s.first)
}
