// Package devserver runs Temporal's development server on loopback, for tests
// and benchmarks.
package devserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"go.temporal.io/api/workflowservice/v1"
)

// Server is a development server that keeps its address across restarts.
type Server struct {
	Address string
	command []string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start runs the temporal program, with further flags of start-dev, and waits
// until it serves.
func Start(ctx context.Context, program string, flags ...string) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	listener.Close()
	host, port, _ := net.SplitHostPort(address)
	s := &Server{
		Address: address,
		command: append([]string{program, "server", "start-dev", "--headless", "--log-level", "error", "--ip", host, "--port", port}, flags...),
	}
	return s, s.Restart(ctx)
}

// Restart kills the server if it is running, and starts it again.
func (s *Server) Restart(ctx context.Context) error {
	s.Kill()
	var output bytes.Buffer
	cmd, exited := exec.Command(s.command[0], s.command[1:]...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	go func() {
		_ = cmd.Wait() // it ends only by being killed, or by failing with its reason in output
		close(exited)
		cancel()
	}()
	s.cmd, s.exited = cmd, exited
	if err := s.awaitReady(ctx); err != nil {
		s.Kill()
		return fmt.Errorf("start Temporal: %w\n%s", err, &output)
	}
	return nil
}

func (s *Server) awaitReady(ctx context.Context) error {
	const every = 100 * time.Millisecond
	conn, err := grpc.NewClient(s.Address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: every, MaxDelay: every}, MinConnectTimeout: time.Second}))
	if err != nil {
		return err
	}
	defer conn.Close()
	for {
		_, err := workflowservice.NewWorkflowServiceClient(conn).DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: "default"})
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(every):
		}
	}
}

// Kill ends the server at once, and returns the CPU time that it used.
func (s *Server) Kill() time.Duration {
	if s.cmd == nil {
		return 0
	}
	_ = s.cmd.Process.Kill() // it may have ended already
	<-s.exited
	return s.cmd.ProcessState.UserTime() + s.cmd.ProcessState.SystemTime()
}
