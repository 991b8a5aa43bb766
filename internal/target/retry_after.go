package target

import (
	"net/http"
	"time"
)

// RetryAfter returns the wait that a reply asks for, from a second to 15 minutes, or zero if it asks for none.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	return (&reply{header: header}).retryAfter(now)
}
