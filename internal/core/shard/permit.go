package shard

import (
	"time"

	"github.com/eoio/eoio/internal/core/gate"
)

func (dp *dispatcher) wantPermit(it *item) {
	s := it.sequence
	s.wantsPermit = true
	s.lane.lineFor(it).push(s)
}

func (l *lane) lineFor(it *item) *line {
	if it.tries.Failures == 0 && it.mostInBatch == 0 {
		return &l.fresh
	}
	return &l.failed
}

// nextInLine returns the line whose first sequence gets the lane's next permit, or nil.
// A probe goes to an event that has not failed, so that a bad one cannot keep the breaker open.
func (dp *dispatcher) nextInLine(l *lane) *line {
	lines := [2]*line{&l.fresh, &l.failed}
	if l.failedNext && dp.claims.flowing {
		lines = [2]*line{&l.failed, &l.fresh}
	}
	for _, candidates := range lines {
		for !candidates.empty() {
			if s := candidates.waiting[0]; s.wantsPermit && s.front() != nil {
				return candidates
			}
			candidates.pop()
		}
	}
	return nil
}

func (dp *dispatcher) permitRequest(l *lane) (request gate.Request, wanted bool) {
	if dp.batching() {
		return dp.seatRequest(l)
	}
	candidates := dp.nextInLine(l)
	if candidates == nil || dp.life.halted() {
		return request, false
	}
	return gate.Request{Shard: dp.config.Shard, Lane: l.topic, Failures: candidates.waiting[0].front().tries.Failures}, true
}

func (dp *dispatcher) seekPermits(l *lane) {
	for {
		request, wanted := dp.permitRequest(l)
		if !wanted {
			if l.asked != nil {
				l.asked = nil
				dp.gate.Cancel(dp.config.Shard, l.topic)
			}
			return
		}
		if l.asked != nil && *l.asked == request {
			return
		}
		permit, granted := dp.gate.Acquire(dp.now, request)
		if !granted {
			l.asked = new(request)
			return
		}
		dp.grant(permit)
	}
}

func (dp *dispatcher) grant(permit gate.Permit) {
	l := dp.scheduler.lane(permit.Lane)
	if dp.tuner.outdated(permit) {
		l.asked = nil
		// Until the lender renews its lease, asking again would only bring the same slot.
		dp.gate.Lease(permit.Slot, time.Time{})
		dp.gate.Return(dp.now, permit.ID)
		return
	}
	if permit.Seats > 0 {
		dp.takeSeats(l, permit)
		return
	}
	l.asked = nil
	candidates := dp.nextInLine(l)
	if candidates == nil || dp.life.halted() {
		dp.gate.Return(dp.now, permit.ID)
		return
	}
	l.failedNext = candidates == &l.fresh
	s := candidates.pop()
	s.permit = &permit
	dp.advance(s, false)
}

// lapsed reports a permit whose lease, or the cap that it was granted under, has ended while it waited for a commit.
func (dp *dispatcher) lapsed(permit *gate.Permit) bool {
	return !permit.NotAfter.IsZero() && !dp.now.Before(permit.NotAfter) || dp.gate.Revoked(permit.ID)
}

func (dp *dispatcher) returnPermit(s *sequence) {
	dp.gate.Return(dp.now, s.permit.ID)
	s.permit = nil
}
