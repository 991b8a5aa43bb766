package sim

import (
	"slices"
	"strings"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

// retracted stands for the tombstone of an outcome.
const retracted event.State = "retracted"

// checkEffect runs just before a fact takes effect.
func (w *world) checkEffect(f *fact) {
	if f.applied && !w.undone(f) {
		w.fail(NoSecondEffect, "%s takes effect again", f.key)
	}
	if later := f.laterApplied(); later != nil && (!later.denied || w.kafka.outcomes[later.key] == event.Confirmed) {
		w.fail(InOrder, "%s takes effect after %s", f.key, later.key)
	}
	if w.target.restored {
		if f.spared {
			w.fail(NoSecondEffect, "the replay brings back %s of an order that was removed", f.key)
		}
		w.saw(sawResent, f.key)
		return
	}
	if state := w.kafka.outcomes[f.key]; state.Closed() {
		w.fail(TrueOutcomes, "%s takes effect although it is %s", f.key, state)
	}
	if w.mayBeOvertaken(f) {
		return
	}
	if latest := w.traffic.latest[f.stream]; latest > f.rank {
		w.fail(InOrder, "%s takes effect after %s, which was written later", f.key, w.traffic.written[latest-1].content.fact.key)
	}
	w.traffic.latest[f.stream] = f.rank
}

// undone reports a denied removal whose order an earlier version has made again, so that it has something new to remove.
func (w *world) undone(f *fact) bool {
	madeAgain := func(other *fact) bool { return other.applied && other.appliedAt > f.appliedAt }
	return f.removes && f.denied && !w.settings.marksRemoved && slices.ContainsFunc(f.order.facts, madeAgain)
}

func (f *fact) laterApplied() *fact {
	for _, other := range f.order.facts[f.version:] {
		if other.applied {
			return other
		}
	}
	return nil
}

// leftRemoved reports whether the order ends in a removal and the target has nothing of it, which is as good as a replay.
func (o *order) leftRemoved() bool {
	return o.facts[len(o.facts)-1].removes && !slices.ContainsFunc(o.facts, func(f *fact) bool { return f.applied })
}

// mayBeOvertaken reports whether the settings let a sequence move on without the fact.
func (w *world) mayBeOvertaken(f *fact) bool {
	policy := w.settings.machine.OnReject
	if f.loose || policy == shard.RejectHold {
		return f.loose
	}
	return f.rejected || policy == shard.RejectHoldOrder && f.order.rejected || w.settings.needsDocument && f.version > 1
}

// checkNoGuess fails a call that repeats one in doubt, even if it is lucky enough to do no harm.
func (w *world) checkNoGuess(c *call) {
	config, f := &w.settings.machine, c.content.fact
	if c.resend = f.inDoubt; !c.resend {
		f.inDoubt, f.doubtSince = true, w.now
	} else if config.IdempotentFor == 0 || w.now+c.effectWithin+config.JobWithin > f.doubtSince+config.IdempotentFor+maxDrift {
		w.fail(NoGuessing, "%s is sent again, and nothing has shown what became of the call at %s", f.key, f.lastCall.began)
	}
	f.lastCall = c
}

// checkAsked fails a call that repeats one which reached the target, if the lookup could have been asked and was not.
func (w *world) checkAsked(c *call) {
	config, f := &w.settings.machine, c.content.fact
	first := f.unaskedBy
	if first == nil || !config.HasLookup || c.resend || w.target.restored {
		return
	}
	if first.resubmits != c.resubmits || first.mapping != c.mapping || config.IdempotentFor == 0 || w.now+c.effectWithin > first.began+config.IdempotentFor+maxDrift {
		w.fail(NoGuessing, "%s is sent again, and the lookup was not asked about the call at %s", f.key, first.began)
	}
}

// checkCap counts a call until its answer. One that timed out, or whose caller has died, counts until the target has
// dealt with its event.
func (w *world) checkCap(started *call) {
	t := &w.target
	t.running = append(slices.DeleteFunc(t.running, func(c *call) bool {
		f := c.content.fact
		dealtWith := f.applied || slices.Contains(f.refusals, c.resubmits)
		lingers := c.answer.Class == event.ClassTimeout && w.now < c.arrives && !dealtWith
		return w.now >= c.answered && !lingers || c.caller.dead && dealtWith
	}), started)
	if limit, calls := w.capFor(t.running), countCalls(t.running); calls > limit {
		w.fail(NeverOverrun, "%s makes %d calls at once, and the cap is %d", started.content.fact.key, calls, limit)
	} else if calls == limit && limit > 1 {
		w.saw(sawFullCap, "")
	}
}

// checkOutcome compares what users are told with the books.
func (w *world) checkOutcome(outcome *event.Outcome) {
	key, state := outcome.Key, outcome.State
	before := w.kafka.outcomes[key]
	w.kafka.outcomes[key] = state
	w.countOutcome(outcome)
	w.checkNumber(outcome)
	f := w.traffic.byKey[key]
	// A resend repeats a removal if the target still has the order.
	removesAgain := f != nil && w.operator.runs > 0 && w.undone(f) && before == event.Confirmed && state == event.Confirmed
	// A replay that resends may reject again a bad record that was skipped out of turn.
	if before.Closed() && !removesAgain && !w.target.restored && (w.operator.runs == 0 && !w.loss.over || key[0] != '@') && !w.passesKeyOn(outcome) {
		w.fail(TrueOutcomes, "%s was %s and is now %s", key, before, state)
	}
	if f == nil {
		return
	}
	w.checkJobOutcome(f, outcome)
	w.checkDeadline(f, outcome)
	if outcome.Class == event.ClassBusiness && strings.HasPrefix(outcome.Reason, notItsFault) {
		w.fail(TrueOutcomes, "%s is rejected for the refusal of a batch that it shared", key)
	}
	if state == event.Rejected {
		f.rejected, f.order.rejected = true, true
	}
	if outcome.By == event.ByImport {
		w.imported(f)
	}
	if w.target.restored {
		if state == event.Rejected || state == event.Skipped {
			f.owed = false
		}
		return
	}
	switch {
	case f.forgotten && (state != event.Stale || f.laterApplied() != nil):
		// Nothing is left to say with which content it took effect, or that it did after it was rejected.
	case state == event.Confirmed && outcome.Removes != f.removes:
		w.fail(TrueOutcomes, "%s is confirmed with removes: %t", key, outcome.Removes)
	case state == event.Confirmed && f.appliedBy != nil && outcome.Status != "" && outcome.Status != f.appliedBy.content.event.Status:
		w.fail(TrueOutcomes, "%s is confirmed with content that the target does not have", key)
	case f.denied && state != event.Confirmed:
		// Only a second send is preceded by a lookup. What else becomes of the event is for reconciliation to find.
	case state == event.Confirmed && !f.applied, (state == event.Stale || state == event.Skipped) && f.applied:
		w.fail(TrueOutcomes, "%s is %s, and the books say applied: %t", key, state, f.applied)
	case state == event.Rejected && f.applied && w.operator.runs == 0:
		w.fail(TrueOutcomes, "%s is rejected although it took effect", key)
	case state == event.Stale && f.laterApplied() == nil:
		w.fail(NothingLost, "%s is stale although no later version took effect", key)
	case state == event.Stale && w.wasOvertaken(f):
		w.fail(InOrder, "%s is stale because a version that was written behind it went first", key)
	}
}

// wasOvertaken reports that only versions behind the fact in its own stream have taken effect. An overtaken version
// is never sent, so no effect shows it.
func (w *world) wasOvertaken(f *fact) bool {
	if w.mayBeOvertaken(f) || w.operator.runs > 0 || w.settings.losesLedger {
		return false
	}
	return !slices.ContainsFunc(f.order.facts[f.version:], func(later *fact) bool {
		return later.applied && (later.loose || later.imported || later.stream != f.stream || later.rank < f.rank)
	})
}

// passesKeyOn reports the rejection of a second record at one origin, which takes over the key of the closed first, once.
func (w *world) passesKeyOn(outcome *event.Outcome) bool {
	records := slices.DeleteFunc(slices.Clone(w.traffic.written), func(r *written) bool { return r.origin.String() != outcome.Key || r.passedKeyOn })
	if outcome.State != event.Rejected || len(records) < 2 {
		return false
	}
	records[0].passedKeyOn = true
	return true
}

func (w *world) countOutcome(outcome *event.Outcome) {
	switch {
	case outcome.State == event.Stale:
		w.saw(sawStale, outcome.Key)
	case outcome.State == event.Skipped:
		w.saw(sawSkipped, outcome.Key)
	case outcome.By == event.ByLookup:
		w.saw(sawFound, outcome.Key)
	case outcome.By == event.ByOperator:
		w.saw(sawApplied, outcome.Key)
	case outcome.State == event.Confirmed && outcome.Resubmits > 0:
		w.saw(sawResubmitted, outcome.Key)
	}
}

// imported publishes the event that has just been imported, which must now count as a duplicate.
func (w *world) imported(f *fact) {
	w.saw(sawImport, f.key)
	if index := slices.IndexFunc(w.operator.imports, func(c *content) bool { return c.fact == f }); index >= 0 {
		w.planRecord(w.operator.imports[index], f.stream, w.lag())
		w.operator.imports = slices.Delete(w.operator.imports, index, index+1)
	}
}

func (w *world) drained() bool {
	if w.traffic.unwritten > 0 || len(w.operator.imports)+len(w.operator.stages) > 0 || w.operator.replays != [maxShards]*shard.Command{} || !w.grown() ||
		w.settings.losesLedger && !w.loss.over || w.erasing.step != nil {
		return false
	}
	for _, d := range w.kafka.shards {
		if progress := d.store.progress; progress == nil || len(progress.Claims) > 0 || len(d.store.opens) > 0 {
			return false
		}
	}
	for _, f := range w.traffic.facts {
		if f.lastCall != nil && w.now <= f.lastCall.began+w.settings.doubtWithin() {
			return false
		}
	}
	return w.kafka.caughtUp()
}

// forgotten reports whether so many later versions are closed that a fact can only count as a duplicate.
func (w *world) forgotten(f *fact) bool {
	const remembered = 64
	later := slices.DeleteFunc(slices.Clone(f.order.facts[f.version:]), func(other *fact) bool { return !w.kafka.outcomes[other.key].Closed() })
	return len(later) >= remembered
}

// checkEnd accounts for every record and every effect, once nothing is open.
func (w *world) checkEnd() {
	w.checkCounters()
	outcomes := w.kafka.outcomes
	for _, record := range w.traffic.written {
		key := record.content.fact.key
		if record.content.flaw == garbled {
			key = record.origin.String()
		}
		if state := outcomes[key]; !state.Closed() && state != retracted && (state != "" || !record.excused && !w.forgotten(record.content.fact)) {
			w.fail(NothingLost, "%s, written to %s, ends as %q", key, record.origin, state)
		}
	}
	for _, f := range w.traffic.facts {
		switch {
		case f.applied && outcomes[f.key] != event.Confirmed && !w.target.restored && !f.denied && !f.forgotten:
			w.fail(TrueOutcomes, "%s took effect and ends as %q", f.key, outcomes[f.key])
		case f.owed && !f.applied && (f.laterApplied() == nil || f.order.inOneStream && !w.mayBeOvertaken(f)) && !f.order.leftRemoved():
			w.fail(NothingLost, "the replay did not bring back %s", f.key)
		}
	}
}
