package shard

import (
	"testing"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
)

func TestAClaimedForwardedRecordDoesNotWaitAgainForAnEndThatMoves(t *testing.T) {
	forwarded := Source{Topic: "forwarded"}
	feeds := []Feed{{Source: forwarded, Kind: ForwardSource, Lane: orders.Topic}, {Source: orders, Lane: orders.Topic}}
	for _, moved := range []bool{false, true} {
		b := newBench(t, nil)
		b.ledger.sum.Progress = &Progress{Partitions: 1, Claims: []Claim{{ID: 1, Source: forwarded, CustomerID: "ann", OrderID: "A", Version: 1}}}
		m := New(b.now, b.config, b.ledger, gate.New(gate.Config{}), Start{Fenced: b.now, Partitions: 1, Feeds: feeds})
		taken := m.Offer(b.now, forwarded, Input{Record: &event.Record{Value: []byte("ann A 1")}, After: 1_000_000, AfterMoved: moved})
		if m.Step(b.now); taken != moved || m.Inheriting() == moved {
			t.Errorf("with an end that moves: %t, it is taken: %t, and the lane is read beyond the window: %t", moved, taken, m.Inheriting())
		}
	}
}
