package provider_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/model/provider"
	"github.com/steelyard-eval/steelyard/internal/settings"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func TestSlowOfficialSDKsAgree(t *testing.T) {
	testenv.Gate(t, "slow")
	python := os.Getenv("STEELYARD_TEST_PYTHON")
	if python == "" {
		t.Skip("set STEELYARD_TEST_PYTHON to a Python that has openai, anthropic and google-genai")
	}
	theirs := evaltest.NewServer(t, always(working))
	encode := base64.StdEncoding.EncodeToString
	cmd := exec.CommandContext(t.Context(), python, "testdata/sdks.py", strings.TrimSuffix(theirs.URL, "/v1"), testKey, encode(pngOf(1)), encode(pngOf(2)))
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	lines := bytes.Split(bytes.TrimSpace(output), []byte("\n"))
	if err != nil || len(lines) != 10 {
		t.Fatalf("%v\n%s", err, output)
	}

	// Google's API is protobuf, which takes two spellings of a field and two alphabets of base64.
	canonical := strings.NewReplacer(
		"include_thoughts", "includeThoughts", "thinking_level", "thinkingLevel", "parameters_json_schema", "parametersJsonSchema", "mime_type", "mimeType",
		base64.URLEncoding.EncodeToString(pngOf(1)), encode(pngOf(1)), base64.URLEncoding.EncodeToString(pngOf(2)), encode(pngOf(2)))
	for i, line := range lines {
		var sdk struct {
			Format string
			Reply  evaltest.Response
		}
		if err := json.Unmarshal(line, &sdk); err != nil {
			t.Fatal(err)
		}
		t.Run(sdk.Format, func(t *testing.T) {
			if diff := cmp.Diff(working, sdk.Reply); diff != "" {
				t.Errorf("reply (-scripted +parsed):\n%s", diff)
			}
			ours := evaltest.NewServer(t, always(working))
			config, found := formats(ours.URL)[sdk.Format]
			if !found {
				config = provider.Config{
					Model: settings.Model{Name: "azure/m", BaseURL: strings.TrimSuffix(ours.URL, "/v1"), APIKey: testKey, Args: map[string]string{"api_version": "2025-01-01"}, Stream: sdk.Format == "azure-stream"},
				}
			}
			converse(t, open(t, config))
			for turn, got := range ours.Requests() {
				want := theirs.Requests()[2*i+turn]
				if got.Path != want.Path {
					t.Errorf("path %s, want %s", got.Path, want.Path)
				}
				// Anthropic-Version is left out: ours is pinned, and the SDK's moves.
				for _, name := range []string{"Content-Type", "Authorization", "Api-Key", "X-Goog-Api-Key"} {
					if got.Header.Get(name) != want.Header.Get(name) {
						t.Errorf("%s: %q, want %q", name, got.Header.Get(name), want.Header.Get(name))
					}
				}
				checkJSON(t, got.Body, canonical.Replace(string(want.Body)))
			}
		})
	}
}
