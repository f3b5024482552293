package provider

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/llamacpp"
)

// localAttemptTimeout takes the place of the watch for silence. A model on a
// CPU can be silent for long, and a server of our own cannot die unnoticed.
const localAttemptTimeout = 6 * time.Hour

// resolveLocal prepares a model that the client itself serves.
func resolveLocal(config Config, model string) (target, error) {
	if config.BaseURL != "" || config.APIKey != "" {
		return target{}, steelyard.Invalidf("llamacpp/ starts its own server, and takes no eval.Model.BaseURL or eval.Model.APIKey; for one that is running, use eval.Model.APIURL")
	}
	server, err := llamacpp.New(llamacpp.Config{Model: model, Args: config.Args, CacheDir: config.CacheDir, Getenv: config.Getenv, Notify: config.Notify})
	if err != nil {
		return target{}, err
	}
	return target{
		host:     host{prefix: localPrefix, format: chatFormat{}, keyVars: []string{"LLAMA_API_KEY"}},
		model:    model,
		base:     &url.URL{Scheme: "http", Host: "127.0.0.1", Path: "/v1"},
		identity: server.Identity(),
		key:      server.Key(),
		local:    server,
	}, nil
}

// withLocalLimits fits the limits to a server of the client's own.
func (c Config) withLocalLimits(server *llamacpp.Server) Config {
	c.MaxConnections = min(cmp.Or(c.MaxConnections, server.Slots()), server.Slots())
	c.AttemptTimeout = cmp.Or(c.AttemptTimeout, localAttemptTimeout)
	return c
}

// awaitLocal starts the client's own server, if it has one, and checks that it lives.
func (c *Client) awaitLocal(ctx context.Context) error {
	if c.target.local == nil {
		return nil
	}
	address, err := c.target.local.Address(ctx)
	if first := c.dialect.current(); err == nil && first.base.Host != address {
		c.dialect.learn(first, func(d *dialect) { d.base = &url.URL{Scheme: "http", Host: address, Path: first.base.Path} })
	}
	return err
}
