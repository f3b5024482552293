package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// passing is a fault that another attempt may not meet.
type passing struct {
	error
	// wait is what the server asked for, if it did.
	wait time.Duration
	// progressed means that the attempt got further than any before it.
	progressed bool
}

func (p passing) Unwrap() error { return p.error }

// statusError is a server's refusal.
type statusError struct {
	status int
	// code is Hugging Face's word for the cause.
	code string
}

func (e statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status)))
}

func newStatusError(response *http.Response) error {
	err := statusError{response.StatusCode, response.Header.Get("X-Error-Code")}
	switch response.StatusCode {
	case http.StatusTooManyRequests:
		return passing{error: err, wait: requestedWait(response.Header, "RateLimit")}
	case http.StatusRequestTimeout, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return passing{error: err, wait: requestedWait(response.Header, "")}
	}
	return err
}

// requestedWait reads t in a header like `"api";r=0;t=55`, or else Retry-After.
func requestedWait(header http.Header, rateLimit string) time.Duration {
	asked := header.Get("Retry-After")
	if at, err := http.ParseTime(asked); err == nil {
		return time.Until(at)
	}
	for field := range strings.SplitSeq(header.Get(rateLimit), ";") {
		if seconds, ok := strings.CutPrefix(strings.TrimSpace(field), "t="); ok {
			asked = seconds
		}
	}
	seconds, _ := strconv.ParseInt(asked, 10, 32)
	return time.Duration(seconds) * time.Second
}

// retry repeats an attempt while its faults are passing ones. It gives up soon
// on a server that has never answered, so that another hub can be tried, and
// never on a transfer that keeps advancing.
func (c *client) retry(ctx context.Context, what string, attempt func() error) error {
	const longestWait = 10 * time.Minute
	pauses := &backoff.ExponentialBackOff{InitialInterval: c.FirstWait, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: 20 * c.FirstWait}
	for failures := 1; ; failures++ {
		err := attempt()
		fault, isPassing := errors.AsType[passing](err)
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !isPassing:
			return err
		case fault.progressed:
			failures = 0
			pauses.Reset()
			continue
		case fault.wait > longestWait:
			return fmt.Errorf("%w, and the server asks for a wait of %s; try again then", fault.error, fault.wait.Round(time.Second))
		case failures >= c.attempts(err):
			return fmt.Errorf("%w (tried %d times)", fault.error, failures)
		}
		pause := max(fault.wait, pauses.NextBackOff())
		c.Notify.Infof("%s: %v; trying again in %s", what, err, pause.Round(100*time.Millisecond))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *client) attempts(last error) int {
	_, refused := errors.AsType[statusError](last)
	switch {
	case errors.Is(last, errCorrupt):
		return 3
	case c.answered:
		return 8
	case refused:
		return 6
	}
	return 2
}
