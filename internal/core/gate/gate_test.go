package gate

import (
	"slices"
	"testing"
	"time"

	"github.com/eoio/eoio/internal/core/event"
)

var (
	start     = time.Unix(1_700_000_000, 0)
	confirmed = event.Answer{Verdict: event.VerdictConfirmed, Status: 200}
)

// rig is a gate with a clock, and every shard joined and leased.
type rig struct {
	*Gate
	t   testing.TB
	now time.Time
}

func newRig(t testing.TB, config Config, shards int32) *rig {
	r := &rig{Gate: New(config), t: t, now: start}
	for shard := range shards {
		r.Join(shard, shards, time.Time{})
		r.Lease(shard, start.Add(1000*time.Hour))
	}
	return r
}

func (r *rig) pass(d time.Duration) { r.now = r.now.Add(d) }

func (r *rig) must(request Request) Permit {
	r.t.Helper()
	permit, ok := r.Acquire(r.now, request)
	if !ok {
		r.t.Fatalf("%+v was refused: %+v", request, r.Status(r.now))
	}
	return permit
}

func (r *rig) mustWait(request Request) {
	r.t.Helper()
	if _, ok := r.Acquire(r.now, request); ok {
		r.t.Fatalf("%+v was granted: %+v", request, r.Status(r.now))
	}
}

func (r *rig) grants() []Notice {
	return slices.DeleteFunc(r.Poll(r.now), func(n Notice) bool { return !n.Granted })
}

func (r *rig) granted(shard int32) Permit {
	r.t.Helper()
	grants := r.grants()
	if len(grants) != 1 || grants[0].Shard != shard {
		r.t.Fatalf("granted %+v, want one permit for shard %d", grants, shard)
	}
	return grants[0].Permit
}

// saturate keeps every request waiting, ends the oldest call each time, and counts the permits.
func (r *rig) saturate(requests []Request, calls int) map[Request]int {
	served := map[Request]int{}
	var out []Permit
	for range calls {
		for _, request := range requests {
			if permit, ok := r.Acquire(r.now, request); ok {
				out = append(out, permit)
				served[request]++
			}
		}
		r.Finish(r.now, out[0].ID, Result{Began: r.now, Answer: confirmed})
		out = out[1:]
		for _, n := range r.grants() {
			out = append(out, n.Permit)
			served[Request{Shard: n.Shard, Lane: n.Permit.Lane}]++
		}
	}
	return served
}

func TestReserves(t *testing.T) {
	for _, test := range []struct{ slots, realtime, bulk int }{{10, 190, 700}, {1, 900, 50}} {
		r := newRig(t, Config{MaxInFlight: test.slots, Reserves: map[string]float64{"realtime": 0.2}}, 32)
		realtime := Request{Lane: "realtime"}
		var requests []Request
		for shard := range int32(32) {
			requests = append(requests, Request{Shard: shard, Lane: "bulk"})
		}
		served := r.saturate(append(requests, realtime), 1000)
		if served[realtime] < test.realtime || 1000-served[realtime] < test.bulk {
			t.Errorf("%+v: realtime got %d of 1000 calls", test, served[realtime])
		}
	}
}

func TestBorrowingNeedsALease(t *testing.T) {
	r := &rig{Gate: New(Config{MaxInFlight: 1}), t: t, now: start}
	r.Join(0, 2, time.Time{})
	r.Join(1, 2, time.Time{})
	if r.Lending(r.now, 0) {
		t.Fatal("lending with no demand")
	}
	r.mustWait(Request{Shard: 1})
	if !slices.Equal(r.Poll(r.now), []Notice{{Shard: 0}}) || !r.Lending(r.now, 0) {
		t.Fatal("the slot's shard was not asked to lend")
	}
	r.Lease(0, r.now.Add(999*time.Millisecond))
	r.mustWait(Request{Shard: 1})
	until := r.now.Add(time.Minute)
	r.Lease(0, until)
	permit := r.granted(1)
	if !permit.NotAfter.Equal(until) {
		t.Fatalf("NotAfter is %v", permit.NotAfter)
	}
	r.Return(r.now, permit.ID)
	r.now = r.Deadline()
	if r.now.Sub(start) != 2*time.Second || len(r.Poll(r.now)) != 1 || r.Lending(r.now, 0) {
		t.Fatal("lending did not end after 2 s, with a nudge")
	}
	r.mustWait(Request{Shard: 1})
}

func TestHeldSlotSurvivesLeavingAndJoining(t *testing.T) {
	r := newRig(t, Config{MaxInFlight: 1}, 1)
	permit, until := r.must(Request{}), start.Add(time.Minute)
	r.Withdraw(0)
	r.Poll(r.now)
	r.Finish(r.now, permit.ID, Result{Began: r.now, LingerUntil: until})
	if running, lingering := r.Idle(r.now, 0); running != 0 || lingering != 1 || len(r.Poll(r.now)) != 1 {
		t.Fatalf("running %d, lingering %d; want a hold and a nudge", running, lingering)
	}
	r.Leave(0)
	r.Join(0, 1, time.Time{})
	r.mustWait(Request{})
	r.now = until
	r.granted(0)
}

func TestRateIsTheInstancesShare(t *testing.T) {
	r := newRig(t, Config{MaxInFlight: 4, RateLimit: 100}, 4)
	r.Leave(3)
	calls := 0
	for r.now.Before(start.Add(10 * time.Second)) {
		if permit, ok := r.Acquire(r.now, Request{}); ok {
			calls++
			r.Finish(r.now, permit.ID, Result{Began: r.now, Answer: confirmed})
		} else {
			r.Poll(r.now)
			r.now = r.Deadline()
		}
	}
	if calls < 750 || calls > 755 {
		t.Fatalf("%d calls in 10 s at three quarters of 100/s", calls)
	}
}

func BenchmarkPermit(b *testing.B) {
	r := newRig(b, Config{MaxInFlight: 256}, 1024)
	var out []Notice
	for shard := range int32(1024) {
		if permit, ok := r.Acquire(r.now, Request{Shard: shard}); ok {
			out = append(out, Notice{Shard: shard, Permit: permit})
		}
	}
	for b.Loop() {
		r.pass(50 * time.Microsecond)
		r.Finish(r.now, out[0].Permit.ID, Result{Began: r.now, Answer: confirmed})
		r.Acquire(r.now, Request{Shard: out[0].Shard})
		out = append(out[1:], r.grants()...)
	}
}

func TestALowerCapTakesHoldAsCallsEnd(t *testing.T) {
	r := newRig(t, Config{MaxInFlight: 4}, 1)
	request := Request{Lane: "orders"}
	first, second := r.must(request), r.must(request)
	r.SetLimits(r.now, 1, 0)
	r.mustWait(request)
	r.Return(r.now, first.ID)
	r.mustWait(request)
	r.Return(r.now, second.ID)
	r.granted(0)
	r.mustWait(request)
	r.SetLimits(r.now, 2, 0)
	r.granted(0)
}

func TestOnlyALowerCapRevokesThePermitsThatAreOut(t *testing.T) {
	r := newRig(t, Config{MaxInFlight: 2}, 1)
	before := r.must(Request{Lane: "orders"})
	r.SetLimits(r.now, 4, 0)
	if r.Revoked(before.ID) {
		t.Error("a higher cap revoked a permit")
	}
	r.SetLimits(r.now, 3, 0)
	after := r.must(Request{Lane: "orders"})
	if !r.Revoked(before.ID) || r.Revoked(after.ID) {
		t.Errorf("revoked: from before the lower cap %t, from after it %t", r.Revoked(before.ID), r.Revoked(after.ID))
	}
}

func TestAShardKeepsItsSlotUntilAnotherIsOverdue(t *testing.T) {
	r := newRig(t, Config{MaxInFlight: 2}, 2)
	slow, quick := Request{Shard: 0, Lane: "orders"}, Request{Shard: 1, Lane: "orders"}
	own := r.must(quick)
	r.must(slow)
	r.mustWait(slow)
	var served []int32
	for range 4 {
		r.mustWait(quick)
		r.Finish(r.now, own.ID, Result{Began: r.now, Answer: confirmed})
		next := r.grants()[0]
		own, served = next.Permit, append(served, next.Shard)
	}
	if want := []int32{1, 1, 1, 0}; !slices.Equal(served, want) {
		t.Errorf("the free slot went to shards %v, want %v", served, want)
	}
}
