package provider

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/term"
)

const redacted = "[redacted]"

// secrets are the credentials that a client sends, longest first. Servers echo
// them in errors, so all of a server's text passes through hide.
type secrets []string

func secretsOf(t target, headers map[string]string) secrets {
	s := secrets{t.key}
	if user := t.base.User; user != nil {
		password, _ := user.Password()
		s = append(s, password, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	for name, values := range t.base.Query() {
		if isCredential(name) {
			s = append(s, values...)
		}
	}
	for name, value := range headers {
		if words := strings.Fields(value); isCredential(name) && len(words) > 0 {
			s = append(s, words[len(words)-1])
		}
	}
	s = slices.DeleteFunc(s, func(secret string) bool { return secret == placeholderKey })
	slices.SortFunc(s, func(a, b string) int { return len(b) - len(a) })
	return s
}

// hide replaces the secrets of at least the given length. Shorter ones are
// stand-ins such as "x", which turn up in ordinary text.
func (s secrets) hide(text string, shortest int) string {
	for _, secret := range s {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	return text
}

// quote makes a server's words fit for an error message.
func (s secrets) quote(text string) string { return term.Line(s.hide(text, 4), 400) }

func isCredential(name string) bool {
	return containsAny(strings.ToLower(name), "auth", "key", "token", "secret", "cookie", "password", "sig", "credential")
}

func hasCredential(headers map[string]string) bool {
	for name := range headers {
		if isCredential(name) {
			return true
		}
	}
	return false
}

func checkHeaders(headers map[string]string) error {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return steelyard.Invalidf("a eval.Model.Headers has a name that HTTP does not allow; write it as 'Name: value'")
		}
		if !validHeaderValue(value) {
			return steelyard.Invalidf("the value of eval.Model.Headers %s has a line break or another control character", name)
		}
	}
	return nil
}

func validHeaderValue(value string) bool { return !strings.ContainsFunc(value, unicode.IsControl) }

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
