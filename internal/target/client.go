// Package target calls the HTTP system that events are applied to, asks it what it holds, and says what
// its answers mean. It never retries, waits or limits: those decisions belong to the caller.
package target

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/eoio/eoio/internal/event"
)

const (
	connectTimeout = 10 * time.Second
	// A call on a connection that the server is just closing ends unknown, so we close first.
	// Common servers wait two seconds or more.
	idleTimeout = 1500 * time.Millisecond
)

// Client talks to one target. It is safe for concurrent use.
type Client struct {
	plan
	name       string
	method     string
	timeout    time.Duration
	idempotent bool
	// transport is used without an http.Client, which would follow redirects and put URLs into errors.
	transport *http.Transport
}

// New returns a *ConfigError for a configuration that is not valid. It makes no connection.
func New(pipelineName string, config Config) (*Client, error) {
	compiled, err := config.compile()
	if err != nil {
		return nil, err
	}
	return &Client{
		plan:       compiled,
		name:       pipelineName,
		method:     config.Method,
		timeout:    config.Timeout.Std(),
		idempotent: config.IdempotentFor > 0,
		transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout:    connectTimeout,
			ForceAttemptHTTP2:      true,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
			MaxIdleConnsPerHost:    config.MaxInFlight,
			IdleConnTimeout:        idleTimeout,
			MaxResponseHeaderBytes: maxReplyHeaderBytes,
			DisableCompression:     true,
			// Room for the headers and a usual event, so that a call is one write.
			WriteBufferSize: 16 << 10,
		},
	}, nil
}

// Call makes at most one request. The context's deadline bounds it, or the configured timeout if it has none.
// With a context that is already done, the verdict is VerdictUnsent.
func (c *Client) Call(ctx context.Context, request event.Request) event.Answer {
	if request.Event.OrderKey == "" {
		return event.Answer{Verdict: event.VerdictRejected, Class: event.ClassInvalid, Reason: "the event has no key"}
	}
	address, err := c.call.address.expand(c.name, &request)
	switch {
	case errors.Is(err, errNoDocument):
		return event.Answer{Verdict: event.VerdictEarly, Class: event.ClassHeld, Reason: err.Error()}
	case err != nil:
		return event.Answer{Verdict: event.VerdictRejected, Class: event.ClassInvalid, Reason: err.Error()}
	}
	header := maps.Clone(c.header)
	header[headerIdempotencyKey] = []string{`"` + IdempotencyKey(c.name, request) + `"`}
	addTrace(header, request.Trace)
	r := c.exchange(ctx, c.method, address, header, request.Event.Body, maxReplyBytes)
	if errors.Is(r.err, errTooLate) {
		return event.Answer{Verdict: event.VerdictUnsent, Reason: errTooLate.Error()}
	}
	return c.classify(&r)
}

// Healthy reports whether a GET of the URL answers 2xx. The configured headers go only to the target's own origin.
func (c *Client) Healthy(ctx context.Context, healthURL string) bool {
	address, err := url.Parse(healthURL)
	if err != nil {
		return false
	}
	header := http.Header{}
	if origin := c.call.address.origin; address.Scheme == origin.Scheme && address.Host == origin.Host {
		header = c.readHeader()
		if address.User == nil {
			address.User = origin.User
		}
	}
	r := c.exchange(ctx, http.MethodGet, address, header, nil, maxReplyBytes)
	return r.succeeded()
}

// Close drops idle connections. Calls in flight run on.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// readHeader returns the headers of a GET. A cached "absent" would cause a second effect.
func (c *Client) readHeader() http.Header {
	header := maps.Clone(c.header)
	delete(header, "Content-Type")
	header["Cache-Control"] = []string{"no-cache"}
	return header
}

var errTooLate = errors.New("nothing was sent, because the request was cancelled or out of time before it began")

func (c *Client) exchange(ctx context.Context, method string, address *url.URL, header http.Header, body []byte, limit int) reply {
	// The clock is asked too, because after a freeze the context's timer may not have fired yet.
	deadline, bounded := ctx.Deadline()
	if ctx.Err() != nil || bounded && time.Until(deadline) <= 0 {
		return reply{err: errTooLate}
	}
	if !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request := http.Request{Method: method, URL: address, Host: header.Get("Host"), Header: header}
	if address.User != nil && header["Authorization"] == nil {
		header["Authorization"] = []string{basicAuthorization(address.User)}
	}
	if method != http.MethodGet {
		// net/http sends a request again by itself if it has no Body or has a GetBody. This one has
		// a Body, even when empty, and no GetBody.
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	response, err := c.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return reply{err: err, connected: connected.Load()}
	}
	defer func() { _ = response.Body.Close() }()
	r := reply{connected: true, status: response.StatusCode, header: response.Header}
	// After a 101 the body is the bare connection, which the deadline no longer bounds.
	if r.status >= http.StatusOK {
		r.readBody(response, limit)
	}
	return r
}
