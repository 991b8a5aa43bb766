package gate

import (
	"time"

	"github.com/eoio/eoio/internal/event"
)

// witnessLife is how long an answer shows that the target is up.
const witnessLife = time.Minute

// reachedForTarget is false for a result that was decided without trying to send anything.
func reachedForTarget(answer event.Answer) bool {
	unmappable := answer.Verdict == event.VerdictRejected && answer.Class == event.ClassInvalid && answer.Status == 0
	return !unmappable && answer.Verdict != event.VerdictEarly && answer.Verdict != event.VerdictUnsent
}

// answered reports whether the target itself dealt with the event.
func answered(answer event.Answer) bool {
	return answer.Verdict == event.VerdictConfirmed || answer.Verdict == event.VerdictRejected && !answer.Suspicious
}

func failed(answer event.Answer) bool {
	return answer.Verdict != event.VerdictConfirmed && answer.Verdict != event.VerdictRejected
}

// witness is the answered call that began last, since any event last failed for the first time.
// It tells a bad event from an outage, in which one event after another starts to fail.
type witness struct {
	event             string
	began, answeredAt time.Time
}

// record reports whether the result is a failure while the target answers other events.
func (w *witness) record(now time.Time, result Result) bool {
	if answered(result.Answer) && !result.Began.Before(w.began) {
		*w = witness{event: result.Event, began: result.Began, answeredAt: now}
	}
	if !failed(result.Answer) {
		return false
	}
	first, since := result.FirstFailed.IsZero(), result.FirstFailed
	if first {
		since = result.Began
	}
	answering := w.event != result.Event && w.began.After(since) && now.Sub(w.answeredAt) <= witnessLife
	if first && !result.Suspect {
		*w = witness{}
	}
	return answering && result.Answer.Class != event.ClassUnreachable
}

// A run of suspicious rejections this long and this wide is blamed on our set-up.
const (
	suspiciousRun       = 20
	suspiciousCustomers = 5
)

// suspicion is the run of suspicious rejections since the last confirmation.
type suspicion struct {
	rejections int
	customers  map[string]struct{}
}

func (s *suspicion) add(customer string) {
	if s.customers == nil {
		s.customers = map[string]struct{}{}
	}
	s.rejections++
	if len(s.customers) < suspiciousCustomers {
		s.customers[customer] = struct{}{}
	}
}

func (s *suspicion) proven() bool {
	return s.rejections >= suspiciousRun && len(s.customers) >= suspiciousCustomers
}

// offendersKept is the least number of events that offenders remembers.
const offendersKept = 4096

// offenders remembers, in bounded memory, the events whose answer has blamed our set-up.
type offenders struct {
	recent, older map[string]bool
}

// add reports whether the event is new.
func (o *offenders) add(key string) bool {
	known := o.recent[key] || o.older[key]
	if o.recent == nil || len(o.recent) >= offendersKept {
		o.recent, o.older = map[string]bool{}, o.recent
	}
	o.recent[key] = true
	return !known
}
