package target

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/event"
)

var windowVariables = []variable{
	"from", "from:datetime", "from:date", "from:unix", "from:unixms",
	"to", "to:datetime", "to:date", "to:unix", "to:unixms",
}

// WindowURL is the address of a list of the documents between {from} and {to}.
//
// Both are in UTC and RFC 3339, unless they name a format: {from:datetime} has no zone, as OData v2 wants it,
// and the others are {from:date}, {from:unix} and {from:unixms}. Each is rounded outwards to what its format can
// hold, at best a millisecond, so that the list covers the whole window.
type WindowURL struct{ address *template }

// ParseWindowURL returns errors that read on from a key's name, and never quote the URL.
func ParseWindowURL(text string) (*WindowURL, error) {
	address, err := parseURL(text, windowVariables)
	if err != nil {
		return nil, err
	}
	return &WindowURL{address}, nil
}

// Windowed reports whether the URL has a placeholder. Without one it lists the same for every window.
func (w *WindowURL) Windowed() bool { return w.address.uses(windowVariables...) }

// Expand returns the address of the first page.
func (w *WindowURL) Expand(from, to time.Time) (*url.URL, error) {
	return w.address.build(func(v variable) string {
		edge, format, _ := strings.Cut(string(v), ":")
		step := time.Millisecond
		switch format {
		case "date":
			step = 24 * time.Hour
		case "unix":
			step = time.Second
		}
		at := from
		if edge == "to" {
			at = to.Add(step - 1)
		}
		return formatTime(at.UTC().Truncate(step), format)
	})
}

func formatTime(at time.Time, format string) string {
	switch format {
	case "datetime":
		return at.Format("2006-01-02T15:04:05.999")
	case "date":
		return at.Format(time.DateOnly)
	case "unix":
		return strconv.FormatInt(at.Unix(), 10)
	case "unixms":
		return strconv.FormatInt(at.UnixMilli(), 10)
	}
	return at.Format(time.RFC3339Nano)
}

// Page is a whole reply with the status 200.
type Page struct {
	Body   []byte
	Header http.Header
}

// PageError is a page that could not be read. Its text is bounded and free of secrets.
type PageError struct {
	// Status is zero when no answer came.
	Status int
	Reason string
	// Temporary is set when asking again may help, after RetryAfter if the target named a time.
	Temporary  bool
	RetryAfter time.Duration
}

func (e *PageError) Error() string { return e.Reason }

var errForeign = errors.New("the address is not on the scheme, host and port of target.url or target.lookup.url, so the credentials are not sent there")

// Get reads one page of a list, of up to 64 MiB, with the target's credentials. The address may come from the
// page before, so it must be on the target's origin. The context's deadline bounds the request, or the configured
// timeout if it has none. Every error is a *PageError.
func (c *Client) Get(ctx context.Context, address *url.URL) (Page, error) {
	own, ours := c.own(address)
	if !ours {
		return Page{}, &PageError{Reason: errForeign.Error()}
	}
	// Gateways put bare spaces into their links to the next page.
	own.RawQuery = encodeLiteral(own.RawQuery)
	r := c.read(ctx, own, event.Trace{}, maxPageBytes)
	switch {
	case r.status != http.StatusOK:
		return Page{}, &PageError{Status: r.status, Reason: c.explain(&r), Temporary: r.temporary(), RetryAfter: r.retryAfter(time.Now())}
	case r.incomplete != "":
		return Page{}, &PageError{Status: r.status, Reason: "the page " + r.incomplete, Temporary: len(r.body) < maxPageBytes}
	}
	return Page{Body: r.body, Header: r.header}, nil
}

// own returns a copy of an address on one of the target's origins, with the login that is configured for it.
func (p *plan) own(address *url.URL) (*url.URL, bool) {
	for _, known := range p.addresses() {
		if sameOrigin(&known.origin, address) {
			own := *address
			if own.User == nil {
				own.User = known.origin.User
			}
			return &own, true
		}
	}
	return nil, false
}

func sameOrigin(a, b *url.URL) bool {
	host := func(u *url.URL) string {
		return strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && host(a) == host(b)
}
