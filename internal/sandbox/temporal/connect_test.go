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
	for want, cfg := range map[string]Config{
		"eval.Sandbox.Temporal HOST:PORT":     {},
		`"localhost" is not HOST:PORT`:        {Address: "localhost"},
		`"http://localhost:1" is not`:         {Address: "http://localhost:1"},
		`"localhost:99999" is not`:            {Address: "localhost:99999"},
		"task queue's name":                   {Address: address, TaskQueue: strings.Repeat("q", 201)},
		`did you mean "podman"`:               {Address: address, Isolation: "podmen"},
		"cannot reach Temporal at " + address: {Address: address},
	} {
		cfg.Getenv = noVariables
		if _, err := Open(t.Context(), cfg); !errors.Is(err, steelyard.ErrInvalid) || !strings.Contains(err.Error(), want) {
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
	settings := map[string]string{
		"TEMPORAL_ADDRESS": listener.Addr().String(), "TEMPORAL_NAMESPACE": "team", "TEMPORAL_TASK_QUEUE": "nightly",
		"TEMPORAL_API_KEY": "right-key", "TEMPORAL_TLS": "false",
	}
	getenv := func(name string) string { return settings[name] }

	c, err := connect(t.Context(), Server{}, getenv)
	if err != nil {
		t.Fatal(err)
	}
	c.client.Close()
	if want := "--temporal " + listener.Addr().String() + " --temporal-namespace team --temporal-task-queue nightly"; c.flags() != want {
		t.Errorf("connected as %s, want %s", c.flags(), want)
	}

	settings["TEMPORAL_API_KEY"] = "wrong-key"
	_, err = connect(t.Context(), Server{}, getenv)
	if err == nil || !strings.Contains(err.Error(), "TEMPORAL_API_KEY") || strings.Contains(err.Error(), "wrong-key") {
		t.Errorf("with a wrong key, got %v", err)
	}

	// A key turns TLS on, so it never reaches this server, which has none.
	settings["TEMPORAL_API_KEY"], settings["TEMPORAL_TLS"] = "right-key", ""
	if _, err = connect(t.Context(), Server{}, getenv); err == nil || !strings.Contains(err.Error(), "handshake") {
		t.Errorf("with TLS, got %v", err)
	}
}
