package sim

import (
	"slices"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

// checkLedger verifies that everything derived from a shard's open events agrees with them.
func (w *world) checkLedger(d *durable) {
	s := d.store
	queued, lettered := 0, 0
	for open := range s.Opens() {
		if open.Queued {
			queued++
		}
		if open.State != event.Received && open.Class != event.ClassJobRunning {
			lettered++
		}
		if problem := w.openProblem(d, &open); problem != "" {
			w.fail(SoundLedger, "%s has %s, %s", d.name, describe(&open), problem)
		}
	}
	if len(s.records) != len(s.opens) || len(s.places) != queued || len(d.letters) != lettered {
		w.fail(SoundLedger, "%s has %d records for %d open events, %d places for %d, and %d letters for %d",
			d.name, len(s.records), len(s.opens), len(s.places), queued, len(d.letters), lettered)
	}
	for _, o := range w.traffic.orders {
		if stored := s.orders[o.id]; stored != nil && !agrees(s, o, stored) {
			w.fail(SoundLedger, "%s has an entry for order %s that disagrees with its open events: %+v", d.name, o.id, *stored)
		}
	}
}

func (w *world) openProblem(d *durable, open *shard.Open) string {
	s := d.store
	queue, index := s.queues[open.Place.Sequence], open.Place.Index
	switch {
	case s.records[open.ID] == nil:
		return "without its record"
	case open.ID == open.Event.Key() && s.orders[open.Event.OrderKey] == nil:
		return "without its order"
	case open.Queued && (s.places[open.Place] != open.ID || queue == nil || index < queue.Head || index >= queue.Tail):
		return "which is not in its queue"
	case !open.Queued && open.State != event.Rejected && open.Class != event.ClassHeld:
		return "which holds no sequence"
	case open.State == event.Received || open.Class == event.ClassJobRunning:
		return ""
	case d.letters[letterKey{open.State, open.Origin}] != open.ID:
		return "without its letter"
	case w.kafka.outcomes[open.ID] != open.State:
		return "whose outcome says otherwise"
	}
	return ""
}

func agrees(s *store, o *order, stored *shard.Order) bool {
	opens, unknown, held := 0, 0, 0
	for _, f := range o.facts {
		open := s.opens[f.key]
		if open == nil {
			if slices.Contains(stored.Failed, f.version) || slices.Contains(stored.Refused, f.version) {
				return false
			}
			continue
		}
		opens++
		if open.State == event.Unknown {
			unknown++
		}
		if open.State == event.Parked && !open.Queued {
			held++
		}
	}
	return stored.Open == opens && stored.Unknown == unknown && len(stored.Held) == held
}

func (w *world) checkExpiry(d *durable, changes shard.Changes) {
	if len(changes.Orders) == 0 {
		return
	}
	for _, o := range w.traffic.orders {
		if after, changed := changes.Orders[o.id]; changed && after == nil && d.store.orders[o.id] != nil {
			w.saw(sawExpiry, o.id)
		}
	}
}

// checkClaims verifies that a crash would leave no more doubt than the target's kind allows.
func (w *world) checkClaims(d *durable) {
	config, claims := &w.settings.machine, d.store.progress.Claims
	// A slot can have a full batch, and the events that have just missed the one before.
	perSlot := max(2*config.BatchEvents-1, 1)
	if (!config.HasLookup || config.JobWithin > 0) && config.IdempotentFor == 0 && len(claims) > w.settings.gate.MaxInFlight*perSlot {
		w.fail(SoundCalls, "%s claims %d events that only a person or a long wait could clear up, more than can start at once", d.name, len(claims))
	}
}

// checkClaimed verifies that the caller's ledger has the call's claim, and the result of the event before
// if that was the same order's, or was rejected.
func (w *world) checkClaimed(t *tenure, call shard.Call) {
	if t.isFenced() {
		w.saw(sawFencedCall, t.name)
	}
	progress, _ := t.local.Progress()
	index := slices.IndexFunc(progress.Claims, func(claim shard.Claim) bool { return claim.ID == call.Claim })
	if index < 0 {
		w.fail(SoundCalls, "%s sends %s without a committed claim", t.name, call.Request.Event.Key())
		return
	}
	own := &progress.Claims[index]
	for _, earlier := range progress.Claims[:index] {
		if earlier.OpenID != "" || earlier.Source != own.Source {
			continue
		}
		if earlier.OrderID == own.OrderID || !w.settings.machine.Ordering.Keyed() && earlier.ID == t.lastRefused {
			w.fail(SoundCalls, "%s sends %s before the result for order %s is committed", t.name, call.Request.Event.Key(), earlier.OrderID)
		}
	}
}

func (w *world) checkNotHalted(t *tenure) {
	if w.settings.machine.StartPaused && !w.operator.resumed {
		w.fail(SoundCalls, "%s starts a call although the pipeline was to start paused", t.name)
	}
	if progress, _ := t.local.Progress(); !progress.Pause.Since.IsZero() || t.hasGap() {
		w.fail(SoundCalls, "%s starts a call while it is paused, or stopped by missing records", t.name)
	}
}
