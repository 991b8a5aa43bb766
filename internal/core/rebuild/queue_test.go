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

func TestASoundQueueKeepsItsOrder(t *testing.T) {
	survey := NewSurvey(Config{Now: now, Shards: 1}, nil, func(int32, Fact) {})
	facts := []Fact{queued("B", 1, -3, event.Parked), queued("C", 1, -2, event.Unknown), queued("A", 1, -1, event.Unknown), queued("A", 2, 0, event.Parked)}
	opens := survey.Entries(0, slices.Values(facts)).Opens
	for want, key := range []string{"B:1", "C:1", "A:1", "A:2"} {
		if got := opens[key].Place.Index; got != int64(want) {
			t.Errorf("%s is at %d, want %d", key, got, want)
		}
	}
}
