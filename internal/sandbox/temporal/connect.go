package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc/codes"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/open"
	"github.com/steelyard-eval/steelyard/internal/term"
)

const (
	defaultTaskQueue = "steelyard"
	longestTaskQueue = 200
	connectTime      = 5 * time.Second
)

// connection is a Temporal server that has answered.
type connection struct {
	Address, Namespace, TaskQueue string
	client                        client.Client
}

// connect takes what cfg leaves empty, and TLS and the API key, from Temporal's
// usual variables and configuration file.
func connect(ctx context.Context, cfg open.Config) (*connection, error) {
	getenv := cfg.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: variables(getenv)})
	if err != nil {
		return nil, steelyard.Invalidf("read Temporal's settings: %w", err)
	}
	c := &connection{
		Address:   strings.TrimSpace(cmp.Or(cfg.Temporal, options.HostPort)),
		Namespace: strings.TrimSpace(cmp.Or(cfg.TemporalNamespace, options.Namespace, client.DefaultNamespace)),
		TaskQueue: strings.TrimSpace(cmp.Or(cfg.TemporalTaskQueue, getenv("TEMPORAL_TASK_QUEUE"), defaultTaskQueue)),
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	options.HostPort, options.Namespace = c.Address, c.Namespace
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	options.WorkerHeartbeatInterval = -1
	options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{} // batches come compressed

	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	if c.client, err = client.DialContext(ctx, options); err != nil {
		return nil, c.explain(err)
	}
	if err := c.checkNamespace(ctx); err != nil {
		c.client.Close()
		return nil, err
	}
	return c, nil
}

func (c *connection) check() error {
	if c.Address == "" {
		return steelyard.Invalidf("name the Temporal server: eval.Sandbox.Temporal HOST:PORT, or TEMPORAL_ADDRESS")
	}
	_, port, err := net.SplitHostPort(c.Address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return steelyard.Invalidf("the Temporal server's address %q is not HOST:PORT, such as localhost:7233", c.Address)
	}
	if c.TaskQueue == "" || len(c.TaskQueue) > longestTaskQueue || strings.HasPrefix(c.TaskQueue, "/") {
		return steelyard.Invalidf("the task queue's name must have 1 to %d bytes, and not start with a slash", longestTaskQueue)
	}
	return nil
}

func (c *connection) checkNamespace(ctx context.Context) error {
	service := c.client.WorkflowService()
	_, err := service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.Namespace})
	if err == nil {
		return nil
	}
	if !isNotFound(err) {
		return c.explain(err)
	}
	// Listing may be forbidden, which costs only the suggestion.
	list, _ := service.ListNamespaces(ctx, &workflowservice.ListNamespacesRequest{})
	var names []string
	for _, namespace := range list.GetNamespaces() {
		if name := namespace.GetNamespaceInfo().GetName(); name != "temporal-system" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return steelyard.Invalidf("Temporal at %s has no namespace %q; check eval.Sandbox.TemporalNamespace", c.Address, c.Namespace)
	}
	return fmt.Errorf("the Temporal server at %s: %w", c.Address, steelyard.Unknown("namespace", c.Namespace, names))
}

// explain turns a failure to connect into advice.
func (c *connection) explain(err error) error {
	if isDenied(err) {
		return steelyard.Invalidf("Temporal at %s refused access to namespace %q: %w; check the namespace, TEMPORAL_API_KEY and TEMPORAL_TLS_*",
			c.Address, c.Namespace, err)
	}
	return steelyard.Invalidf("cannot reach Temporal at %s: %w; check the address and TEMPORAL_TLS, or start a server with: temporal server start-dev",
		c.Address, err)
}

// flags spells the connection for a command that the user is told to run.
func (c *connection) flags() string {
	flags := "--temporal " + term.ShellWord(c.Address)
	if c.Namespace != client.DefaultNamespace {
		flags += " --temporal-namespace " + term.ShellWord(c.Namespace)
	}
	if c.TaskQueue != defaultTaskQueue {
		flags += " --temporal-task-queue " + term.ShellWord(c.TaskQueue)
	}
	return flags
}

func isNotFound(err error) bool { return serviceerror.ToStatus(err).Code() == codes.NotFound }

func isDenied(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if code := serviceerror.ToStatus(err).Code(); code == codes.PermissionDenied || code == codes.Unauthenticated {
			return true
		}
	}
	return false
}

// variables lets Temporal's settings come from the user's .env file too.
type variables func(string) string

func (v variables) Environ() []string { return os.Environ() }

func (v variables) LookupEnv(name string) (string, bool) {
	value := v(name)
	return value, value != ""
}
