package provider_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/model/provider"
	"github.com/steelyard-eval/steelyard/internal/settings"
)

const testKey = "sk-test-0123456789abcdefghij"

// formats returns a configuration for each wire format, streamed and not.
func formats(url string) map[string]provider.Config {
	configs := map[string]provider.Config{}
	for name, config := range map[string]provider.Config{
		"chat":      {Model: settings.Model{Name: "openai/m"}},
		"responses": {Model: settings.Model{Name: "openai/m", Args: map[string]string{"responses_api": "true"}}},
		"anthropic": {Model: settings.Model{Name: "anthropic/m"}},
		"gemini":    {Model: settings.Model{Name: "google/m"}},
	} {
		config.BaseURL, config.APIKey = url, testKey
		configs[name] = config
		config.Stream = true
		configs[name+"-stream"] = config
	}
	return configs
}

// eachFormat runs a test in each format, against a server of its own.
func eachFormat(t *testing.T, script func(evaltest.Request) evaltest.Response, test func(*testing.T, provider.Config, *evaltest.Server)) {
	for name := range formats("") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := evaltest.NewServer(t, script)
			test(t, formats(server.URL)[name], server)
		})
	}
}

func env(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range pairs {
			if value, found := strings.CutPrefix(pair, name+"="); found {
				return value
			}
		}
		return ""
	}
}

func open(t testing.TB, config provider.Config) *provider.Client {
	t.Helper()
	if config.Getenv == nil {
		config.Getenv = env()
	}
	client, err := provider.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func ask(text string, images ...steelyard.Image) steelyard.GenerateRequest {
	return steelyard.GenerateRequest{Messages: []steelyard.Message{steelyard.NewMessage(steelyard.RoleUser, text, images...)}}
}

func generate(t testing.TB, client *provider.Client, req steelyard.GenerateRequest) steelyard.Reply {
	t.Helper()
	reply, err := client.Generate(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func echo(r evaltest.Request) evaltest.Response { return evaltest.Response{Text: r.Prompt()} }

func always(resp evaltest.Response) func(evaltest.Request) evaltest.Response {
	return func(evaltest.Request) evaltest.Response { return resp }
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func pngOf(width int) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 1)))
	return file.Bytes()
}

func imageOf(data []byte) steelyard.Image {
	return steelyard.Image{Name: "chart.png", Read: func() ([]byte, error) { return data, nil }}
}

func checkError(t *testing.T, err, mark error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
	for _, candidate := range []error{steelyard.ErrFatal, steelyard.ErrInvalid} {
		if errors.Is(err, candidate) != errors.Is(mark, candidate) {
			t.Errorf("%v: matches %q: %t", err, candidate, errors.Is(err, candidate))
		}
	}
	if text := err.Error(); len(text) > 700 || strings.ContainsAny(text, "\n\x1b") || strings.Contains(text, testKey) {
		t.Errorf("not short, plain and free of the key: %q", text)
	}
}

func checkJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	var a, b any
	if err := errors.Join(json.Unmarshal(got, &a), json.Unmarshal([]byte(want), &b)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(b, a); diff != "" {
		t.Errorf("body (-want +got):\n%s", diff)
	}
}
