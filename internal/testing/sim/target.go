package sim

import (
	"slices"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

// target is the ERP. A call takes effect within the exposure of its start, or never.
type target struct {
	lastEffectAt time.Duration
	running      []*call
	effects      []*fact
	jobs         []*job
	// restored is set once it has lost effects.
	restored                bool
	downUntil, blindedUntil time.Duration
}

// books is the truth about one fact.
type books struct {
	applied   bool
	appliedAt time.Duration
	appliedBy *call
	// refusals lists the resubmission counts under which the target has stored an error.
	refusals []int
	// lastCall is in doubt, or an earlier one since doubtSince is, until something shows what became of them.
	lastCall   *call
	inDoubt    bool
	doubtSince time.Duration
	// owed is set for a lost effect that a replay has to bring back.
	owed bool
	// spared is set for a lost effect that a replay must not bring back, because its order was removed later.
	spared bool
	// denied is set once an answer has said that a call had no effect, although it had.
	denied bool
	// unaskedBy is the first call that reached the target and failed since the lookup was last asked.
	unaskedBy *call
	// askedAt is when the lookup or a person last spoke. A frozen owner may hear an older answer after that.
	askedAt time.Duration
	// calls counts them all, and safeAt is when none can take effect any more.
	calls             int
	firstCall, safeAt time.Duration
	// job is the latest one.
	job *job
}

type call struct {
	content   *content
	resubmits int
	// arrives is when the target deals with it, and zero if it never does.
	began, arrives, answered time.Duration
	answer                   event.Answer
	// resend says that an earlier call was in doubt, and stored that the answer is the one kept under the key.
	resend, stored bool
	// fenced says that the shard had a newer owner when the call began.
	fenced bool
	job    *job
	caller *instance
	// These are the caller's settings when it began.
	timeout, effectWithin time.Duration
	mapping               string
	// leaves is false for a call that ends before any request. sharesWith is the first call of its batch.
	leaves     bool
	sharesWith *call
}

var (
	unavailable = event.Answer{Verdict: event.VerdictRetry, Class: event.ClassUnavailable, Status: 503}
	refused     = event.Answer{Verdict: event.VerdictRejected, Class: event.ClassBusiness, Status: 422}
	timedOut    = event.Answer{Class: event.ClassTimeout}
	// turnedAway are answers from in front of the target, which say nothing about earlier calls.
	turnedAway = []event.Answer{
		unavailable,
		{Verdict: event.VerdictRetry, Class: event.ClassUnavailable, Status: 429, RetryAfter: 3 * time.Second, TurnedAway: true},
		{Verdict: event.VerdictRetry, Class: event.ClassUnreachable, TurnedAway: true},
		{Verdict: event.VerdictMisconfigured, Class: event.ClassMisconfigured, Status: 401, TurnedAway: true},
		{Verdict: event.VerdictRejected, Class: event.ClassBusiness, Status: 404, Suspicious: true, Blanket: true},
	}
	// untrusted has a redirect and a login page too.
	untrusted = []event.Answer{
		timedOut, timedOut, timedOut, {Class: event.ClassConnectionLost}, {Class: event.ClassServerError, Status: 500},
		{Class: event.ClassServerError, Status: 302}, {Class: event.ClassServerError, Status: 200},
	}
	accepted = event.Answer{Class: event.ClassServerError, Status: 202, Unnumbered: true}
)

// call starts a request. Its answer is complete by the time that it is due.
func (w *world) call(t *tenure, request event.Request) *call {
	c := w.admit(t, request)
	if c.leaves {
		w.decideFate(c)
		w.checkCap(c)
	}
	return c
}

// admit checks that an event may be sent.
func (w *world) admit(t *tenure, request event.Request) *call {
	s := &w.settings
	c := &call{content: w.traffic.content(request.Event.Body), resubmits: request.Resubmits, began: w.now, answered: w.now, caller: t.instance}
	if c.content == nil || c.content.flaw >= invalid || c.content.fact.key != request.Event.Key() {
		w.fail(SoundCalls, "%s sends %s with a body that is not a valid one of its own", t.name, request.Event.Key())
		return c
	}
	f := c.content.fact
	if s.needsDocument && f.version > 1 && request.Document == "" {
		c.answer = event.Answer{Verdict: event.VerdictEarly, TurnedAway: true, NeedsDocument: true}
		return c
	}
	if w.trace != nil {
		w.tracef("%s calls %s", t.name, f.key)
	}
	c.fenced = t.isFenced()
	w.takeTerms(t, c, request)
	w.checkNoGuess(c)
	w.checkAsked(c)
	c.leaves = true
	return c
}

func (w *world) latency(c *call) time.Duration {
	return time.Millisecond + w.within(min(pick(w, 50*time.Millisecond, 50*time.Millisecond, c.timeout), w.settings.slowestCall, c.timeout-2*time.Millisecond))
}

func (w *world) decideFate(c *call) {
	s := &w.settings
	latency := w.latency(c)
	c.answered = w.now + latency
	poisoned := c.content.flaw == poisonous && w.faults.active
	switch {
	case w.now < w.target.downUntil || poisoned:
		c.answer = unavailable
	case !w.faults.active || !w.percent(w.faults.callChance):
		c.arrives = w.now + 1 + w.within(latency-2)
		w.after(c.arrives-w.now, func() { c.answer = w.serve(c) })
	case s.deceives && w.percent(40) && w.lookupCanTell(c.content.fact):
		w.deceive(c, latency)
	case w.percent(30):
		if c.answer = pick(w, turnedAway...); !s.machine.StoresErrors && w.percent(25) {
			c.answer = refused
		}
	default:
		if c.answer = pick(w, untrusted...); c.answer.Class == event.ClassTimeout {
			c.answered = w.now + c.timeout
		}
		w.maybeArrive(c, latency)
	}
}

// maybeArrive lets most calls without a trusted answer reach the target, up to the last moment.
func (w *world) maybeArrive(c *call, latency time.Duration) {
	if w.percent(70) {
		limit := c.effectWithin - time.Millisecond
		c.arrives = w.now + pick(w, 1+w.within(latency), 1+w.within(limit), limit)
		w.after(c.arrives-w.now, func() { w.serve(c) })
	}
}

// lookupCanTell is false for a removal that leaves nothing to go by, or that wipes out the only trace of a denied effect.
func (w *world) lookupCanTell(f *fact) bool {
	confirmed := func(earlier *fact) bool { return w.kafka.outcomes[earlier.key] == event.Confirmed }
	unnoticed := func(earlier *fact) bool {
		return earlier != f && earlier.denied && !w.kafka.outcomes[earlier.key].Closed()
	}
	return !f.removes || slices.ContainsFunc(f.order.facts, confirmed) && !slices.ContainsFunc(f.order.facts, unnoticed)
}

// deceive books a call and says that it did not, or takes it as a job that runs long after the exposure.
func (w *world) deceive(c *call, latency time.Duration) {
	f, limit := c.content.fact, w.settings.machine.EffectWithin-time.Millisecond
	if c.arrives = w.now + 1 + w.within(latency-2); f.version == 1 && c.content.flaw == flawless && !c.resend && !f.applied && w.percent(20) {
		c.answer, c.arrives = accepted, w.now+limit
		w.after(limit, func() {
			// A 202 that its caller never recorded is a lost answer like any other, with the same limit.
			if open := w.kafka.shards[home(c.content.event, w.kafka.layout.partitions)].store.opens[f.key]; open != nil && open.Notes.Accepted {
				w.after(w.within(2*limit), func() { w.serve(c) })
			} else {
				w.serve(c)
			}
		})
		return
	}
	w.after(c.arrives-w.now, func() {
		if c.answer = w.serve(c); c.answer.Verdict == event.VerdictConfirmed {
			w.saw(sawDeniedEffect, f.key)
			if c.answer, f.denied = unavailable, true; !w.settings.machine.StoresErrors {
				c.answer = pick(w, unavailable, refused, event.Answer{Verdict: event.VerdictRejected, Class: event.ClassBusiness, Status: 410, Effect: f.effect()})
			}
		}
	})
}

// serve is the target dealing with a request that has reached it.
func (w *world) serve(c *call) event.Answer {
	if answer, later := w.takeAsJob(c); later {
		return answer
	}
	config, f := &w.settings.machine, c.content.fact
	confirmed := event.Answer{Verdict: event.VerdictConfirmed, Status: 200, Document: f.order.id, Effect: f.effect()}
	if w.settings.givesNoNumbers {
		confirmed.Document = ""
	}
	switch {
	case f.applied && !f.imported && f.appliedBy.resubmits == c.resubmits && config.IdempotentFor > 0 && w.now <= f.appliedAt+config.IdempotentFor+maxDrift:
		w.saw(sawDroppedRepeat, f.key)
		return confirmed
	case c.content.flaw == refusable || slices.Contains(f.refusals, c.resubmits):
		if c.stored = config.StoresErrors; c.stored {
			f.refusals = append(f.refusals, c.resubmits)
		}
		return refused
	}
	if w.now > c.answered {
		w.saw(sawLateEffect, f.key)
	}
	if w.trace != nil {
		w.tracef("target applies %s", f.key)
	}
	w.checkEffect(f)
	f.applied, f.appliedAt, f.appliedBy, w.target.lastEffectAt = true, w.now, c, w.now
	w.target.effects = append(w.target.effects, f)
	return confirmed
}

// heard notes what an answer tells its caller.
func (w *world) heard(t *tenure, c *call) {
	f, verdict := c.content.fact, c.answer.Verdict
	if w.trace != nil {
		w.tracef("%s hears %s: %s %s", t.name, f.key, verdictNames[verdict], c.answer.Class)
	}
	if verdict == event.VerdictStarted {
		return
	}
	if c.stored && c.resend && verdict == event.VerdictRejected {
		w.saw(sawStoredError, f.key)
	}
	if f.lastCall == c && verdict != event.VerdictUnknown && (!c.resend || c.stored || verdict == event.VerdictConfirmed) {
		f.inDoubt = false
	}
	if f.unaskedBy == nil && f.askedAt <= c.answered && !c.answer.TurnedAway && verdict != event.VerdictUnknown && verdict != event.VerdictConfirmed && !c.resend {
		f.unaskedBy = c
	}
}

// restoreBackup makes the target forget all effects but the first few.
func (w *world) restoreBackup(kept int, mode shard.ResendMode) {
	w.target.restored = true
	for _, f := range w.target.effects[kept:] {
		f.books = books{owed: !f.order.muddled && !f.order.rejected && !w.settings.needsDocument}
		if last := f.order.facts[len(f.order.facts)-1]; last.removes && mode == shard.ResendMissing && w.kafka.outcomes[last.key] == event.Confirmed {
			// The removal itself is owed only where the backup still has the order.
			f.spared = f != last
			f.owed = f.owed && f == last && slices.ContainsFunc(f.order.facts, func(earlier *fact) bool { return earlier != f && earlier.applied })
		}
	}
	w.target.effects = w.target.effects[:kept]
}
