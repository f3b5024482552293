package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/temporal/devserver"
	"github.com/steelyard-eval/steelyard/internal/store"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// fleetProblems keep two workers busy for long enough to be disturbed midway.
const fleetProblems = 120

// writeFleetProblems writes problems in DS-1000's form with answers that end in
// several ways, and returns the flags that score them.
func writeFleetProblems(t *testing.T) []string {
	t.Helper()
	const context = "import random, time\n" +
		"def test_execution(solution):\n    time.sleep(0.2)\n    names = {}\n    exec(solution, names)\n    assert names['result'] == %d\n"
	var problems, replies bytes.Buffer
	for id := range fleetProblems {
		answer := fmt.Sprint("result = ", id)
		// The KeyErrors show in the explanation whether the seeds are the local run's.
		if faults := []string{"result = -1", "raise KeyError(hash('a'))", "import random; raise KeyError(random.random())", "exit(0)", ""}; id%4 == 0 {
			answer = faults[id/4%len(faults)]
		}
		for file, row := range map[*bytes.Buffer]any{
			&replies: map[string]any{"id": id, "response": answer},
			&problems: map[string]any{
				"prompt": fmt.Sprint("Give ", id), "reference_code": fmt.Sprint("result = ", id), "code_context": fmt.Sprintf(context, id),
				"metadata": map[string]any{"problem_id": id, "library": "Numpy", "perturbation_type": "Origin", "perturbation_origin_id": id},
			},
		} {
			if err := json.NewEncoder(file).Encode(row); err != nil {
				t.Fatal(err)
			}
		}
	}
	dir := t.TempDir()
	for name, file := range map[string]*bytes.Buffer{"problems.jsonl": &problems, "replies.jsonl": &replies} {
		if err := os.WriteFile(filepath.Join(dir, name), file.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return []string{
		"eval", "ds1000", "--data", filepath.Join(dir, "problems.jsonl"), "--model", "replay:" + filepath.Join(dir, "replies.jsonl"),
		"--seed", "7", "--no-cache", "--out", "run",
	}
}

// fleetProcess is a steelyard in the background.
type fleetProcess struct {
	*exec.Cmd
	log string
}

func startInFleet(t *testing.T, dir string, args ...string) fleetProcess {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := testenv.Command(t, dir, nil, args...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return fleetProcess{cmd, log.Name()}
}

func (p fleetProcess) said() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

func (p fleetProcess) wantExit(t *testing.T, want int) {
	t.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != want {
		t.Fatalf("%v ended with %v, want status %d:\n%s", p.Args[1], p.ProcessState, want, p.said())
	}
}

func (p fleetProcess) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	// The first worker on a machine builds the environment.
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) || strings.Contains(p.said(), "steelyard: error") {
			t.Fatalf("gave up waiting until %s:\n%s", what, p.said())
		}
	}
}

func (p fleetProcess) signal(t *testing.T, signal os.Signal) {
	t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

// fleetVerdicts returns the verdicts so far by sample, and how many each place gave.
func fleetVerdicts(t *testing.T, dir string) (verdicts map[string]steelyard.Score, places map[string]int) {
	t.Helper()
	verdicts, places = map[string]steelyard.Score{}, map[string]int{}
	run, err := store.Open(t.Context(), filepath.Join(dir, "run"))
	if err != nil {
		return verdicts, places // it has not begun
	}
	defer run.Close()
	tasks, err := run.Tasks(t.Context())
	if err != nil || len(tasks) == 0 {
		return verdicts, places
	}
	for row, err := range run.Rows(t.Context(), store.Query{Task: tasks[0], Full: true}) {
		if err != nil {
			t.Fatal(err)
		}
		if row.Verdict.Outcome != steelyard.Error {
			verdicts[row.ID] = row.Verdict.Score
			places[row.Verdict.Where]++
		}
	}
	return verdicts, places
}

// disturbedFleet is a server, two workers, and a run that they have half done.
type disturbedFleet struct {
	dir         string
	server      *devserver.Server
	workers     []fleetProcess
	coordinator fleetProcess
}

func startFleet(t *testing.T, eval []string) *disturbedFleet {
	t.Helper()
	f := &disturbedFleet{dir: t.TempDir()}
	var err error
	if f.server, err = devserver.Start(t.Context(), testenv.Program(t, "temporal"), "--db-filename", filepath.Join(f.dir, "temporal.db")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.server.Kill() })
	for range 2 {
		worker := startInFleet(t, t.TempDir(), "worker", "--temporal", f.server.Address, "--sandbox-workers", "2")
		worker.await(t, "the worker is ready", func() bool { return strings.Contains(worker.said(), "is ready") })
		f.workers = append(f.workers, worker)
	}
	f.coordinator = startInFleet(t, f.dir, slices.Concat(eval, []string{"--temporal", f.server.Address})...)
	f.coordinator.await(t, "there are verdicts", func() bool {
		verdicts, _ := fleetVerdicts(t, f.dir)
		if len(verdicts) == fleetProblems {
			t.Fatal("the run ended before it could be disturbed")
		}
		return len(verdicts) > 0
	})
	return f
}

func TestSlowFleetGivesTheLocalVerdicts(t *testing.T) {
	testenv.Gate(t, "slow")
	testenv.Program(t, "temporal")
	eval, localDir := writeFleetProblems(t), t.TempDir()
	local := startInFleet(t, localDir, slices.Concat(eval, []string{"--sandbox-workers", "4"})...)
	awaitLocal := sync.OnceValue(local.Wait)

	// The fleets mostly wait, so they overlap beyond what t.Parallel would allow.
	var fleets sync.WaitGroup
	for name, disturb := range map[string]func(*testing.T, *disturbedFleet){
		"a worker is killed": func(t *testing.T, f *disturbedFleet) {
			f.workers[0].signal(t, os.Kill)
			f.workers = f.workers[1:]
		},
		"the server restarts": func(t *testing.T, f *disturbedFleet) {
			if err := f.server.Restart(t.Context()); err != nil {
				t.Fatal(err)
			}
		},
		"the coordinator is killed, then interrupted": func(t *testing.T, f *disturbedFleet) {
			f.coordinator.signal(t, os.Kill)
			f.coordinator.wantExit(t, -1)
			before, _ := fleetVerdicts(t, f.dir)
			resume := []string{"resume", "run", "--temporal", f.server.Address}
			f.coordinator = startInFleet(t, f.dir, resume...)
			f.coordinator.await(t, "the run has gone on", func() bool {
				now, _ := fleetVerdicts(t, f.dir)
				return len(now) > len(before)
			})
			if f.coordinator.Process.Signal(os.Interrupt) == nil {
				_ = f.coordinator.Wait() // it may have finished first
			}
			f.coordinator = startInFleet(t, f.dir, resume...)
		},
	} {
		fleets.Go(func() {
			t.Run(name, func(t *testing.T) {
				f := startFleet(t, eval)
				disturb(t, f)
				f.coordinator.wantExit(t, 0)
				if err := awaitLocal(); err != nil {
					t.Fatalf("the local run: %v\n%s", err, local.said())
				}
				want, _ := fleetVerdicts(t, localDir)
				got, places := fleetVerdicts(t, f.dir)
				if diff := cmp.Diff(want, got); diff != "" || len(got) != fleetProblems {
					t.Errorf("%d verdicts (-local +fleet):\n%s", len(got), diff)
				}
				for _, worker := range f.workers {
					named := func(place string) bool { return strings.HasSuffix(place, fmt.Sprint(":", worker.Process.Pid)) }
					if !slices.ContainsFunc(slices.Collect(maps.Keys(places)), named) {
						t.Errorf("no verdict names worker %d: %v", worker.Process.Pid, places)
					}
					worker.signal(t, syscall.SIGTERM)
					worker.wantExit(t, 0)
				}
			})
		})
	}
	fleets.Wait()
}

func TestAnUnreachableTemporalIsNamedBeforeAnyModelCall(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	model := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			t.Error("the model was called")
		}
	}))
	defer model.Close()
	listener.Close()
	address := listener.Addr().String()
	for _, args := range [][]string{
		{"worker"},
		{"eval", "ds1000", "--data", writeFleetProblems(t)[3], "--model", "m", "--api-url", model.URL},
	} {
		result := testenv.Run(t, t.TempDir(), []string{"STEELYARD_CACHE=" + t.TempDir()}, append(args, "--temporal", address)...)
		if result.Exit != 2 || !strings.Contains(result.Stderr, "cannot reach Temporal at "+address) {
			t.Errorf("%s: exit %d:\n%s", args[0], result.Exit, result.Stderr)
		}
	}
}

func TestAWorkerRefusesBadUsage(t *testing.T) {
	for want, args := range map[string][]string{
		`did you mean "ds1000"`: {"ds100"},
		"runs no programs":      {"chartqa"},
		`did you mean "podman"`: {"--sandbox", "podmen"},
		"is not HOST:PORT":      {"--temporal", "localhost"},
	} {
		if result := testenv.Run(t, t.TempDir(), nil, append([]string{"worker"}, args...)...); result.Exit != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%v: exit %d, want 2 and %s:\n%s", args, result.Exit, want, result.Stderr)
		}
	}
}
