package provider

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/throttle"
	"github.com/steelyard-eval/steelyard/internal/userenv"
)

// The most that is read of a reply. A stream spends far more bytes on a token.
const (
	largestReply  = 16 << 20
	largestStream = 128 << 20
	largestError  = 64 << 10
)

var errTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB (%d MiB for a stream); set eval.Config.Generation.MaxTokens", largestReply>>20, largestStream>>20)

func newHTTPClient(connections int, getenv func(string) string) *http.Client {
	return &http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			Proxy:               userenv.Proxy(getenv),
			DialContext:         (&net.Dialer{Timeout: 8 * time.Second}).DialContext,
			TLSHandshakeTimeout: 20 * time.Second,
			MaxConnsPerHost:     connections,
			MaxIdleConnsPerHost: connections,
			IdleConnTimeout:     90 * time.Second,
			// Room for a usual chart, which then goes out in one write.
			WriteBufferSize:   96 << 10,
			ForceAttemptHTTP2: true,
			// Without pings, one dead HTTP/2 connection would swallow every retry.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		},
	}
}

// checkRedirect keeps requests at the server that the user named. net/http
// would take along any key that is not in Authorization, and the prompt too.
func checkRedirect(req *http.Request, via []*http.Request) error {
	const mostRedirects = 5
	if !sameOrigin(req.URL, via[0].URL) || req.Method != via[0].Method || len(via) > mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// exchange makes one try, from the first byte sent to the last one read.
func (c *Client) exchange(ctx context.Context, sent *request, alive func()) (steelyard.Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	req, err := http.NewRequestWithContext(sent.body.follow(ctx), http.MethodPost, sent.url.String(), bytes.NewReader(sent.body.data))
	if err != nil {
		return steelyard.Reply{}, steelyard.Fatalf("%s is not an address that can be called", public(sent.url))
	}
	req.Header = c.header(sent.dialect.format)
	req.Host = req.Header.Get("Host")
	resp, err := c.http.Do(req)
	if err != nil {
		return steelyard.Reply{}, c.connectionFault(sent, err)
	}
	defer resp.Body.Close()
	alive()

	reply, err := c.read(sent, resp, alive, cancel)
	var reported *apiError
	if errors.As(err, &reported) {
		return c.judge(ctx, sent, resp.Header, reported)
	}
	return reply, err
}

func (c *Client) read(sent *request, resp *http.Response, alive, hangUp func()) (steelyard.Reply, error) {
	body := &limitedReader{source: resp.Body, left: largestReply}
	if resp.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(body, largestError)) // the status says enough
		return steelyard.Reply{}, parseError(resp.StatusCode, text)
	}
	if resp.ContentLength > largestStream {
		return steelyard.Reply{}, errTooLarge
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		body.left = largestStream
		reply, err := sent.dialect.format.decodeStream(body.events(), alive)
		if err != nil {
			return reply, c.replyFault(err, body.err)
		}
		// Reading to the end frees the connection for the next request.
		timer := time.AfterFunc(time.Second, hangUp)
		defer timer.Stop()
		_, _ = io.CopyN(io.Discard, resp.Body, largestError)
		return reply, nil
	}

	// These bytes are no sign of progress: gateways pad a reply that has not begun.
	text := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), largestReply)+bytes.MinRead))
	if _, err := text.ReadFrom(body); err != nil {
		return steelyard.Reply{}, c.replyFault(err, err)
	}
	data := bytes.TrimSpace(bytes.TrimPrefix(text.Bytes(), []byte("\ufeff")))
	if bytes.HasPrefix(data, []byte("data:")) || bytes.HasPrefix(data, []byte("event:")) {
		mislabelled := &limitedReader{source: bytes.NewReader(data), left: largestReply}
		reply, err := sent.dialect.format.decodeStream(mislabelled.events(), alive)
		return reply, c.replyFault(err, nil)
	}
	reply, err := sent.dialect.format.decode(data)
	var syntax *json.SyntaxError
	var shape *json.UnmarshalTypeError
	if errors.As(err, &syntax) || errors.As(err, &shape) || errors.Is(err, errNoReply) {
		return reply, c.garbled(sent, data)
	}
	return reply, c.replyFault(err, nil)
}

func (c *Client) garbled(sent *request, body []byte) error {
	what := "JSON that holds no reply"
	switch {
	case isHTML(body):
		what = "a web page"
	case len(body) == 0:
		what = "an empty body"
	case !json.Valid(body):
		what = "bad JSON"
	}
	err := fmt.Errorf("%s answered with %s", public(sent.url), what)
	if len(body) > 0 {
		err = fmt.Errorf("%w: %s", err, c.secrets.quote(summarize(body)))
	}
	if isHTML(body) && !c.throttle.Answered() {
		err = fmt.Errorf("%w; is this the API's address? Try %s", err, public(otherBase(c.target.base)))
	}
	return &throttle.Fault{Kind: throttle.Garbled, Err: err}
}

// replyFault classifies what went wrong after a 200. A failed read explains a
// failed decoding better than the decoder can.
func (c *Client) replyFault(err, readErr error) error {
	var reported *apiError
	switch {
	case err == nil || errors.As(err, &reported):
		return err
	case errors.Is(readErr, errTooLarge):
		return errTooLarge
	case readErr != nil:
		return &throttle.Fault{Err: fmt.Errorf("the connection broke during the reply: %s", c.secrets.quote(readErr.Error()))}
	}
	return &throttle.Fault{Err: errors.New(c.secrets.quote(err.Error()))}
}

func (c *Client) connectionFault(sent *request, err error) error {
	var (
		withURL     *url.Error
		op          *net.OpError
		certificate *tls.CertificateVerificationError
	)
	if errors.As(err, &withURL) {
		err = withURL.Err // the address may hold a key
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		plain := *sent.dialect.base
		plain.Scheme = "http"
		return steelyard.Fatalf("%s does not speak HTTPS; try %s", sent.url.Host, public(&plain))
	case errors.As(err, &certificate):
		return steelyard.Fatalf("%s is not trusted: %s; for a private authority, set SSL_CERT_FILE", sent.url.Host, c.secrets.quote(certificate.Err.Error()))
	case errors.As(err, &op) && (op.Op == "proxyconnect" || strings.HasPrefix(op.Op, "socks")):
		return &throttle.Fault{Kind: throttle.Unreachable, Err: fmt.Errorf("cannot reach %s through the proxy (NO_PROXY goes round it): %w", public(sent.dialect.base), op.Err)}
	case errors.As(err, &op) && op.Op == "dial":
		return &throttle.Fault{Kind: throttle.Unreachable, Err: fmt.Errorf("cannot reach %s: %w", public(sent.dialect.base), op.Err)}
	}
	return &throttle.Fault{Kind: throttle.Garbled, Err: fmt.Errorf("the connection to %s broke: %s", sent.url.Host, c.secrets.quote(err.Error()))}
}

// limitedReader enforces a limit of size.
type limitedReader struct {
	source io.Reader
	left   int
	// err is the first failure other than the end of the input.
	err error
}

func (m *limitedReader) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	if m.left -= n; m.left < 0 {
		err = errTooLarge
	}
	if m.err == nil && !errors.Is(err, io.EOF) {
		m.err = err
	}
	return n, err
}

// events yields the data of each server-sent event, valid until the next.
func (m *limitedReader) events() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		lines := bufio.NewScanner(m)
		lines.Buffer(nil, largestReply)
		var data []byte
		for lines.Scan() {
			if value, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:")); isData {
				data = append(append(data, value...), '\n')
			} else if len(lines.Bytes()) == 0 {
				if event := bytes.TrimSpace(data); len(event) > 0 && !yield(event) {
					return
				}
				data = data[:0]
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			m.err = errTooLarge
		}
		// Some servers leave out the last blank line.
		if event := bytes.TrimSpace(data); json.Valid(event) {
			yield(event)
		}
	}
}
