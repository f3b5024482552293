// Package peers_test runs Steelyard side by side with the newest evalscope and Inspect.
//
//	STEELYARD_TEST=peers go test -v -timeout 1h ./peers
package peers_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/compat/flags"
	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// bench is a folder in which Steelyard and one peer run, cut off from every host but this one.
type bench struct {
	*testing.T
	dir  string
	venv peerenv.Env
	env  []string
}

// installed spares each test after the first an upgrade.
var installed = map[peerenv.Peer]peerenv.Env{}

func openPeer(ctx context.Context, peer peerenv.Peer) (peerenv.Env, error) {
	if root := os.Getenv("STEELYARD_TEST_PEERS"); root != "" {
		return peerenv.Open(ctx, root, peer)
	}
	return peerenv.Install(ctx, filepath.Join(testenv.Root(), "build", "peers"), peer, "")
}

func newBench(t *testing.T, peer peerenv.Peer) *bench {
	testenv.Gate(t, "peers")
	if _, ok := installed[peer]; !ok {
		venv, err := openPeer(t.Context(), peer)
		if err != nil {
			t.Fatal(err)
		}
		installed[peer] = venv
	}
	b := &bench{T: t, dir: t.TempDir(), venv: installed[peer]}
	t.Log("against", b.venv.Versions)
	wall := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(wall.Close)
	b.env = append(peerenv.Offline(filepath.Join(b.dir, ".cache")), "http_proxy="+wall.URL, "https_proxy="+wall.URL, "no_proxy=127.0.0.1")
	return b
}

// peer runs a program of the peer's environment.
func (b *bench) peer(program string, args ...string) {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), b.venv.Program(program), args...)
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), b.env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, output[max(0, len(output)-4000):])
	}
}

func script(name string) string { return filepath.Join(testenv.Root(), "peers", name) }

func ask[T any](b *bench, question string, args ...string) T {
	b.Helper()
	b.peer("python", append([]string{script("ask.py"), question}, args...)...)
	return decodeLines[T](b.T, readFile(b.T, b.dir, "answer.json"))[0]
}

// steelyard runs a command that must succeed, and returns its output.
func (b *bench) steelyard(args ...string) string {
	b.Helper()
	result := testenv.Run(b.T, b.dir, []string{"LOCAL_API_KEY=none"}, args...)
	if result.Exit != 0 {
		b.Fatalf("steelyard %q: exit %d\n%s", args, result.Exit, result.Stderr)
	}
	return result.Stdout
}

type row struct{ ID, Outcome, Response, Answer string }

func (b *bench) rows(run string) []row {
	b.Helper()
	return decodeLines[row](b.T, b.steelyard("export", run, "--format", "jsonl"))
}

func (b *bench) score(run string) float64 {
	b.Helper()
	return decodeLines[struct{ Results []struct{ Score float64 } }](b.T, b.steelyard("report", run, "--json"))[0].Results[0].Score
}

// expectLikeOurs checks that compare pairs every sample of a run with those of the run "ours", and finds no flip.
func (b *bench) expectLikeOurs(run string, n int) {
	b.Helper()
	type contrast struct{ N, Gained, Lost int }
	got := decodeLines[struct{ Results []contrast }](b.T, b.steelyard("compare", run, "ours", "--json"))[0].Results[0]
	if got != (contrast{N: n}) {
		b.Errorf("compare %s ours: %+v, want %d pairs that agree", run, got, n)
	}
}

func (b *bench) write(name string, value any) string {
	b.Helper()
	data, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(filepath.Join(b.dir, name), data, 0o644)
	}
	if err != nil {
		b.Fatal(err)
	}
	return name
}

func readFile(t *testing.T, elem ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func decodeLines[T any](t *testing.T, text string) []T {
	t.Helper()
	var values []T
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		values = append(values, *new(T))
		if err := decoder.Decode(&values[len(values)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return values
}

// expectSameRequests compares the first n requests with the rest, as JSON and in any order.
func expectSameRequests(t *testing.T, server *evaltest.Server, n int) {
	t.Helper()
	var bodies []string
	for _, request := range server.Requests() {
		canonical, _ := json.Marshal(decodeLines[any](t, string(request.Body))[0])
		bodies = append(bodies, request.Path+" "+string(canonical))
	}
	if len(bodies) != 2*n {
		t.Fatalf("%d requests, want %d from each tool", len(bodies), n)
	}
	ours, theirs := slices.Sorted(slices.Values(bodies[:n])), slices.Sorted(slices.Values(bodies[n:]))
	for i := range n {
		if ours[i] != theirs[i] {
			t.Fatalf("requests differ:\nours   %.300s … %s\ntheirs %.300s … %s", ours[i], ours[i][len(ours[i])-200:], theirs[i], theirs[i][len(theirs[i])-200:])
		}
	}
}

func TestPeersEveryFlagAndKeyIsKnown(t *testing.T) {
	b, inspect := newBench(t, peerenv.Evalscope), newBench(t, peerenv.Inspect)
	help := b.steelyard("eval", "--help")
	for _, flag := range append(ask[[]string](b, "evalscope_flags"), ask[[]string](inspect, "inspect_flags")...) {
		if !slices.Contains(flags.Flags(), flag) && !strings.Contains(help, flag+"=") && !strings.Contains(help, flag+" ") {
			t.Errorf("%s is neither honoured nor refused by name", flag)
		}
	}
	config := readFile(t, testenv.Root(), "python", "steelyard", "config.py")
	for _, key := range ask[[]string](b, "task_file_keys") {
		file := filepath.Join(b.dir, b.write("task.json", map[string]any{key: "x"}))
		if _, _, err := flags.Translate([]string{file}, func(string) string { return "" }); err != nil && strings.Contains(err.Error(), `key "`+key+`"`) {
			t.Error(err)
		}
		if !strings.Contains(config, "\n    "+key+": ") {
			t.Errorf("the Python TaskConfig lacks %s", key)
		}
	}
}
