// Package provider opens models by name and speaks their servers' wire formats.
package provider

import (
	"context"
	"errors"
	"time"

	"github.com/steelyard-eval/steelyard"
)

// Config names a served model and how to call it.
type Config struct {
	// Model is the name as typed, with any prefix.
	Model string
	// Args are the provider's own settings, from -M.
	Args map[string]string
	// APIURL is an OpenAI-compatible server, which gets Model as typed.
	APIURL string
	// BaseURL moves a prefixed model's provider to another address.
	BaseURL string
	APIKey  string

	Stream    bool
	ExtraBody map[string]any
	Headers   map[string]string

	// MaxConnections is a hard cap, or 0 to find the server's limit.
	MaxConnections int
	RPM            int
	// MaxRetries is nil for the default.
	MaxRetries *int
	// Timeout bounds a call with its retries, and AttemptTimeout one try.
	Timeout        time.Duration
	AttemptTimeout time.Duration
	WaitForServer  time.Duration

	CacheDir string
	Getenv   func(string) string
	Notify   steelyard.Notify
}

// Status is what a client is doing now.
type Status struct {
	InFlight int
	// Limit is the concurrency in force.
	Limit   int
	Retries int
	// Slowest says what the oldest request waits for, once that is worth saying.
	Slowest string
}

// Client is a model behind retries and limits.
type Client struct{}

// Open checks the settings and returns a client. It contacts and starts
// nothing: the first call does.
func Open(Config) (*Client, error) { return nil, errors.ErrUnsupported }

// Generate makes one call, retrying faults that pass.
func (*Client) Generate(context.Context, steelyard.GenerateRequest) (steelyard.Reply, error) {
	return steelyard.Reply{}, errors.ErrUnsupported
}

// Preview returns the request that Generate would send, as text with no
// secrets and with images abbreviated.
func (*Client) Preview(steelyard.GenerateRequest) (string, error) { return "", errors.ErrUnsupported }

// Endpoint identifies the server across runs, with no secrets.
func (*Client) Endpoint() string { return "" }

// Adjustments lists the settings that were dropped or renamed for this server.
func (*Client) Adjustments() []string { return nil }

// Status is cheap, and safe to call at any time.
func (*Client) Status() Status { return Status{} }

// Close stops anything that the client started.
func (*Client) Close() error { return nil }
