package temporal

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/settings"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func TestBadSettingsAreNamed(t *testing.T) {
	closed := listen(t)
	closed.Close()
	address := closed.Addr().String()
	for want, sandbox := range map[string]settings.Sandbox{
		"eval.Sandbox.Temporal HOST:PORT":     {},
		`"localhost" is not HOST:PORT`:        {Temporal: "localhost"},
		`"http://localhost:1" is not`:         {Temporal: "http://localhost:1"},
		`"localhost:99999" is not`:            {Temporal: "localhost:99999"},
		"task queue's name":                   {Temporal: address, TemporalTaskQueue: strings.Repeat("q", 201)},
		`did you mean "podman"`:               {Temporal: address, Kind: "podmen"},
		"cannot reach Temporal at " + address: {Temporal: address},
	} {
		cfg := open.Config{Sandbox: sandbox, Getenv: noVariables}
		if _, err := Open(t.Context(), cfg, "run"); !errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input that says %s", err, want)
		}
	}
}

// gatekeeper is a server that wants an API key.
type gatekeeper struct {
	workflowservice.UnimplementedWorkflowServiceServer
}

func (gatekeeper) DescribeNamespace(ctx context.Context, req *workflowservice.DescribeNamespaceRequest) (*workflowservice.DescribeNamespaceResponse, error) {
	if key := metadata.ValueFromIncomingContext(ctx, "authorization"); len(key) != 1 || key[0] != "Bearer right-key" || req.GetNamespace() != "team" {
		return nil, status.Error(codes.Unauthenticated, "who are you")
	}
	return &workflowservice.DescribeNamespaceResponse{}, nil
}

func TestTemporalsUsualVariablesApply(t *testing.T) {
	listener, server := listen(t), grpc.NewServer()
	workflowservice.RegisterWorkflowServiceServer(server, gatekeeper{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	env := map[string]string{
		"TEMPORAL_ADDRESS": listener.Addr().String(), "TEMPORAL_NAMESPACE": "team", "TEMPORAL_TASK_QUEUE": "nightly",
		"TEMPORAL_API_KEY": "right-key", "TEMPORAL_TLS": "false",
	}
	getenv := func(name string) string { return env[name] }

	c, err := connect(t.Context(), open.Config{Getenv: getenv})
	if err != nil {
		t.Fatal(err)
	}
	c.client.Close()
	if want := "--temporal " + listener.Addr().String() + " --temporal-namespace team --temporal-task-queue nightly"; c.flags() != want {
		t.Errorf("connected as %s, want %s", c.flags(), want)
	}

	env["TEMPORAL_API_KEY"] = "wrong-key"
	_, err = connect(t.Context(), open.Config{Getenv: getenv})
	if err == nil || !strings.Contains(err.Error(), "TEMPORAL_API_KEY") || strings.Contains(err.Error(), "wrong-key") {
		t.Errorf("with a wrong key, got %v", err)
	}

	// A key turns TLS on, so it never reaches this server, which has none.
	env["TEMPORAL_API_KEY"], env["TEMPORAL_TLS"] = "right-key", ""
	if _, err = connect(t.Context(), open.Config{Getenv: getenv}); err == nil || !strings.Contains(err.Error(), "handshake") {
		t.Errorf("with TLS, got %v", err)
	}
}
