package userenv_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/userenv"
)

func TestNoProxyGoesRoundAllProxy(t *testing.T) {
	proxyFor := userenv.Proxy(func(name string) string {
		return map[string]string{"all_proxy": "socks5://proxy.example:1080", "NO_PROXY": ".lab.example"}[name]
	})
	for address, want := range map[string]bool{"https://api.example/v1": true, "http://gpu.lab.example/v1": false} {
		if proxy, err := proxyFor(httptest.NewRequest(http.MethodPost, address, nil)); err != nil || (proxy != nil) != want {
			t.Errorf("%s: %v, %v", address, proxy, err)
		}
	}
}
