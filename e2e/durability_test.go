//go:build unix

package e2e_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

func chartgenAgainst(server *evaltest.Server, samples, connections int) []string {
	return []string{
		"eval", "chartgen", "--model", "m", "--api-url", server.URL, "--out", "run", "--json",
		"--limit", fmt.Sprint(samples), "--max-connections", fmt.Sprint(connections),
	}
}

func TestKillsCostOnlyTheRequestsInFlight(t *testing.T) {
	const samples, connections, kills = 120, 4, 6
	arrived := make(chan struct{}, 10*samples)
	server := evaltest.NewServer(t, func(evaltest.Request) evaltest.Response {
		arrived <- struct{}{}
		return evaltest.Response{Text: "ANSWER: 1"}
	})
	dir, args := t.TempDir(), chartgenAgainst(server, samples, connections)
	random := rand.New(rand.NewPCG(1, 2))
	for kill := range kills {
		cmd := testenv.Command(t, dir, nil, args...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		// The first kills fall on start-up, and the others among the requests.
		for range 3 * max(0, kill-1) {
			select {
			case <-arrived:
			case err := <-ended:
				ended <- err
			}
		}
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		_ = cmd.Process.Kill() // it may have finished
		<-ended
	}

	result := testenv.Run(t, dir, nil, args...)
	if summary := summaryOf(t, result); summary.Status != "complete" || summary.Results[0].N != samples {
		t.Fatalf("got %+v", summary)
	}
	if paid := len(server.Requests()); paid > samples+kills*connections || !strings.Contains(result.Stderr, "reused") {
		t.Errorf("%d requests for %d samples; stderr:\n%s", paid, samples, result.Stderr)
	}
}

func TestASignalStopsCleanlyAndSaysHowToContinue(t *testing.T) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // the command would inherit that
		signals = append(signals, syscall.SIGHUP)
	}
	for _, signal := range signals {
		var calls atomic.Int64
		stuck := make(chan struct{})
		server := evaltest.NewServer(t, func(evaltest.Request) evaltest.Response {
			if calls.Add(1) == 4 {
				close(stuck)
				return evaltest.Response{Fault: evaltest.Silent}
			}
			return evaltest.Response{Text: "ANSWER: 1"}
		})
		dir := t.TempDir()
		var stderr bytes.Buffer
		cmd := testenv.Command(t, dir, nil, chartgenAgainst(server, 6, 1)...)
		cmd.Stderr = &stderr
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		select {
		case <-stuck:
		case err := <-ended:
			t.Fatalf("it ended by itself: %v\n%s", err, &stderr)
		}
		if second := testenv.Run(t, dir, nil, "resume", "run"); second.Exit != 2 || !strings.Contains(second.Stderr, "another process") {
			t.Errorf("a second writer got %+v", second)
		}
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Millisecond)
		_ = cmd.Process.Signal(signal) // a wrapper's echo, which may come too late
		if err := <-ended; cmd.ProcessState.ExitCode() != 130 || !strings.Contains(stderr.String(), "steelyard resume run") {
			t.Fatalf("%v: %v\n%s", signal, err, &stderr)
		}

		resumed := testenv.Run(t, dir, nil, "resume", "run")
		if resumed.Exit != 0 || calls.Load() != 7 || !strings.Contains(resumed.Stderr, "reused 3 stored replies") {
			t.Errorf("%v: %d calls, then %+v", signal, calls.Load(), resumed)
		}
	}
}

// A limit on the size of files fails writes as a full disk does, and needs no root.
func TestAFullDiskStopsTheRunIntact(t *testing.T) {
	const samples, connections = 120, 2
	server := evaltest.NewServer(t, func(evaltest.Request) evaltest.Response {
		return evaltest.Response{Text: strings.Repeat("thinking ", 10_000) + "\nANSWER: 1"}
	})
	dir, args := t.TempDir(), chartgenAgainst(server, samples, connections)
	cmd := exec.Command(testenv.Program(t, "bash"), append([]string{"-c", `ulimit -f 4000; exec "$@"`, "bash", testenv.Binary(t)}, args...)...)
	cmd.Dir = dir
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || !bytes.Contains(output, []byte("full disk")) || len(server.Requests()) >= samples {
		t.Fatalf("exit %d after %d requests:\n%s", cmd.ProcessState.ExitCode(), len(server.Requests()), output)
	}

	summary := summaryOf(t, testenv.Run(t, dir, nil, "resume", "run", "--json"))
	if paid := len(server.Requests()); summary.Status != "complete" || paid > samples+connections {
		t.Errorf("got %+v after %d requests", summary, paid)
	}
}
