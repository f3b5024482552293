package provider_test

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/model/provider"
	"github.com/steelyard-eval/steelyard/internal/settings"
)

func passingFaults() []evaltest.Response {
	const wrong = "a reply that must not be kept"
	return []evaltest.Response{
		{Status: 429, Header: http.Header{"Retry-After-Ms": {"20"}}},
		{Status: 500}, {Status: 503}, {Status: 529}, {Status: 408},
		{Status: 502, Body: "<html><title>Bad Gateway</title></html>"},
		{Body: `{"choices": [{"mess`},
		{Fault: evaltest.ErrorInside200, Text: wrong},
		{Fault: evaltest.Aborted, Text: wrong},
		{Fault: evaltest.Cut, Text: wrong},
		{Fault: evaltest.Disconnected},
		{Fault: evaltest.Silent},
	}
}

func TestThreeFailuresInTenChangeNoReply(t *testing.T) {
	const samples = 250 // in each of eight formats
	faults := passingFaults()
	var (
		mu    sync.Mutex
		tries = map[string]uint64{}
		all   sync.WaitGroup
	)
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
		mu.Lock()
		defer mu.Unlock()
		id, _ := strconv.ParseUint(r.Prompt(), 10, 64)
		tries[r.Prompt()]++
		if random := rand.New(rand.NewPCG(id, tries[r.Prompt()])); random.Float64() < 0.3 {
			return faults[random.IntN(len(faults))]
		}
		return echo(r)
	})
	var clients []*provider.Client
	for _, config := range formats(server.URL) {
		config.AttemptTimeout = time.Second
		client := open(t, config)
		for i := range samples {
			want := fmt.Sprint(len(clients)*samples + i)
			all.Go(func() {
				if reply, err := client.Generate(t.Context(), ask(want)); err != nil || reply.Message.Text() != want || reply.Stop != steelyard.StopFinished {
					t.Errorf("%s %s: %+v, %v", config.Name, want, reply, err)
				}
			})
		}
		clients = append(clients, client)
	}
	all.Wait()
	for _, client := range clients {
		if retries := client.Status().Retries; retries < samples/4 {
			t.Errorf("only %d retries", retries)
		}
	}
}

func TestWhatAnErrorCosts(t *testing.T) {
	const (
		run     = "run"
		sample  = "sample"
		retry   = "retry"
		refusal = "refusal"
	)
	quota := func(id string) string {
		return `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota","details":[{"violations":[{"quotaId":"` + id + `"}]},{"retryDelay":"0.01s"}]}}`
	}
	for name, c := range map[string]struct {
		status           int
		body, header     string
		costs, mentioned string
	}{
		"wrong key":          {401, `{"error":{"message":"Incorrect API key provided: ` + testKey + `"}}`, "", run, "did not accept the key from eval.Model.APIKey"},
		"wrong key, Google":  {400, `[{"error":{"code":400,"message":"API key not valid."}}]`, "", run, "key"},
		"wrong key in a 200": {200, `{"error":{"code":401,"message":"No auth"}}`, "", run, "key"},
		"unknown model":      {404, `{"object":"error","message":"The model m does not exist.","code":404}`, "", run, `does not know model "m"`},
		"quota":              {429, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota"}}`, "", run, "spent"},
		"daily quota":        {429, quota("GenerateRequestsPerDayPerProjectPerModel"), "", run, "spent"},
		"minute's quota":     {429, quota("GenerateRequestsPerMinutePerProjectPerModel"), "", retry, ""},
		"no credit":          {402, `{"error":"Insufficient credits"}`, "", run, "Insufficient credits"},
		"credit held":        {402, `{"error":"In flight"}`, "Retry-After: 0.01", retry, ""},
		"spend limit":        {400, `{"type":"error","error":{"message":"You have reached your specified API usage limits."}}`, "", run, "spent"},
		"wait until later":   {429, "slow down", "Retry-After: " + time.Now().Add(3*time.Hour).UTC().Format(http.TimeFormat), run, "asks for a wait of"},
		"no such feature":    {501, `{"error":{"message":"not built in"}}`, "", run, "not built in"},
		"text-only model":    {500, `{"error":{"message":"image input is not supported - hint: provide the mmproj"}}`, "", run, "mmproj"},
		"no API there":       {404, `<html><head><title>Not &amp; Found</title>` + strings.Repeat("<p>x", 1e5), "", run, "/v1: HTTP 404 Not Found: Not & Found"},
		"overflow":           {400, `{"error":{"code":"context_length_exceeded","message":"max_tokens is too large"}}`, "", sample, "does not fit"},
		"overflow in a 200":  {200, `{"error":{"type":"exceed_context_size_error","message":"too long"}}`, "", sample, "does not fit"},
		"bad image":          {400, `{"detail":"cannot decode\n\u001b[2J the image"}`, "", sample, "cannot decode"},
		"too large":          {413, strings.Repeat("long ", 1e5), "", sample, "HTTP 413"},
		"told not to retry":  {500, "broken", "X-Should-Retry: false", sample, "broken"},
		"told to retry":      {400, "busy", "X-Should-Retry: true", retry, ""},
		"empty 200":          {200, `{}`, "", retry, ""},
		"content policy":     {400, `{"error":{"code":"content_policy_violation","message":"ANSWER: 4"}}`, "", refusal, ""},
		"moderation":         {403, `{"error":{"code":403,"message":"Your input was flagged for violence"}}`, "", refusal, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int64
			server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response {
				if calls.Add(1) > 1 {
					return echo(r)
				}
				resp := evaltest.Response{Status: c.status, Body: c.body}
				if name, value, found := strings.Cut(c.header, ": "); found {
					resp.Header = http.Header{name: {value}}
				}
				return resp
			})
			url := server.URL
			if name == "no API there" {
				url = serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.body, c.status) })
			}
			reply, err := open(t, provider.Config{Model: settings.Model{Name: "m", APIURL: url, APIKey: testKey}}).Generate(t.Context(), ask("q"))
			switch c.costs {
			case run:
				checkError(t, err, steelyard.ErrFatal, c.mentioned)
			case sample:
				checkError(t, err, nil, c.mentioned)
			case retry:
				if err != nil || reply.Message.Text() != "q" {
					t.Errorf("%+v, %v", reply, err)
				}
			case refusal:
				if err != nil || reply.Stop != steelyard.StopFiltered || reply.Message.Text() != "" {
					t.Errorf("%+v, %v", reply, err)
				}
			}
		})
	}
}

func TestWhatIsNoModelServerStopsTheRun(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	answering := func(body string) string { return evaltest.NewServer(t, always(evaltest.Response{Body: body})).URL }
	var all sync.WaitGroup
	for url, want := range map[string]string{
		closed.URL: "cannot reach " + closed.URL,
		evaltest.NewServer(t, always(evaltest.Response{Fault: evaltest.Disconnected})).URL: "broke",
		untrusted.URL: "SSL_CERT_FILE",
		answering("<!doctype html><title>Sign in</title>"):  "a web page: Sign in",
		answering(`{"choices": [}`):                         "bad JSON",
		strings.Replace(answering("x"), "http", "https", 1): "try http://",
	} {
		client := open(t, provider.Config{Model: settings.Model{Name: "m", APIURL: url}})
		all.Go(func() {
			t.Run(want, func(t *testing.T) {
				_, err := client.Generate(t.Context(), ask("q"))
				checkError(t, err, steelyard.ErrFatal, want)
			})
		})
	}
	all.Wait()
}

func TestUnknownModelNamesTheNearest(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/models" {
			fmt.Fprint(w, `{"data":[{"id":"llama-3"},{"id":"Qwen/Qwen3-8B"}]}`)
		} else {
			http.Error(w, `{"error":{"code":"model_not_found"}}`, http.StatusNotFound)
		}
	})
	_, err := open(t, provider.Config{Model: settings.Model{Name: "qwen3-8b", APIURL: url + "/v1"}}).Generate(t.Context(), ask("q"))
	checkError(t, err, steelyard.ErrFatal, `did you mean "Qwen/Qwen3-8B"`)
}

func TestRejectingEverythingStopsTheRun(t *testing.T) {
	client := open(t, formats(evaltest.NewServer(t, always(evaltest.Response{Status: 400, Text: "no"})).URL)["chat"])
	var err error
	for range 25 {
		_, err = client.Generate(t.Context(), ask("q"))
	}
	checkError(t, err, steelyard.ErrFatal, "every request")
}

func TestAnEndlessReplyCostsOneSample(t *testing.T) {
	for _, kind := range []string{"application/json", "text/event-stream"} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			for chunk, err := strings.Repeat("x", 1<<16), error(nil); err == nil; {
				_, err = io.WriteString(w, chunk)
			}
		})
		_, err := open(t, provider.Config{Model: settings.Model{Name: "m", APIURL: url}}).Generate(t.Context(), ask("q"))
		checkError(t, err, nil, "16 MiB")
	}
}

func TestConnectionsAreKept(t *testing.T) {
	const connections, rounds = 256, 3
	for kind, body := range map[string]string{"application/json": quickReply, "text/event-stream": "data: " + quickReply + "\n\ndata: [DONE]\n\n"} {
		var opened atomic.Int64
		var arrived sync.WaitGroup
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			arrived.Done()
			arrived.Wait()
			w.Header().Set("Content-Type", kind)
			fmt.Fprint(w, body)
			_ = http.NewResponseController(w).Flush()
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				opened.Add(1)
			}
		}
		server.Start()
		t.Cleanup(server.Close)
		client := open(t, provider.Config{Model: settings.Model{Name: "m", APIURL: server.URL, MaxConnections: connections}})
		for range rounds {
			arrived.Add(connections)
			callMany(t, client, ask("q"), connections, connections)
		}
		if n := opened.Load(); n >= 2*connections {
			t.Errorf("%s: %d connections", kind, n)
		}
	}
}
