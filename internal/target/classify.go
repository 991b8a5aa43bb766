package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/event"
)

// classify is the one place that says what the answer to a call means.
func (c *Client) classify(r *reply) event.Answer {
	if answer, unsent := c.classifyUnsent(r.err); unsent {
		return answer
	}
	answer := event.Answer{Status: r.status}
	means := func(verdict event.Verdict, class event.Class) { answer.Verdict, answer.Class = verdict, class }
	rule, certain := firstMatch(c.call.rules, r)
	switch status := r.status; {
	case r.err != nil && refusedCertificate(r.err):
		means(event.VerdictMisconfigured, event.ClassMisconfigured)
	case r.err != nil && !r.connected:
		means(event.VerdictRetry, event.ClassUnreachable)
	case r.err != nil && isTimeout(r.err):
		means(event.VerdictUnknown, event.ClassTimeout)
	case r.err != nil, !certain:
		means(event.VerdictUnknown, event.ClassConnectionLost)
	case r.needsCSRFToken() && !c.mayHaveRun(r):
		means(event.VerdictMisconfigured, event.ClassMisconfigured)
	case rule != nil:
		means(rule.result.meaning())
	case r.succeeded():
		means(event.VerdictConfirmed, "")
	case r.outdated():
		means(event.VerdictUnknown, event.ClassServerError)
	case status/100 == 4 && r.repeatability() == "unsupported":
		means(event.VerdictMisconfigured, event.ClassMisconfigured)
	case status == 408, status == 425, status == 429, status == 503:
		means(event.VerdictRetry, event.ClassUnavailable)
	case status == 401, status == 407, status == 428, status == 301, status == 302, status == 307, status == 308:
		means(event.VerdictMisconfigured, event.ClassMisconfigured)
	case status == 409 && c.config.IdempotentFor > 0:
		means(event.VerdictUnknown, event.ClassStillRunning)
	case status/100 == 4:
		means(event.VerdictRejected, event.ClassBusiness)
		answer.Suspicious = status == 403 || status == 404 || status == 405
	case status == 502, status == 504:
		// Behind the gateway the call may still be running, so it goes on counting towards the cap.
		means(event.VerdictUnknown, event.ClassConnectionLost)
	default:
		means(event.VerdictUnknown, event.ClassServerError)
	}
	switch {
	case answer.Verdict == event.VerdictConfirmed:
		if c.call.document != nil {
			answer.Document = c.secrets.identifier(documentText(c.call.document.in(r.json())))
		}
		answer.ETag = c.secrets.identifier(r.etag())
		return answer
	case r.err == nil && !certain:
		answer.Reason = undecided(rule, r)
	default:
		answer.Reason = c.explain(r)
	}
	if answer.Verdict != event.VerdictRejected {
		answer.RetryAfter = r.retryAfter(time.Now())
	}
	return answer
}

// classifyUnsent deals with a call that stopped before any request that could take effect.
func (c *Client) classifyUnsent(err error) (answer event.Answer, unsent bool) {
	if missing, ok := errors.AsType[*missingDocument](err); ok {
		return event.Answer{
			Verdict: event.VerdictRejected, Class: event.ClassBusiness, Status: missing.reply.status, Suspicious: true,
			Reason: c.secrets.reason("reading the document's ETag: " + c.explain(&missing.reply)),
		}, true
	}
	stopped, ok := errors.AsType[*obstacle](err)
	if !ok {
		return answer, false
	}
	class := map[event.Verdict]event.Class{
		event.VerdictRetry: event.ClassUnavailable, event.VerdictMisconfigured: event.ClassMisconfigured,
		event.VerdictRejected: event.ClassInvalid, event.VerdictEarly: event.ClassHeld,
	}[stopped.verdict]
	return event.Answer{Verdict: stopped.verdict, Class: class, Reason: c.secrets.reason(stopped.reason), RetryAfter: stopped.retryAfter}, true
}

func (r Result) meaning() (event.Verdict, event.Class) {
	switch r {
	case ResultConfirmed:
		return event.VerdictConfirmed, ""
	case ResultRetry:
		return event.VerdictRetry, event.ClassUnavailable
	case ResultRejected:
		return event.VerdictRejected, event.ClassBusiness
	case ResultMisconfigured:
		return event.VerdictMisconfigured, event.ClassMisconfigured
	default:
		return event.VerdictUnknown, event.ClassServerError
	}
}

func isTimeout(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout()
}

func undecided(rule *rule, r *reply) string {
	return fmt.Sprintf("%s: target.%s needs the reply's body, which %s", statusLine(r.status), rule.key, r.incomplete)
}

// explain says what happened to a request, in the target's words where it gave any.
func (c *Client) explain(r *reply) string {
	var text string
	_, stopped := errors.AsType[*obstacle](r.err)
	switch {
	case stopped:
		text = r.err.Error()
	case r.err != nil && refusedCertificate(r.err):
		text = "a certificate was refused: check target.tls: " + r.err.Error()
	case r.err == nil:
		text = statusLine(r.status)
		if detail := c.detail(r); detail != "" {
			text += ": " + detail
		}
	case !r.connected:
		text = "no connection was made: " + r.err.Error()
	case isTimeout(r.err):
		text = "no answer in time"
	case errors.Is(r.err, context.Canceled):
		text = "cancelled before an answer came"
	default:
		text = "the connection broke before an answer came: " + r.err.Error()
	}
	return c.secrets.reason(text)
}

func statusLine(status int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
}

func (c *Client) detail(r *reply) string {
	// A redirect's body repeats its address, which often carries a session's token.
	if r.status/100 == 3 {
		return "redirects are not followed: check the URL and the credentials"
	}
	text := cmp.Or(valueText(c.reason.in(r.json())), odataError(r.json()), strings.TrimSpace(string(r.body)))
	switch {
	case r.needsCSRFToken():
		return "the target demands a valid CSRF token: check target.csrf.url: " + text
	case r.status == http.StatusPreconditionRequired:
		return "the target demands If-Match: set if_match in target.operations: " + text
	}
	return text
}
