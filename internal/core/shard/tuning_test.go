package shard

import (
	"testing"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
)

func TestALowerMaxBackoffShortensAWaitButNotARetryAfter(t *testing.T) {
	b := newBench(t, func(c *Config) { c.Backoff, c.MaxBackoff = time.Hour, time.Hour })
	b.answers["A:1"] = unavailable
	b.answers["B:1"] = event.Answer{Verdict: event.VerdictRetry, Class: event.ClassUnavailable, RetryAfter: time.Minute}
	b.write(orders, "ann A 1")
	b.write(urgent, "bob B 1")
	b.run(5 * time.Second)
	clear(b.answers)
	b.config.Backoff, b.config.MaxBackoff = time.Second, time.Second
	b.machine.Retune(b.now, b.config)
	b.run(2 * time.Second)
	b.expect("outcomes", b.outcomes, "A:1 confirmed")
	b.run(time.Minute)
	b.expect("outcomes", b.outcomes, "A:1 confirmed", "B:1 confirmed")
}

func TestSlotsAreLentAgainOnlyOnceALongerTimeoutIsCommitted(t *testing.T) {
	b := newBench(t, nil)
	b.hanging["A:1"] = true
	b.write(orders, "ann A 1")
	b.run(time.Second)
	// With nine shards and eight slots, the last has none of its own.
	b.gate.Join(8, 9, time.Time{})
	borrows := func() bool {
		permit, granted := b.gate.Acquire(b.now, gate.Request{Shard: 8, Lane: "other"})
		b.gate.Cancel(8, "other")
		b.gate.Return(b.now, permit.ID)
		return granted
	}
	if !borrows() {
		t.Fatal("the shard lends nothing")
	}
	b.machine.draft.commitNow()
	earlier := b.machine.Step(b.now).Commit
	b.config.EffectWithin *= 2
	b.machine.Retune(b.now, b.config)
	b.commit(earlier)
	if b.machine.Committed(b.now); borrows() {
		t.Error("a slot is lent although the ledger has the shorter timeout")
	}
	b.step()
	if progress, _ := b.ledger.Progress(); !borrows() || progress.EffectWithin != 2*exposure {
		t.Errorf("nothing is lent after the next commit, which has %s", progress.EffectWithin)
	}
}

func TestASlotThatWasLeasedBeforeALongerTimeoutIsNotBorrowed(t *testing.T) {
	b := newBench(t, nil)
	b.hanging["A:1"] = true
	// With eight shards and eight slots, the shard's own is taken, and another shard lends one.
	b.gate.Join(0, 8, time.Time{})
	b.gate.Join(1, 8, time.Time{})
	b.write(orders, "ann A 1")
	b.run(time.Second)
	b.gate.Lease(1, b.now.Add(ClaimLifetime-time.Millisecond))
	b.config.EffectWithin *= 2
	b.machine.Retune(b.now, b.config)
	b.write(urgent, "bob B 1")
	b.run(time.Second)
	b.expect("sent", b.sent, "A:1")
	b.gate.Lease(1, b.now.Add(ClaimLifetime))
	b.run(time.Second)
	b.expect("sent", b.sent, "A:1", "B:1")
}
