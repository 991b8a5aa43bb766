package rebuild

import (
	"slices"
	"testing"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

func TestAClaimOnAVersionThatHasClosedSinceIsNotInherited(t *testing.T) {
	config := Config{Now: now, Shards: 1, Machine: shard.Config{Home: func(event.Event, int32) int32 { return 0 }}}
	config.From = written
	lane := lanes[0]
	var facts []Fact
	survey := NewSurvey(config, []Source{{Feed: shard.Feed{Source: lane, Lane: lane.Topic}, End: 3}}, func(_ int32, fact Fact) { facts = append(facts, fact) })
	survey.claims = []shard.Claim{
		{Source: lane, Offset: 1, CustomerID: "ann", OrderID: "A", Version: 1},
		{Source: lane, Offset: 2, CustomerID: "ann", OrderID: "B", Version: 1},
	}
	survey.TakeOutcome(0, event.Outcome{Key: "A:1", CustomerID: "ann", OrderID: "A", Version: 1, State: event.Confirmed, At: written})
	for offset, order := range []string{"A", "A", "B"} {
		e := event.Event{CustomerID: "ann", OrderID: order, OrderKey: order, Version: 1, Digest: uint64(offset + 1)}
		survey.TakeRecord(lane, shard.Input{Offset: int64(offset), Record: &event.Record{Timestamp: written}}, e, true)
	}
	survey.Entries(0, slices.Values(facts))
	if claims := survey.Progress(0).Claims; len(claims) != 1 || claims[0].OrderID != "B" {
		t.Errorf("got %+v, want only the claim on B:1", claims)
	}
}
