package rebuild

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

var (
	now     = time.Unix(1_900_000_000, 0)
	written = now.Add(-time.Minute)
	lanes   = []shard.Source{{Topic: "orders"}, {Topic: "urgent"}}
)

// sighted is a record of the order A. All are written in the same millisecond, as those of one batch are.
type sighted struct {
	lane   int
	offset int64
	id     string
}

// rebuildOrder takes the offsets at which the versions 1, 2 and so on were confirmed, or -1 for a missing outcome.
// Their event ids are e1, e2 and so on.
func rebuildOrder(config Config, start int64, confirmed []int64, records ...sighted) (*shard.Order, shard.Position) {
	config.Now, config.From, config.Shards, config.RememberFor = now, now.Add(-time.Hour), 1, 24*time.Hour
	config.Machine.Home = func(event.Event, int32) int32 { return 0 }
	var sources []Source
	for _, lane := range lanes {
		sources = append(sources, Source{Feed: shard.Feed{Source: lane, Lane: lane.Topic}, Start: start, End: 100})
	}
	var facts []Fact
	survey := NewSurvey(config, sources, func(_ int32, fact Fact) { facts = append(facts, fact) })
	if confirmed != nil {
		survey.TakeOutcome(0, event.Outcome{Key: "B:1", CustomerID: "bob", OrderID: "B", Version: 1, State: event.Confirmed, At: written})
	}
	for i, offset := range confirmed {
		if offset < 0 {
			continue
		}
		outcome := event.Outcome{
			Key: event.Key("A", int64(i+1)), CustomerID: "ann", OrderID: "A", Version: int64(i + 1), State: event.Confirmed, At: written,
			Origin: event.Origin{Topic: lanes[0].Topic, Offset: offset}, Written: written,
		}
		if records[0].id != "" {
			outcome.EventID = fmt.Sprint("e", i+1)
		}
		survey.TakeOutcome(0, outcome)
	}
	for i, r := range records {
		e := event.Event{CustomerID: "ann", OrderID: "A", Version: event.NoVersion, ID: r.id, Digest: uint64(i + 1)}
		if !config.Machine.ByArrival {
			e.OrderKey, e.Version = "A", int64(i+1)
		}
		record := &event.Record{Origin: event.Origin{Topic: lanes[r.lane].Topic, Offset: r.offset}, Timestamp: written}
		survey.TakeRecord(lanes[r.lane], shard.Input{Offset: r.offset, Record: record}, e, true)
	}
	return survey.Entries(0, slices.Values(facts)).Orders["A"], survey.Progress(0).Positions[0]
}

func describe(order *shard.Order, position shard.Position) string {
	var parts []string
	for _, a := range order.Notes.Arrivals {
		parts = append(parts, fmt.Sprintf("%d@%d", a.Version, a.Origin.Offset))
	}
	for _, a := range order.Notes.Dropped {
		parts = append(parts, fmt.Sprintf("person@%d", a.Origin.Offset))
	}
	for _, v := range order.Notes.Unverified {
		parts = append(parts, fmt.Sprint(map[bool]string{false: "ask ", true: "guess "}[v.Guessed], v.Number))
	}
	return strings.Join(append(parts, fmt.Sprint("next ", order.NextNumber()), fmt.Sprint("read ", position.Offset)), ", ")
}

func TestRecordsGetTheirNumbersBackOrGoToAPerson(t *testing.T) {
	byArrival := Config{Machine: shard.Config{ByArrival: true}}
	mirrored := Config{Machine: byArrival.Machine, Moved: true}
	for name, c := range map[string]struct {
		config    Config
		start     int64
		confirmed []int64
		records   []sighted
		want      string
	}{
		"the outcomes know all":   {byArrival, 0, []int64{5, 6}, []sighted{{0, 5, ""}, {0, 6, ""}}, "1@5, 2@6, next 3, read 100"},
		"one is unread":           {byArrival, 0, []int64{5}, []sighted{{0, 5, ""}, {0, 6, ""}}, "1@5, 2@6, ask 2, next 3, read 6"},
		"the first has expired":   {byArrival, 6, []int64{5}, []sighted{{0, 6, ""}}, "1@5, 2@6, ask 2, next 3, read 6"},
		"a mirror shifts offsets": {mirrored, 0, []int64{5, 6}, []sighted{{0, 6, ""}, {0, 7, ""}, {0, 8, ""}}, "1@6, 2@7, 3@8, ask 3, next 4, read 8"},
		"a new order":             {byArrival, 0, []int64{}, []sighted{{0, 5, ""}}, "1@5, ask 1, next 2, read 5"},
		"perhaps an old order":    {byArrival, 3, []int64{}, []sighted{{0, 5, ""}}, "1@5, guess 1, next 2, read 5"},
		"only the lane is left":   {mirrored, 0, nil, []sighted{{0, 5, ""}, {0, 6, ""}}, "person@6, guess 1, guess 2, next 3, read 5"},
		"two lanes":               {byArrival, 0, []int64{5}, []sighted{{0, 5, ""}, {0, 6, ""}, {1, 2, ""}}, "1@5, person@6, person@2, ask 2, ask 3, next 4, read 6"},
		"an outcome is missing":   {byArrival, 5, []int64{7}, []sighted{{0, 6, "e0"}, {0, 7, "e1"}}, "1@7, person@6, next 2, read 6"},
		"a gap in a batch":        {byArrival, 0, []int64{-1, 6}, []sighted{{0, 5, ""}, {0, 6, ""}, {0, 7, ""}}, "2@6, 3@7, person@5, ask 3, next 4, read 5"},
		"a gap in a mirror":       {mirrored, 0, []int64{-1, 6}, []sighted{{0, 6, ""}, {0, 7, ""}}, "2@-1, person@7, ask 3, ask 4, next 5, read 6"},
		"an id is repeated":       {byArrival, 0, []int64{5}, []sighted{{0, 5, "e1"}, {0, 6, "e1"}, {0, 7, "e2"}, {0, 8, "e2"}}, "1@5, 2@7, ask 2, next 3, read 7"},
		"under another version":   {Config{}, 0, []int64{5}, []sighted{{0, 5, "e1"}, {0, 6, "e1"}}, "1@5, next 2, read 100"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := describe(rebuildOrder(c.config, c.start, c.confirmed, c.records...)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnEventOfWhichOnlyTheOutcomeIsLeftGoesFirstAndKeepsItsOrigin(t *testing.T) {
	config := Config{Now: now, Shards: 1, Machine: shard.Config{ByArrival: true, Home: func(event.Event, int32) int32 { return 0 }}}
	var facts []Fact
	survey := NewSurvey(config, []Source{{Feed: shard.Feed{Source: lanes[0], Lane: lanes[0].Topic}}}, func(_ int32, fact Fact) { facts = append(facts, fact) })
	origin := event.Origin{Topic: lanes[0].Topic, Offset: 5}
	survey.TakeOutcome(0, event.Outcome{
		Key: "A:1", CustomerID: "ann", OrderID: "A", Version: 1, State: event.Parked, Resubmits: 1, At: now,
		Origin: origin, Written: written, EventID: "e1",
	})
	behind := shard.Open{ID: "B:1", State: event.Parked, Queued: true, Place: shard.Place{Sequence: shard.SequenceID{Lane: lanes[0].Topic}, Index: -1}}
	facts = append(facts, Fact{Letter: &shard.Letter{Open: behind, Record: &event.Record{}}})
	open := survey.Entries(0, slices.Values(facts)).Opens["A:1"]
	if open == nil || open.Place.Index != 0 || open.Origin != origin || !open.Written.Equal(written) || open.Notes.EventID != "e1" {
		t.Errorf("got %+v, want first in its queue the event e1 that was written to %s at %s", open, origin, written)
	}
}

func TestNumbersFollowTheOffsetsRatherThanTheSightings(t *testing.T) {
	order, _ := rebuildOrder(Config{Machine: shard.Config{ByArrival: true}}, 0, []int64{0}, sighted{offset: 0}, sighted{offset: 4}, sighted{offset: 3})
	var offsets []int64
	for _, arrival := range order.Notes.Arrivals {
		offsets = append(offsets, arrival.Origin.Offset)
	}
	if want := []int64{0, 3, 4}; !slices.Equal(offsets, want) {
		t.Errorf("the versions 1 to 3 are at the offsets %v, want %v", offsets, want)
	}
}
