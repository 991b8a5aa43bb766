package shard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
)

func TestAClaimedForwardedRecordWaitsOnlyForWhatTheLastOwnerHadRead(t *testing.T) {
	forwarded := Source{Topic: "forwarded"}
	feeds := []Feed{{Source: forwarded, Kind: ForwardSource, Lane: orders.Topic}, {Source: orders, Lane: orders.Topic}}
	for name, marks := range map[string][]Mark{"an owner's ledger": {{Source: orders, Offset: 1}}, "a rebuilt ledger": nil} {
		b := newBench(t, nil)
		b.ledger.sum.Progress = &Progress{
			Partitions: 1, Claims: []Claim{{ID: 1, Source: forwarded, CustomerID: "ann", OrderID: "B", Version: 1}}, Notes: ProgressNotes{Read: marks},
		}
		m := New(b.now, b.config, b.ledger, gate.New(gate.Config{}), Start{Fenced: b.now, Partitions: 1, Feeds: feeds})
		copied := Input{Record: &event.Record{Value: []byte("ann B 1")}, After: 1_000_000, AfterMoved: true}
		if m.Offer(b.now, forwarded, copied) {
			t.Fatalf("%s: it is taken before the lane's record that went first", name)
		}
		m.Offer(b.now, orders, Input{Record: &event.Record{Value: []byte("ann A 1")}})
		taken := m.Offer(b.now, forwarded, copied)
		if m.Step(b.now); taken != (marks != nil) || m.Inheriting() == taken {
			t.Errorf("%s: after the lane's first record it is taken: %t, and the takeover reads on: %t", name, taken, m.Inheriting())
		}
	}
}

func TestAFullWindowTakesRecordsInRunsOnlyBeforeAQuickTarget(t *testing.T) {
	for callTime, want := range map[time.Duration]int64{time.Millisecond: 1000 / runsPerWindow, 25 * time.Millisecond: 1} {
		b := newBacklog(t, callTime)
		var before int64
		for range 2 {
			before = b.machine.Extent(orders).Next
			b.runUntil("the next record", func() bool { return b.machine.Extent(orders).Next > before })
		}
		if got := b.machine.Extent(orders).Next - before; got != want {
			t.Errorf("calls of %s: a run of %d records, want %d", callTime, got, want)
		}
	}
}

func TestAWindowThatALargeRecordHasLeftTakesMoreAlthoughTheRestIsStuck(t *testing.T) {
	b := newBench(t, func(c *Config) { c.Ordering, c.WindowBytes = ByCustomer, 256<<10 })
	b.tick, b.hanging["A0:1"] = time.Millisecond, true
	for i := range 30 {
		b.write(orders, fmt.Sprintf("ann A%d 1", i))
	}
	b.write(orders, "bob B 1 "+strings.Repeat("x", 300<<10), "cy C 1")
	if b.run(time.Second); b.state("C:1") != event.Confirmed {
		t.Errorf("the next customer is held up: %v were sent", b.sent)
	}
}
