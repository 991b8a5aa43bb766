package shard

import (
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/inquiry"
)

// dispatcher takes each sequence as far as it can go: through the screener and the lookup to a claim, a permit and a call.
type dispatcher struct {
	*env
	life      *lifecycle
	scheduler *scheduler
	draft     *draft
	books     *books
	claims    *claims
	tuner     *tuner
	lookups   *lookups
	queues    *queues
	screener  *screener
	jobs      *jobs
	checker   *checker
	growth    *growth
}

// work reports whether it changed anything that may allow more.
func (dp *dispatcher) work() bool {
	for !dp.scheduler.dirty.empty() {
		dp.advance(dp.scheduler.dirty.pop(), false)
	}
	for _, l := range dp.scheduler.lanes {
		dp.serveClaimants(l)
		dp.seekPermits(l)
		dp.makeRoom(l)
	}
	return !dp.scheduler.dirty.empty()
}

// advance takes a sequence as far as it can go. hasTurn says that it has come to the front of the claimants.
func (dp *dispatcher) advance(s *sequence, hasTurn bool) {
	s.wantsPermit = false
	for !dp.life.halted() && dp.move(s, hasTurn) {
	}
	if dp.life.growing != 0 && s.awaits != "" && !dp.life.halted() {
		// The wait may have only just begun, and nothing else need bring the sequence up again.
		dp.considerParking(s)
	}
	front := s.front()
	if s.permit != nil && (front == nil || front.claim == nil || s.busy != nil) {
		dp.returnPermit(s)
	}
	if front == nil && s.lane.sequences[s.id] == s {
		delete(s.lane.sequences, s.id)
	}
}

// move reports whether the front item has left, so that the next one should be looked at.
func (dp *dispatcher) move(s *sequence, hasTurn bool) bool {
	dp.considerParking(s)
	it := s.front()
	switch {
	case it == nil:
		return false
	case s.busy != nil:
		dp.claimAhead(s)
		return false
	case it.is(event.Rejected):
		if dp.rejectionHolds(s) {
			return false
		}
		dp.queues.unqueue(*it.open)
		return true
	case dp.now.Before(it.notBefore):
		dp.scheduler.sleep(s, it.notBefore)
		return false
	case it.job() != nil:
		dp.jobs.follow(it)
		return false
	case it.is(event.Unknown):
		if !dp.resolveDoubt(it) {
			return false
		}
	case it.claim == nil:
		if verdict := dp.screener.screen(it); verdict != sendable {
			return verdict == settled
		}
		if dp.checker.detains(it) {
			return false
		}
		if purpose := dp.lookups.question(it); purpose != 0 {
			dp.lookups.start(it, purpose)
			return false
		}
	case dp.lookups.question(it) != 0:
		// The idempotency window has ended since the claim was made.
		dp.claims.releaseUnused(s)
		return false
	}
	dp.send(it, hasTurn)
	dp.claimAhead(s)
	return false
}

// resolveDoubt works on an unknown head, and reports whether it should be sent again.
func (dp *dispatcher) resolveDoubt(it *item) bool {
	if dp.lookups.mayRepeat(it) && (it.inquiry.next == repeatInDoubt || !dp.config.HasLookup) {
		if earliest := dp.books.safeAt(it).Add(-dp.config.IdempotentFor); dp.now.Before(earliest) {
			// The target would forget this call's key while a previous owner's call could still arrive.
			dp.scheduler.sleep(it.sequence, earliest)
			return false
		}
		// The target drops the repeat or answers it, so it needs no slot beside a call whose connection is gone.
		dp.lookups.releaseSlots(it, false)
		return true
	}
	if it.claim != nil {
		dp.claims.releaseUnused(it.sequence)
	} else if dp.config.HasLookup && it.notes.Unchecked {
		dp.checker.ask(it)
	} else if dp.config.HasLookup {
		dp.lookups.start(it, inquiry.InDoubt)
	}
	return false
}

// considerParking moves a waiting sequence's later events out of memory. Behind a doubt that will probably clear by
// itself they stay in the window for as long as the room is not needed.
func (dp *dispatcher) considerParking(s *sequence) {
	if len(s.window) == 0 {
		return
	}
	if !dp.config.Ordering.Keyed() {
		if dp.growth.holdsUp(s) {
			s.lane.stuck.push(s)
		}
		return
	}
	head := s.head
	if head != nil && (head.is(event.Parked) || head.is(event.Rejected) || dp.lookups.needsOperator(head)) {
		dp.parkBehind(s)
	} else if head != nil && (head.open.Shown() != event.Received || dp.life.growing != 0) || s.awaits != "" {
		// A head that is merely being retried, or whose job is running, parks nothing. So an outage does not either.
		s.lane.stuck.push(s)
	}
}

// makeRoom parks what is stuck in a full window once the lane has nothing else to do. In a growth it does so at once,
// because that waits for the window and can move only what is open.
func (dp *dispatcher) makeRoom(l *lane) {
	needed := dp.life.growing != 0 || l.full && l.spare == 0 && l.asked == nil
	if !needed || dp.life.halted() {
		return
	}
	for !l.stuck.empty() {
		s := l.stuck.pop()
		if before := len(s.window); s.head != nil || s.awaits != "" {
			if dp.parkBehind(s); len(s.window) < before {
				dp.scheduler.dirty.push(s)
			}
		}
	}
}

func (dp *dispatcher) parkBehind(s *sequence) {
	if s.claimed > 0 || s.busy != nil && s.busy.open == nil {
		return
	}
	for len(s.window) > 0 {
		it := s.window[0]
		dp.books.identify(it)
		if other := dp.claims.byOrder[it.event.OrderKey]; other != nil && other.item.event.Version == it.event.Version {
			dp.scheduler.await(s, it.event.OrderKey)
			return
		}
		if dp.screener.dismiss(it, atTail) {
			continue
		}
		if it.needsCheck() {
			// The target probably has it, so it must neither show as parked nor be sent unasked.
			return
		}
		dp.queues.makeOpen(it, atTail, func(open *Open) {
			open.enter(dp.now, event.Parked, event.ClassBehind, "waits behind an earlier event of this "+string(dp.config.Ordering))
		})
	}
}
