package target

import (
	"context"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/eoio/eoio/internal/event"
)

// Lookup asks the target whether it holds the event. Whatever is not a clear answer is a failed lookup.
func (c *Client) Lookup(ctx context.Context, request event.Request) event.Finding {
	if c.lookup.address == nil {
		return event.Finding{Reason: "target.lookup.url is not set"}
	}
	address, err := c.lookup.address.expand(c.name, &request)
	if err != nil {
		return event.Finding{Reason: err.Error()}
	}
	header := c.readHeader()
	addTrace(header, request.Trace)
	r := c.exchange(ctx, http.MethodGet, address, header, nil, maxReplyBytes)
	return c.interpret(&r)
}

func (c *Client) interpret(r *reply) event.Finding {
	if r.err != nil {
		return event.Finding{Reason: c.explain(r)}
	}
	rule, certain := firstMatch(c.lookup.rules, r)
	switch {
	case !certain:
		return event.Finding{Reason: undecided(rule, r)}
	case rule == nil && r.status == http.StatusNotFound:
		return event.Finding{Presence: event.Absent}
	case rule == nil && r.status != http.StatusOK, rule != nil && rule.result == ResultFailed:
		return event.Finding{Reason: c.explain(r)}
	case r.status == http.StatusOK && !r.json().Exists() && !rule.recognisesText():
		if r.incomplete != "" {
			return failedLookup(r, "the reply "+r.incomplete)
		}
		return failedLookup(r, "the reply is not JSON, and may be a login page: check target.lookup.url and the credentials")
	case rule != nil && rule.result == ResultAbsent:
		return event.Finding{Presence: event.Absent}
	}
	return c.inspect(r, rule != nil)
}

// recognisesText reports whether a rule looks for something that a login page would not have by chance.
func (r *rule) recognisesText() bool {
	return r != nil && (r.body != nil && !r.body.Missing || r.header != nil && !r.header.Missing)
}

// inspect checks a reply whose status, or a rule, says that the event was found.
func (c *Client) inspect(r *reply, byRule bool) event.Finding {
	content := r.json()
	found := event.Finding{Presence: event.Found, Hits: 1, ETag: c.secrets.identifier(r.header.Get("Etag"))}
	document := documentText(c.lookup.document.in(content))
	if list, rest := c.lookup.document.firstList(content); list.Exists() {
		content = list.Get("0")
		if document == "" {
			document = documentText(rest.in(content))
		}
		// A list's ETag is not its document's.
		found.Hits, found.ETag = int(list.Get("#").Int()), ""
	}
	found.Document = c.secrets.identifier(document)
	switch {
	case found.Hits == 0 && byRule:
		return failedLookup(r, "a rule says found, but the list is empty: correct target.lookup.rules")
	case found.Hits == 0:
		return event.Finding{Presence: event.Absent}
	case document != "":
		return found
	case holdsEmptyList(content):
		return failedLookup(r, "the reply holds an empty list: set target.lookup.document to the path of the document, such as results.0.id")
	case byRule:
		return found
	case c.lookupNeedsDocument:
		return failedLookup(r, "the reply has nothing at target.lookup.document: correct the path, or add a rule")
	case !content.IsObject() && !r.json().IsArray(), content.Type == gjson.Null, content.IsObject() && len(content.Map()) == 0:
		return failedLookup(r, "the reply holds no document: say what it means in target.lookup.rules")
	}
	return found
}

// holdsEmptyList spots the usual envelopes of a search without hits, which must not pass for a document.
func holdsEmptyList(content gjson.Result) bool {
	for _, path := range []string{"d", "d.results", "value", "results", "items", "data", "documents", "records", "content"} {
		if list := member(content, path); list.IsArray() && !list.Get("0").Exists() {
			return true
		}
	}
	return false
}

func failedLookup(r *reply, problem string) event.Finding {
	return event.Finding{Reason: statusLine(r.status) + ": " + problem}
}

// firstList returns the list that a reply is, or else the first on the way to its document.
func (p replyPath) firstList(value gjson.Result) (list gjson.Result, rest replyPath) {
	for i, name := range p {
		if value.IsArray() {
			return value, p[i:]
		}
		value = member(value, name)
	}
	if p == nil && value.IsArray() {
		return value, nil
	}
	return gjson.Result{}, nil
}
