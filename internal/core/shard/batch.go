package shard

import (
	"math/bits"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
)

// With batches, a lane tells the gate how many sequences have an event to send, and gets seats for some of them. A seat
// is an ordinary permit. So a batch has at most one event of a sequence, each under its own claim and with its own result.

func (v *env) batching() bool { return v.config.BatchEvents > 0 }

// awaitBatch lets an item wait for a seat, claimed or not. Once it has one, its batch waits for the claim's commit.
func (dp *dispatcher) awaitBatch(it *item) {
	if it.sequence.permit != nil {
		dp.draft.commitNow()
		return
	}
	it.waitingSince = soonest(it.waitingSince, dp.now)
	dp.wantPermit(it)
}

// passengers returns up to so many of a lane's waiting sequences that can share a batch, and since when any has waited.
// The slice is good until the next call.
func (dp *dispatcher) passengers(l *lane, most int) (chosen []*sequence, since time.Time) {
	first := dp.nextInLine(l)
	if first == nil || dp.life.halted() {
		return nil, since
	}
	second := &l.fresh
	if first == second {
		second = &l.failed
	}
	chosen = l.passengers[:0]
	// Every claim must fit into the progress entry.
	room := maxClaimBytes - dp.claims.bytes
	for _, candidates := range [2]*line{first, second} {
		for _, s := range candidates.waiting {
			it := s.front()
			if !s.wantsPermit || it == nil || l.lineFor(it) != candidates {
				continue
			}
			if since = soonest(since, it.waitingSince); len(chosen) == most {
				break
			}
			if len(chosen) > 0 && it.mostInBatch != chosen[0].front().mostInBatch || it.claim == nil && room <= 0 {
				continue
			}
			if chosen = append(chosen, s); it.claim == nil {
				room -= claimBytes(it)
			}
		}
	}
	l.passengers = chosen
	return chosen, since
}

// seatRequest counts beyond one batch, so that the gate can form the next before the lane has asked again.
func (dp *dispatcher) seatRequest(l *lane) (request gate.Request, wanted bool) {
	if dp.askedForFullBatch(l) {
		return *l.asked, true
	}
	waiting, since := dp.passengers(l, 2*dp.config.BatchEvents)
	if len(waiting) == 0 {
		return request, false
	}
	first := waiting[0].front()
	return gate.Request{
		Shard: dp.config.Shard, Lane: l.topic, Failures: first.tries.Failures, Events: len(waiting), Most: first.mostInBatch, Since: since,
	}, true
}

// askedForFullBatch reports that counting the line again would tell the gate nothing new.
func (dp *dispatcher) askedForFullBatch(l *lane) bool {
	return l.asked != nil && l.asked.Events >= dp.config.BatchEvents && l.asked.Most == 0 && l.asked.Failures == 0 &&
		l.failed.empty() && dp.nextInLine(l) != nil && !dp.life.halted()
}

func (dp *dispatcher) takeSeats(l *lane, permit gate.Permit) {
	seated, _ := dp.passengers(l, permit.Seats)
	if len(seated) > 0 && seated[0].front().mostInBatch != permit.Most {
		// The line has changed since the request, and the batch is of the wrong size for those now at its front.
		seated = nil
	}
	dp.gate.Accept(dp.now, permit.ID, len(seated))
	// The gate may still count events of the lane, so it has to be told either way.
	l.asked = &gate.Request{}
	if len(seated) > 0 {
		l.failedNext = l.lineFor(seated[0].front()) == &l.fresh
	}
	seats := make([]gate.Permit, len(seated))
	for i, s := range seated {
		seats[i], s.permit = permit, &seats[i]
		permit.ID++
		dp.advance(s, false)
	}
	clear(seated)
}

// splitBatch makes an item's next batch smaller, if its last one failed in a way that any of its events may have
// caused. An event is rejected only once the target has refused it alone.
func (it *item) splitBatch(answer event.Answer) event.Answer {
	in := &answer.Batch
	refused := in.Shared() && answer.Verdict == event.VerdictRejected
	if refused {
		answer.Verdict, answer.Class = event.VerdictRetry, event.ClassUnavailable
		in.Most = in.Size / 2
	}
	if in.Shared() && !answer.TurnedAway && it.tries.Failures > 0 {
		it.limitBatch(in.Size / 2)
	}
	if in.Most > 0 {
		it.limitBatch(in.Most)
	}
	return answer
}

// limitBatch rounds down to a power of two, so that the events of different batches can go together again.
func (it *item) limitBatch(most int) {
	if most = 1 << (bits.Len(uint(most)) - 1); it.mostInBatch == 0 || most < it.mostInBatch { //nolint:gosec // A count is not negative.
		it.mostInBatch = most
	}
}
