// Package llamacpp serves a GGUF model for the length of a run, with
// llama.cpp's llama-server on loopback.
package llamacpp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/data/hub"
	"github.com/steelyard-eval/steelyard/internal/sandbox/pyenv"
)

// condaPackage leaves the build to the installer, which knows the machine's GPU.
const condaPackage = "llama.cpp=9222"

// Config names a model and its server's settings.
type Config struct {
	// Model is a GGUF file, a folder of one, or OWNER/REPO on Hugging Face,
	// which :QUANTIZATION or /FILE.gguf may follow.
	Model string
	// Args are those of eval.Model.Args.
	Args     map[string]string
	CacheDir string
	Getenv   func(string) string
	Notify   steelyard.Notify
}

// Server is a llama-server that starts when it is first needed.
type Server struct {
	config         Config
	source         source
	slots, context int
	key            string

	once sync.Once
	// life ends with Close. Starting depends on it, and not on any one caller.
	life context.Context
	end  context.CancelFunc
	// started is closed once process and err are final.
	started chan struct{}
	process *process
	err     error
}

// New checks the settings and any local files. It starts and downloads nothing.
func New(config Config) (*Server, error) {
	const mostSlots, largestContext = 256, 1 << 22
	args, err := steelyard.ResolveParams([]steelyard.Param{
		{Name: "mmproj"},
		{Name: "slots", Kind: steelyard.CountParam, Default: "4"},
		{Name: "ctx_size", Kind: steelyard.CountParam, Default: "8192"},
	}, config.Args)
	if err != nil {
		return nil, fmt.Errorf("eval.Model.Args: %w", err)
	}
	s := &Server{config: config, slots: args.Count("slots"), context: args.Count("ctx_size"), key: rand.Text(), started: make(chan struct{})}
	if s.slots == 0 || s.slots > mostSlots || s.context == 0 || s.context > largestContext {
		return nil, steelyard.Invalidf("eval.Model.Args slots must be from 1 to %d, and eval.Model.Args ctx_size from 1 to %d", mostSlots, largestContext)
	}
	if s.source, err = parseSource(config.Model, args["mmproj"]); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// Identity names the weights across runs, whatever port serves them.
func (s *Server) Identity() string { return "llamacpp:" + s.source.identity }

// Slots is how many requests the server works on at once.
func (s *Server) Slots() int { return s.slots }

// Key is made up for this server, and keeps the machine's other users out.
func (s *Server) Key() string { return s.key }

// Address starts the server if need be, and returns its host and port once the
// model is loaded. It fails if the server has since died.
func (s *Server) Address(ctx context.Context) (string, error) {
	s.once.Do(func() {
		go func() {
			defer close(s.started)
			s.err = s.start()
		}()
	})
	select {
	case <-s.started:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	err := s.err
	if err == nil {
		err = s.process.failure()
	}
	if err != nil {
		return "", steelyard.Fatalf("%w", err)
	}
	return s.process.address, nil
}

func (s *Server) start() error {
	file, projector, err := s.source.fetch(s.life, hub.Config{CacheDir: s.config.CacheDir, Getenv: s.config.Getenv, Notify: s.config.Notify})
	if err != nil {
		return err
	}
	program, err := s.program()
	if err != nil {
		return err
	}
	// Each slot has a context of its own, so no reply is cut short by another's.
	args := []string{"--model", file, "--parallel", strconv.Itoa(s.slots), "--ctx-size", strconv.Itoa(s.slots * s.context), "--jinja"}
	loading := filepath.Base(file)
	if projector != "" {
		args = append(args, "--mmproj", projector)
		loading += " and " + filepath.Base(projector)
	}
	s.config.Notify.Infof("starting llama-server with %s", loading)
	if s.process, err = launch(s.life, program, args, s.key); err != nil {
		return err
	}
	return s.process.awaitReady(s.life)
}

func (s *Server) program() (string, error) {
	const name = "llama-server"
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	env, err := pyenv.Ensure(s.life, pyenv.Config{
		Name: "llama.cpp", Packages: []string{condaPackage}, CacheDir: s.config.CacheDir, Getenv: s.config.Getenv, Notify: s.config.Notify,
	})
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH, and could not be installed: %w", name, err)
	}
	return env.Program(name), nil
}

// Close stops the server, or its start, and waits until it has gone.
func (s *Server) Close() {
	s.end()
	s.once.Do(func() {
		s.err = errors.New("llama-server has been stopped")
		close(s.started)
	})
	if <-s.started; s.process != nil {
		<-s.process.exited
	}
}
