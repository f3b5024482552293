package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard/internal/term"
)

type process struct {
	address string
	// exited is closed once status and log are final.
	exited chan struct{}
	status string
	log    tail
}

// launch starts a server that is killed when ctx ends.
func launch(ctx context.Context, program string, args []string, key string) (*process, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("find a port for llama-server: %w", err)
	}
	listener.Close()
	p := &process{address: listener.Addr().String(), exited: make(chan struct{})}
	host, port, _ := net.SplitHostPort(p.address)

	cmd := exec.CommandContext(ctx, program, append(args, "--host", host, "--port", port)...)
	// Prompts are seldom repeated, so the server's cache of them is 8 GB wasted.
	cmd.Env = slices.Concat([]string{"LLAMA_ARG_CACHE_RAM=0"}, inherited(os.Environ()), []string{"LLAMA_API_KEY=" + key})
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	cmd.WaitDelay = time.Second
	tieToParent(cmd)
	started := make(chan error)
	go func() {
		// On Linux the child dies with the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // the state says how it ended
			p.status = cmd.ProcessState.String()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start llama-server: %w", err)
	}
	return p, nil
}

// inherited keeps the variables that the loader, the GPU's driver and llama.cpp
// read. The rest, with the user's keys, stay behind.
func inherited(environ []string) []string {
	names := strings.Fields("PATH HOME USERPROFILE SYSTEMROOT LOCALAPPDATA TMPDIR TEMP TMP LANG XDG_RUNTIME_DIR")
	prefixes := strings.Fields("LLAMA_ARG_ GGML_ LD_ DYLD_ CUDA_ NVIDIA_VISIBLE_ HIP_ HSA_ ROCR_ ROCM_ VK_ ONEAPI_ SYCL_ OMP_ MKL_")
	return slices.DeleteFunc(environ, func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return !slices.Contains(names, name) && !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

// awaitReady has no deadline: a large model on a slow disk takes many minutes.
func (p *process) awaitReady(ctx context.Context) error {
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.address+"/health", nil)
		if err != nil {
			return err
		}
		if resp, err := client.Do(req); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-p.exited:
			return p.failure()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// failure is nil while the server runs.
func (p *process) failure() error {
	const linesShown = 8
	select {
	case <-p.exited:
	default:
		return nil
	}
	lines := strings.Split(strings.TrimSpace(string(p.log)), "\n")
	message := fmt.Sprintf("llama-server stopped (%s); if memory ran out, lower eval.Model.Args slots or eval.Model.Args ctx_size. Its last words:", p.status)
	for _, line := range lines[max(0, len(lines)-linesShown):] {
		message += "\n  " + term.Line(line, 200)
	}
	return errors.New(message)
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 8 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
