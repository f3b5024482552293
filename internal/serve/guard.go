package serve

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"github.com/steelyard-eval/steelyard/internal/loopback"
)

// guard keeps out web pages, and callers who lack the token. The service runs code
// for whoever passes.
func (s *service) guard(next http.Handler) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		// A browser says "none" of an address that its user typed.
		site := r.Header.Get("Sec-Fetch-Site")
		switch {
		case len(r.Header.Values("Origin")) > 0 || site != "" && site != "none":
			return refusef(http.StatusForbidden, "this service takes no requests from web pages")
		case s.Token == "" && !loopback.Is((&url.URL{Host: r.Host}).Hostname()):
			// Any site can point a name of its own at 127.0.0.1.
			return refusef(http.StatusForbidden, "with no token, this service answers only to localhost; start it with one to use another name")
		case s.Token != "" && r.URL.Path != healthPath && subtle.ConstantTimeCompare([]byte(tokenOf(r)), []byte(s.Token)) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			return refusef(http.StatusUnauthorized, `this service needs its token: send "Authorization: Bearer TOKEN", or use the address http://steelyard:TOKEN@HOST:PORT`)
		}
		next.ServeHTTP(w, r)
		return nil
	}
}

// tokenOf also takes a password, since SandboxFusion's clients can be given nothing but a URL.
func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}
