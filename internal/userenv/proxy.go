package userenv

import (
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

// Proxy chooses each request's proxy from the user's settings. net/http would
// miss ALL_PROXY, and the variables of .env.
func Proxy(getenv func(string) string) func(*http.Request) (*url.URL, error) {
	var config httpproxy.Config
	config.HTTPProxy, _ = First(getenv, "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")
	config.HTTPSProxy, _ = First(getenv, "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")
	config.NoProxy, _ = First(getenv, "NO_PROXY", "no_proxy")
	proxyFor := config.ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }
}
