// Package provider opens models by name and speaks their servers' wire formats.
package provider

import (
	"context"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/throttle"
	"github.com/steelyard-eval/steelyard/internal/term"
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
	// DryRun lets Open succeed with no key, for Preview.
	DryRun bool

	Stream bool
	// ExtraBody is merged into each request. A nil value removes a field.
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
	// UnconfirmedAddress means that the user did not name APIURL or BaseURL. It gets
	// a key from the variables only if it is that key's own provider's.
	UnconfirmedAddress bool
	Notify             steelyard.Notify
}

// Client is a model behind retries and limits.
type Client struct {
	config   Config
	target   target
	secrets  secrets
	http     *http.Client
	throttle *throttle.Throttle
	lessons  *lessons
	// calls counts the calls that have begun.
	calls      atomic.Int64
	rejections rejections
	// unknownStop warns of the first finish reason that is not known.
	unknownStop sync.Once
}

// Open checks the settings and returns a client. It contacts and starts
// nothing: the first call does.
func Open(config Config) (*Client, error) {
	if config.Getenv == nil {
		config.Getenv = os.Getenv
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	target, err := resolve(config)
	if err != nil {
		return nil, err
	}
	if target.local != nil {
		config = config.withLocalLimits(target.local)
	}
	room := roomForConnections()
	if config.MaxConnections > room {
		config.Notify.Warnf("eval.Model.MaxConnections is lowered to %d, to stay within the limit of %d open files; ulimit -n raises that", room, openFileLimit())
		config.MaxConnections = room
	}
	return &Client{
		config:  config,
		target:  target,
		secrets: secretsOf(target, config.Headers),
		http:    newHTTPClient(min(room, max(config.MaxConnections, throttle.MostConnections)), config.Getenv),
		lessons: newLessons(target, config.Notify),
		throttle: throttle.New(throttle.Config{
			MaxConnections: config.MaxConnections,
			FirstGuess:     target.host.firstGuess,
			Ceiling:        room,
			RPM:            config.RPM,
			MaxRetries:     config.MaxRetries,
			Timeout:        config.Timeout,
			AttemptTimeout: config.AttemptTimeout,
			WaitForServer:  config.WaitForServer,
			Notify:         config.Notify,
		}),
	}, nil
}

// roomForConnections leaves open files for the store and the sandbox, and one
// beside each connection for its image or its name lookup.
func roomForConnections() int {
	const reserved = 64
	return max(1, (openFileLimit()-reserved)/2)
}

func (c Config) check() error {
	for _, limit := range []struct {
		flag     string
		negative bool
	}{
		{"eval.Model.MaxConnections", c.MaxConnections < 0},
		{"eval.Model.RPM", c.RPM < 0},
		{"eval.Model.MaxRetries", c.MaxRetries != nil && *c.MaxRetries < 0},
		{"eval.Model.Timeout", c.Timeout < 0},
		{"eval.Model.AttemptTimeout", c.AttemptTimeout < 0},
		{"eval.Model.WaitForServer", c.WaitForServer < 0},
	} {
		if limit.negative {
			return steelyard.Invalidf("%s cannot be negative", limit.flag)
		}
	}
	if err := checkExtraBody(c.ExtraBody); err != nil {
		return err
	}
	return checkHeaders(c.Headers)
}

// Generate makes one call, retrying faults that pass.
func (c *Client) Generate(ctx context.Context, req steelyard.GenerateRequest) (steelyard.Reply, error) {
	if err := c.awaitLocal(ctx); err != nil {
		return steelyard.Reply{}, err
	}
	var (
		reply steelyard.Reply
		sent  *request
		call  = c.calls.Add(1)
	)
	err := c.throttle.Do(ctx, "sample "+term.Line(req.SampleID, 40), func(ctx context.Context, alive func()) (err error) {
		if err := c.awaitLocal(ctx); err != nil {
			return err
		}
		// Built only now, so that calls in the queue hold no image.
		if dialect := c.lessons.current(); sent == nil || sent.dialect != dialect {
			if sent, err = c.build(req, dialect); err != nil {
				return err
			}
			sent.call = call
		}
		reply, err = c.exchange(ctx, sent, alive)
		return err
	})
	if err != nil {
		return steelyard.Reply{}, err
	}
	sent.body.release()
	return c.finish(reply, sent), nil
}

// Endpoint identifies the server across runs, with no secrets.
func (c *Client) Endpoint() string { return c.target.identity }

// Adjustments lists the settings that were dropped or renamed for this server.
func (c *Client) Adjustments() []string { return c.lessons.adjustments() }

// Status says what the calls are doing now.
func (c *Client) Status() throttle.Status { return c.throttle.Status() }

// Gate returns the limit on the calls in flight.
func (c *Client) Gate() *throttle.Gate { return c.throttle.Gate() }

// Close stops anything that the client started.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	if c.target.local != nil {
		c.target.local.Close()
	}
	return nil
}
