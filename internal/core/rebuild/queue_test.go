package rebuild

import (
	"slices"
	"testing"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

func queued(order string, version, index int64, state event.State) Fact {
	e := event.Event{CustomerID: "ann", OrderID: order, OrderKey: order, Version: version}
	place := shard.Place{Sequence: shard.SequenceID{Lane: "orders"}, Index: index}
	open := shard.Open{ID: e.Key(), Event: e, State: state, Queued: true, Place: place}
	return Fact{Letter: &shard.Letter{Open: open, Record: &event.Record{}}}
}

func TestUnknownEventGoesBeforeOneThatWaitsForIt(t *testing.T) {
	survey := NewSurvey(Config{Now: now, Shards: 1}, nil, func(int32, Fact) {})
	facts := []Fact{queued("A", 2, -1, event.Received), queued("A", 1, 0, event.Unknown)}
	opens := survey.Entries(0, slices.Values(facts)).Opens
	if unknown, waiting := opens["A:1"].Place.Index, opens["A:2"].Place.Index; unknown > waiting {
		t.Errorf("the unknown event is at %d, behind the one at %d that waits for it", unknown, waiting)
	}
}

func TestUnknownEventsKeepTheirOrderWhenOneGoesBackToTheHead(t *testing.T) {
	survey := NewSurvey(Config{Now: now, Shards: 1}, nil, func(int32, Fact) {})
	facts := []Fact{queued("B", 1, -2, event.Unknown), queued("A", 1, -1, event.Unknown), queued("A", 2, 0, event.Parked)}
	opens := survey.Entries(0, slices.Values(facts)).Opens
	if earlier, later := opens["B:1"].Place.Index, opens["A:1"].Place.Index; earlier > later {
		t.Errorf("the earlier event is at %d, behind the later one at %d", earlier, later)
	}
}
