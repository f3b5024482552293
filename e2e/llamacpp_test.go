package e2e_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/data/hub"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// oneThread keeps llama.cpp's threads, which spin, from starving on a busy machine.
var oneThread = []string{"LLAMA_ARG_THREADS=1"}

// ggufOf downloads a model's own weights and converts them.
func ggufOf(t *testing.T, repo string) string {
	testenv.Gate(t, "slow")
	python := os.Getenv("STEELYARD_TEST_PYTHON")
	if python == "" {
		t.Skip("set STEELYARD_TEST_PYTHON to a Python that has gguf")
	}
	snapshot, err := hub.Fetch(t.Context(), hub.Config{}, hub.Request{Repos: []hub.Repo{{
		Hub: hub.HuggingFace, Kind: hub.Models, ID: repo,
		Files: []string{"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	converter := filepath.Join(testenv.Root(), "internal", "model", "llamacpp", "testdata", "to_gguf.py")
	if output, err := exec.CommandContext(t.Context(), python, converter, snapshot.Dir, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(dir, "smol-F32.gguf")
}

func TestSlowRealModelAnswersDS1000(t *testing.T) {
	data, dir := testenv.Data(t, "ds1000"), t.TempDir()
	model := ggufOf(t, "HuggingFaceTB/SmolLM2-135M-Instruct")
	run := runWithModel(t, dir, oneThread, 0, "eval", "ds1000", "--data", data, "--model", "llamacpp/"+model, "-M", "ctx_size=2048",
		"--sample-id", "291,294,296", "--max-tokens", "32", "--temperature", "0", "--stream", "--out", "run")
	rows := modelRows(t, dir, "run")
	if len(rows) != 3 || !strings.Contains(run.Stdout, `"unreported_calls": 0`) {
		t.Fatalf("%+v\n%s", rows, run.Stdout)
	}
	for id, row := range rows {
		t.Logf("%s, %s: %q", id, row.Outcome, row.Response)
		if row.Outcome == "error" || len(strings.Fields(row.Response)) < 3 {
			t.Errorf("problem %s got no answer", id)
		}
	}
}

func TestSlowRealVisionModelSeesThePicture(t *testing.T) {
	model, dir := ggufOf(t, "HuggingFaceTB/SmolVLM-256M-Instruct"), t.TempDir()
	picture := image.NewRGBA(image.Rect(0, 0, 256, 256))
	draw.Draw(picture, picture.Rect, image.NewUniform(color.RGBA{G: 160, A: 255}), image.Point{}, draw.Src)
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"bar.png":   file.String(),
		"bar.jsonl": `{"question": "What color is this picture? Answer with one word.", "answer": "green", "image": "bar.png"}`,
		"bar.yaml":  "name: bar\nsource: bar.jsonl\ncolumns: {question: question, target: answer, image: image}\nprompt: '{question}'\nscorer: exact\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	runWithModel(t, dir, oneThread, 0, "eval", "bar.yaml", "--model", "llamacpp/"+model, "-M", "slots=1", "-M", "ctx_size=1024",
		"--max-tokens", "6", "--temperature", "0", "--out", "run")
	if row := modelRows(t, dir, "run")["0"]; !strings.Contains(strings.ToLower(row.Response), "green") {
		t.Errorf("%+v", row)
	}
}
