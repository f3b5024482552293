package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/throttle"
)

// judge decides what a server's error costs: a retry, a setting, the sample or
// the run. A refusal under a content policy is a reply.
func (c *Client) judge(ctx context.Context, sent *request, header http.Header, e *apiError) (steelyard.Reply, error) {
	if e.isFiltered() {
		reply := newReply("", "")
		reply.Stop, reply.RawStop = steelyard.StopFiltered, c.secrets.quote(cmp.Or(e.code, e.kind, "content_filter"))
		if !e.inside200 {
			reply.Usage = &steelyard.Usage{} // a rejected request uses no tokens
		}
		return reply, nil
	}
	return steelyard.Reply{}, c.failure(ctx, sent, header, e)
}

func (c *Client) failure(ctx context.Context, sent *request, header http.Header, e *apiError) error {
	said := c.describe(e)
	wait := askedWait(header, e)
	retry := func(kind throttle.Kind) error { return &throttle.Fault{Kind: kind, Err: said, Wait: wait} }
	switch status := e.status; {
	case status/100 == 3:
		return c.redirected(sent, header)
	case e.isSpentQuota(wait):
		return steelyard.Fatalf("the account's quota or credit is spent: %w", said)
	case status == http.StatusUnauthorized || status == http.StatusForbidden || e.isBadKey():
		return c.denied(sent, said)
	case e.isOverflow():
		return fmt.Errorf("the prompt does not fit the model's context: %w", said)
	case sent.dialect.format == (chatFormat{}) && status/100 == 4 && strings.Contains(e.text(), "v1/responses"):
		c.lessons.change(sent, "the Responses API is used", c.secrets.quote(e.message), func(d *dialect) { d.format = responsesFormat{} })
		return corrected(said)
	case e.isUnknownModel():
		return steelyard.Fatalf("the server does not know model %q%s: %w", c.target.model, c.servedModels(ctx, sent), said)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return c.notFound(sent, said)
	case status == http.StatusNotImplemented || e.lacksFeature():
		return steelyard.Fatalf("the server cannot do what the benchmark asks: %w", said)
	case status == http.StatusTooManyRequests && strings.Contains(e.text(), "request too large"):
		return said
	case status == http.StatusTooManyRequests || status == statusOverloaded || status == http.StatusPaymentRequired:
		return retry(throttle.Busy)
	case header.Get("X-Should-Retry") == "false":
		return c.rejected(sent, e, said)
	case status == http.StatusServiceUnavailable:
		return retry(throttle.Loading)
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict || header.Get("X-Should-Retry") == "true":
		return retry(throttle.Passing)
	}
	return c.rejected(sent, e, said)
}

const statusOverloaded = 529

func (c *Client) describe(e *apiError) error {
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status)))
	if e.inside200 {
		status = "an error in place of the reply"
	}
	if e.message == "" {
		return errors.New(status)
	}
	return fmt.Errorf("%s: %s", status, c.secrets.quote(e.message))
}

func corrected(said error) error { return &throttle.Fault{Kind: throttle.Corrected, Err: said} }

// rejected handles a request that the server calls bad.
func (c *Client) rejected(sent *request, e *apiError, said error) error {
	const mostBeforeAnyReply = 25
	if limit := e.outputCap(); limit > 0 && !slices.Contains(sent.used, settingMaxTokens) && limit != sent.dialect.outputCap {
		c.lessons.change(sent, fmt.Sprintf("max_tokens is %d", limit), c.secrets.quote(e.message), func(d *dialect) { d.outputCap = limit })
		return corrected(said)
	}
	if s, found := blamed(sent, e); found && e.status < 500 {
		if refusesSetting(s, e) && c.lessons.adjust(sent, s, c.secrets.quote(e.message)) {
			return corrected(said)
		}
		if !c.throttle.Answered() {
			return steelyard.Fatalf("the server does not accept %s: %w", s.name, said)
		}
	}
	if c.throttle.Answered() {
		return said
	}
	words := wordsOf(e.param + " " + e.message)
	for name := range c.config.ExtraBody {
		if slices.Contains(words, strings.ToLower(name)) {
			return steelyard.Fatalf("the server does not accept %q from --extra-body: %w", name, said)
		}
	}
	if c.rejections.Add(1) >= mostBeforeAnyReply {
		return steelyard.Fatalf("the server has rejected every request so far: %w", said)
	}
	return said
}

func (c *Client) denied(sent *request, said error) error {
	if c.target.keySource == "" {
		return steelyard.Fatalf("%s wants a key; use --api-key or set %s: %w", sent.url.Host, c.target.host.keyVars[0], said)
	}
	return steelyard.Fatalf("%s did not accept the key from %s: %w", sent.url.Host, c.target.keySource, said)
}

func (c *Client) redirected(sent *request, header http.Header) error {
	to, err := sent.url.Parse(header.Get("Location"))
	if err != nil {
		return steelyard.Fatalf("%s redirects to a malformed address", public(sent.url))
	}
	return steelyard.Fatalf("%s redirects to %s, and neither key nor prompt is sent on; if you trust that address, name it instead",
		public(sent.url), c.secrets.quote(public(to)))
}

// notFound tries the address with or without /v1 and then, since some gateways
// to OpenAI serve nothing else, the Responses API.
func (c *Client) notFound(sent *request, said error) error {
	const base = "base"
	switch {
	case sent.dialect != c.lessons.current():
		return corrected(said)
	case c.throttle.Answered():
		return &throttle.Fault{Kind: throttle.Unreachable, Err: said} // a proxy has lost its server
	case sent.dialect.changed[base] && c.target.host.prefix == openAIPrefix && sent.dialect.format == (chatFormat{}):
		c.lessons.change(sent, "the Responses API is used", said.Error(), func(d *dialect) { d.format, d.base = responsesFormat{}, c.target.base })
		return corrected(said)
	case sent.dialect.changed[base]:
		return steelyard.Fatalf("found no API at %s or %s; check the address, which usually ends in /v1: %w",
			public(c.target.base), public(otherBase(c.target.base)), said)
	}
	c.lessons.learn(sent.dialect, func(d *dialect) { d.base, d.changed[base] = otherBase(d.base), true })
	return corrected(said)
}

// servedModels asks the server what it does have, to suggest the nearest.
func (c *Client) servedModels(ctx context.Context, sent *request) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if sent.dialect.format != (chatFormat{}) {
		return ""
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, sent.dialect.base.JoinPath("models").String(), nil)
	if err != nil {
		return ""
	}
	req.Header = c.header(sent.dialect.format)
	resp, err := c.http.Do(req)
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	var list struct{ Data []struct{ ID string } }
	if json.NewDecoder(io.LimitReader(resp.Body, largestReply)).Decode(&list) != nil || len(list.Data) == 0 {
		return ""
	}
	names := make([]string, len(list.Data))
	for i, model := range list.Data {
		names[i] = model.ID
	}
	_, suggestion, _ := strings.Cut(steelyard.Unknown("model", c.target.model, names).Error(), "; ")
	return " (" + c.secrets.quote(suggestion) + ")"
}

func (e *apiError) isFiltered() bool {
	if e.status/100 != 4 {
		return false
	}
	return containsAny(e.text(),
		"invalid_prompt", "content_policy_violation", "content_filter", "data_inspection_failed", "content management policy",
		"content filtering policy", "content exists risk", "was flagged")
}

func (e *apiError) isSpentQuota(wait time.Duration) bool {
	if len(e.quotas) > 0 {
		// Google words every limit as a quota, and advises a short wait for a daily one.
		return slices.ContainsFunc(e.quotas, func(id string) bool { return strings.Contains(id, "PerDay") })
	}
	if e.status == http.StatusPaymentRequired {
		return wait == 0
	}
	return e.status/100 == 4 && containsAny(e.text(),
		"insufficient_quota", "billing_hard_limit", "billing_not_active", "credit balance", "api usage limits", "spend limit", "insufficient balance")
}

// isBadKey recognises the servers that answer a wrong key with a 400.
func (e *apiError) isBadKey() bool {
	return e.status == http.StatusBadRequest && containsAny(e.text(), "api key not valid", "api key expired", "incorrect api key", "invalid_api_key")
}

func (e *apiError) isOverflow() bool {
	return e.status != http.StatusTooManyRequests && containsAny(e.text(),
		"context_length_exceeded", "exceed_context_size", "context length", "context window", "context limit", "context size",
		"prompt is too long", "input length", "too many tokens", "maximum model length", "input token count")
}

func (e *apiError) isUnknownModel() bool {
	text := e.text()
	switch {
	case e.page || e.status/100 != 4:
		return false
	case containsAny(text, "model_not_found", "deploymentnotfound", "unknown model", "invalid model", "not a valid model", "model not exist"):
		return true
	case e.status == http.StatusNotFound:
		return strings.Contains(text, "model")
	}
	return strings.Contains(text, "model") && containsAny(text, "does not exist", "not found")
}

// outputCap reads the limit in Anthropic's "max_tokens: 32000 > 8192, which is...".
func (e *apiError) outputCap() int {
	var sent, limit int
	if _, err := fmt.Sscanf(e.message, "max_tokens: %d > %d", &sent, &limit); err != nil || sent != anthropicCap {
		return 0
	}
	return limit
}

// lacksFeature recognises a text-only model, and a server started without tools.
func (e *apiError) lacksFeature() bool {
	return containsAny(e.text(),
		"image input is not supported", "not a multimodal model", "does not support image", "image_url is only supported",
		"does not support tools", "--enable-auto-tool-choice", "requires --jinja")
}
