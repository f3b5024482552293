package provider_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/provider"
	"github.com/steelyard-eval/steelyard/internal/settings"
)

const quickReply = `{"choices":[{"message":{"content":"ANSWER: 4"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":3}}`

func callMany(t testing.TB, client *provider.Client, req steelyard.GenerateRequest, calls, callers int) {
	var made atomic.Int64
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for made.Add(1) <= int64(calls) {
				if _, err := client.Generate(t.Context(), req); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
}

// BenchmarkChart is one request with a 45 KB image, the server's side included.
func BenchmarkChart(b *testing.B) {
	url := serve(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, quickReply)
	})
	chart := make([]byte, 45<<10)
	rand.Read(chart)
	copy(chart, pngOf(1))
	client := open(b, provider.Config{Model: settings.Model{Name: "m", APIURL: url, MaxConnections: 32}})
	b.SetBytes(int64(len(chart)))
	b.ReportAllocs()
	b.ResetTimer()
	callMany(b, client, ask("What is the highest value?", imageOf(chart)), b.N, 32)
}

// BenchmarkHiddenLimit reports the throughput with no --max-connections as a
// share of that with the best one.
func BenchmarkHiddenLimit(b *testing.B) {
	const replyTime, rounds = 100 * time.Millisecond, 40
	for _, excess := range []string{"rejected", "queued"} {
		for _, limit := range []int{6, 24, 100} {
			b.Run(fmt.Sprintf("%d, excess %s", limit, excess), func(b *testing.B) {
				places := make(chan struct{}, limit)
				var inside atomic.Int64
				url := serve(b, func(w http.ResponseWriter, _ *http.Request) {
					defer inside.Add(-1)
					if inside.Add(1) > int64(limit) && excess == "rejected" {
						http.Error(w, "busy", http.StatusTooManyRequests)
						return
					}
					places <- struct{}{}
					time.Sleep(replyTime)
					<-places
					fmt.Fprint(w, quickReply)
				})
				timed := func(connections int) float64 {
					start := time.Now()
					callMany(b, open(b, provider.Config{Model: settings.Model{Name: "m", APIURL: url, MaxConnections: connections}}), ask("q"), rounds*limit, 600)
					return time.Since(start).Seconds()
				}
				for b.Loop() {
					b.ReportMetric(timed(limit)/timed(0), "of-best")
				}
			})
		}
	}
}
