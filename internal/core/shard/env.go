package shard

import (
	"math/rand/v2"
	"time"

	"github.com/jpillora/backoff"
)

// env is what every part of a machine shares.
type env struct {
	config Config
	gate   Gate
	random *rand.Rand
	// now is the time of the latest input, and started that of the machine's making.
	now, started time.Time
	// out gathers the work that the next step returns.
	out Output
}

// backoff doubles with each failure, and is jittered so that events that failed together do not return together.
func (v *env) backoff(failures int) time.Duration {
	doubling := backoff.Backoff{Min: v.config.Backoff, Max: v.config.MaxBackoff}
	wait := max(doubling.ForAttempt(float64(failures-1)), time.Millisecond)
	return wait/2 + time.Duration(v.random.Int64N(int64(wait/2)+1))
}

func (v *env) wakeBy(at time.Time) {
	v.out.Wake = soonest(v.out.Wake, at)
}

// recoverable reports whether a claim without a result can be cleared up soon, and without a person.
func (v *env) recoverable() bool {
	return v.config.HasLookup && v.config.JobWithin == 0 || v.config.IdempotentFor > 0
}

// doubtWithin is how long after it started a call without an answer may take effect. It may have started a job.
func (v *env) doubtWithin() time.Duration { return v.config.EffectWithin + v.config.JobWithin }

// lastRepeat is the latest start of a call that would still take effect inside an idempotency window that began at since.
func (v *env) lastRepeat(since time.Time) time.Time {
	return since.Add(v.config.IdempotentFor - v.doubtWithin())
}

// rejectionHolds reports whether a rejected event keeps its place. Records without ids share no sequence worth holding.
func (v *env) rejectionHolds(s *sequence) bool {
	return v.config.OnReject == RejectHold && (!v.config.Ordering.Keyed() || s.id.Customer != "")
}

// weigh counts what the machine keeps of each event too, where a window is a share of the instance's memory.
func (v *env) weigh(l *lane) int {
	const itemBytes = 1 << 10
	if !v.config.Ordering.Keyed() {
		return l.bytes
	}
	return l.bytes + l.events*itemBytes
}

func (v *env) backlogged(l *lane) bool {
	return 2*l.events > v.config.WindowEvents || 2*v.weigh(l) > v.config.WindowBytes
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// soonest takes the zero time for never.
func soonest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
