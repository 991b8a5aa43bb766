package target

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Repeatable is a convention by which a target knows a repeated request.
type Repeatable string

// The values of repeatable.
const (
	RepeatableSAP   Repeatable = "sap"
	RepeatableOASIS Repeatable = "oasis"
)

// repeatableHeaders names each convention's id and time, as its documentation spells them.
var repeatableHeaders = map[Repeatable][2]string{
	RepeatableSAP:   {"RequestID", "RepeatabilityCreation"},
	RepeatableOASIS: {"Repeatability-Request-ID", "Repeatability-First-Sent"},
}

func (r Repeatable) check(configured http.Header) error {
	names, known := repeatableHeaders[r]
	switch {
	case r == "":
	case !known:
		return badConfig("repeatable", "is %q: use sap or oasis", r)
	case slices.ContainsFunc(names[:], func(name string) bool { return configured.Values(name) != nil }):
		return badConfig("repeatable", "sets %s and %s for each event: remove them from target.headers", names[0], names[1])
	}
	return nil
}

// addHeaders derives the id, a UUID of version 8, from the idempotency key, so that no restart can change it.
func (r Repeatable) addHeaders(header http.Header, idempotencyKey string, firstSent time.Time) {
	hash := sha256.Sum256([]byte(idempotencyKey))
	id := hash[:16]
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80
	text := fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	if r == RepeatableSAP {
		text = fmt.Sprintf("%X", id)
	}
	names := repeatableHeaders[r]
	header[names[0]], header[names[1]] = []string{text}, []string{firstSent.UTC().Format(http.TimeFormat)}
}

// repeatability returns what the target made of the headers: accepted, rejected, unsupported, or "".
func (r *reply) repeatability() string {
	return strings.ToLower(cmp.Or(r.header.Get("Repeatabilityresult"), r.header.Get("Repeatability-Result")))
}

// outdated reports a target that can no longer tell whether it has run this request before.
func (r *reply) outdated() bool {
	return r.status == http.StatusPreconditionFailed && r.repeatability() == "rejected"
}
