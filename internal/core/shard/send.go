package shard

import (
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
)

// send takes the front item one step towards its call: it needs a committed claim and a permit.
func (dp *dispatcher) send(it *item, hasTurn bool) {
	s, l := it.sequence, it.sequence.lane
	if s.permit != nil && dp.lapsed(s.permit) {
		dp.returnPermit(s)
		dp.claims.releaseUnused(s)
		return
	}
	switch {
	case it.claim != nil && !dp.now.Before(it.claim.until):
		// The next commit makes or renews the claim.
	case it.claim != nil && s.permit != nil:
		dp.call(it)
	case s.permit != nil:
		dp.claims.add(it)
		dp.draft.commitNow()
	case it.claim != nil || !dp.claims.runsAhead(it):
		dp.wantPermit(it)
	case dp.claims.mayClaim(l) && (hasTurn || l.claimants.empty()):
		dp.claims.add(it)
	default:
		l.claimants.push(s)
	}
	if dp.batching() && s.busy == nil {
		dp.awaitBatch(it)
	}
}

func (dp *dispatcher) serveClaimants(l *lane) {
	for !l.claimants.empty() && dp.claims.mayClaim(l) {
		dp.advance(l.claimants.pop(), true)
	}
}

// claimAhead extends a sequence's run of claims, in order.
func (dp *dispatcher) claimAhead(s *sequence) {
	if s.head != nil || s.claimed == 0 || !dp.claims.runsAhead(s.window[0]) {
		return
	}
	if dp.batching() && !s.lane.claimants.empty() {
		// A batch needs one event of many sequences, and not many of one.
		return
	}
	for s.claimed < len(s.window) && dp.claims.mayClaim(s.lane) {
		it := s.window[s.claimed]
		if !dp.claims.runsAhead(it) || it.needsCheck() || dp.checker.owes(it) {
			return
		}
		switch dp.screener.screen(it) {
		case blocked:
			return
		case sendable:
			dp.claims.add(it)
		case settled:
			if s.head != nil {
				return
			}
		}
	}
}

func (dp *dispatcher) call(it *item) {
	s, c := it.sequence, it.claim
	notAfter := c.until
	if lease := s.permit.NotAfter; !lease.IsZero() && lease.Before(notAfter) {
		notAfter = lease
	}
	if it.is(event.Unknown) {
		notAfter = soonest(notAfter, dp.lastRepeat(it.open.Doubt.Since))
	} else if by, owed := dp.lookups.askBy(it); owed {
		notAfter = soonest(notAfter, by)
	}
	notAfter, it.notes.Mapping = soonest(notAfter, dp.life.callsStopAt()), dp.mappingFor(it)
	dp.claims.spend(c)
	c.started, c.permit, c.slot = dp.now, s.permit.ID, s.permit.Slot
	dp.noteCall(c)
	call := Call{Claim: c.id, NotAfter: notAfter, Request: dp.books.request(it)}
	if s.permit.Seats > 0 {
		call.Seat, call.Seats, it.waitingSince = s.permit.ID, s.permit.Size, time.Time{}
	}
	s.busy, s.permit = it, nil
	dp.claims.calling[c.id] = c
	dp.claims.callsStarted++
	dp.out.Calls = append(dp.out.Calls, call)
}

func (dp *dispatcher) finishCall(c *claim, began time.Time, answer event.Answer) result {
	it := c.item
	if !answer.Attempted() {
		dp.gate.Return(dp.now, c.permit)
		return result{answer: it.splitBatch(answer), began: began}
	}
	dp.claims.timings.call.add(dp.now.Sub(c.started))
	report := gate.Result{
		Event:       it.event.Key(),
		Customer:    it.event.CustomerID,
		Began:       began,
		Answer:      answer,
		Suspect:     it.suspect(),
		FirstFailed: it.tries.FirstFailed,
	}
	if mayStillRun(answer) {
		report.LingerUntil = began.Add(dp.config.EffectWithin)
		it.inquiry.keepSlot(dp.now, lingeringSlot{c.permit, report.LingerUntil, answer.Class == event.ClassTimeout, c.id})
	}
	if answer.Verdict == event.VerdictStarted {
		// The target has done what a call asks of it. The job holds no slot, and its result is no news for the breaker.
		report.Answer.Verdict = event.VerdictConfirmed
		dp.gate.Finish(dp.now, c.permit, report)
		return result{answer: answer, began: began}
	}
	judged := dp.gate.Finish(dp.now, c.permit, report)
	return result{answer: it.splitBatch(judged.Answer), began: began, answering: judged.Answering}
}

// suspect reports whether the item has failed while the target answered others, and so may be a bad one.
func (it *item) suspect() bool {
	return it.tries.Spent > 0 || it.is(event.Parked) && it.tries.Failures > 0
}

// mayStillRun reports whether the target can be at work on a call that has ended here. A doubtful success or a redirect
// may be a gateway's, and then says no more about the target than a timeout does.
func mayStillRun(answer event.Answer) bool {
	const firstError = 400
	unanswered := answer.Class == event.ClassTimeout || answer.Class == event.ClassConnectionLost
	return answer.Verdict == event.VerdictUnknown && (unanswered || answer.Status != 0 && answer.Status < firstError)
}
