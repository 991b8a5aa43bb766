package shard

import (
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
	"github.com/eoio/eoio/internal/core/inquiry"
)

// findings acts on what the lookup has said.
type findings struct {
	*env
	draft    *draft
	books    *books
	retries  *retries
	claims   *claims
	lookups  *lookups
	recorder *recorder
	screener *screener
	checker  *checker
}

func (f *findings) take(it *item, finding event.Finding) {
	f.lookups.cancel(it)
	q := &it.inquiry
	q.lookups++
	q.failure = event.Clip(finding.Reason)
	if finding.Presence == event.CannotTell && q.decisive && q.next != awaitPerson {
		// Another owner's calls may be what puzzles the lookup, and only a commit shows that there is one.
		f.draft.commitSoon()
	}
	switch q.purpose {
	case inquiry.InDoubt:
		f.inDoubt(it, finding)
	case inquiry.BeforeRepeat:
		f.beforeRepeat(it, finding)
	case inquiry.InReplay:
		f.inReplay(it, finding)
	case inquiry.ForDocument:
		f.forDocument(it, finding)
	case inquiry.InRecovery:
		f.checker.take(it, finding)
	}
}

func (f *findings) inDoubt(it *item, finding event.Finding) {
	q := &it.inquiry
	if finding.Presence == event.Absent && it.notes.Accepted {
		finding.Presence = event.CannotTell
		q.failure = "the target accepted the event with a 202 and does not show it yet, but may still carry it out"
	}
	if q.next = undecided; finding.Presence == event.CannotTell && q.decisive {
		q.next = awaitPerson
	}
	switch {
	// Earlier than that, an order that seems gone may merely be too new to show in the lookup.
	case finding.Presence == event.Found && (!finding.Gone || q.decisive):
		f.recorder.confirmSent(it, finding.Resubmits, foundBy(finding))
	case finding.Presence == event.Absent && q.decisive:
		f.recorder.notApplied(it, it.open.Class, it.open.Reason)
	case f.lookups.mayRepeat(it) && (it.open.Doubt.Repeats < f.config.Attempts || q.decisive):
		// After that many repeats they stop, so that a time comes when "absent" counts.
		q.next = repeatInDoubt
	default:
		it.notBefore = f.now.Add(f.backoff(q.lookups))
		if f.batching() && !q.decisive {
			// A lost reply leaves a whole batch of events asking, so each asks only once more before "absent" counts.
			it.notBefore = later(it.notBefore, f.now.Add(f.doubtWithin()/2))
		}
		if !q.decisive && f.books.safeAt(it).Before(it.notBefore) {
			it.notBefore = f.books.safeAt(it)
		}
	}
}

func (f *findings) beforeRepeat(it *item, finding event.Finding) {
	defer f.draft.releaseReplies(it.event.Key())
	q := &it.inquiry
	switch {
	case finding.Presence == event.Found && f.screener.screen(it) != sendable:
	case finding.Gone:
		// The order may merely be too new to show in the lookup, which only waiting can tell.
		const reason = "the removal failed, yet the lookup no longer finds the order"
		doubt := Doubt{Claim: f.claims.newID(), Since: it.tries.FirstSent, EffectWithin: f.doubtWithin()}
		f.recorder.makeUnknown(it, doubt, f.now.Add(doubt.EffectWithin), event.ClassServerError, reason)
	case finding.Presence == event.Found:
		f.recorder.confirmSent(it, finding.Resubmits, foundBy(finding))
	case finding.Presence == event.LookupFailed && !f.retries.overdue(it):
		it.notBefore = f.now.Add(min(f.backoff(q.lookups), askAgainWithin))
		f.reportStall(it)
	case q.next == checkRemoval:
		f.recorder.reject(it, atHead, q.refusal.Class, q.refusal.Reason)
	default:
		q.settle(sendUnasked)
	}
}

// reportStall lets the breaker know of an outage that has taken the lookup with it.
func (f *findings) reportStall(it *item) {
	history := it.tries.History
	if len(history) == 0 || history[len(history)-1].Class != event.ClassUnavailable {
		return
	}
	last := history[len(history)-1]
	f.gate.Stall(f.now, gate.Result{
		Event: it.event.Key(), Suspect: it.suspect(), FirstFailed: it.tries.FirstFailed,
		Answer: event.Answer{Verdict: event.VerdictRetry, Class: last.Class, Status: last.Status, Reason: last.Reason},
	})
}

// waysOutOfResend pauses first, so that new events do not reach an emptied target before the old ones.
const waysOutOfResend = `The resend cannot go past this event. If the target is empty, run "eoio pause", "eoio replay --cancel --execute", ` +
	`the replay again with "--resend all", and "eoio resume". Otherwise correct target.lookup, or cancel and replay from a later offset`

func (f *findings) inReplay(it *item, finding event.Finding) {
	e, order := it.event, f.books.order(it.event.OrderKey)
	switch {
	case !it.inquiry.decisive && (finding.Presence == event.Absent || finding.Gone):
		it.notBefore = f.lookups.shownAt(it)
	case finding.Presence == event.Absent:
		it.inquiry.settle(sendUnasked)
	case finding.Presence != event.Found:
		it.notBefore, it.inquiry.next = f.now.Add(f.backoff(it.inquiry.lookups)), undecided
		if finding.Presence == event.CannotTell {
			it.inquiry.next = awaitPerson
			it.inquiry.failure += ". " + waysOutOfResend
		}
	case f.screener.screen(it) != sendable:
	case e.Version > order.Applied:
		how := foundBy(finding)
		how.effect = f.lookups.effect(it)
		f.recorder.close(it, how)
	default:
		if finding.ETag != "" {
			order.ETag = finding.ETag
		}
		f.books.markResent(&order, e.Version)
		f.books.saveOrder(e, order)
		f.draft.counts.Duplicate++
		f.recorder.discard(it)
	}
}

// forDocument gives up after retry.attempts, or at retry.deadline if the lookup is down.
// The next call is then rejected, and a resubmission asks anew.
func (f *findings) forDocument(it *item, finding event.Finding) {
	order := f.books.order(it.event.OrderKey)
	switch {
	case finding.Presence == event.Found && order.Document == "":
		order.Document, order.ETag = finding.Document, finding.ETag
		f.books.saveOrder(it.event, order)
	case finding.Presence != event.Found && it.inquiry.lookups < f.config.Attempts,
		finding.Presence == event.LookupFailed && !f.retries.overdue(it):
		it.notBefore = f.now.Add(f.backoff(it.inquiry.lookups))
		return
	}
	it.inquiry.settle(undecided)
}
