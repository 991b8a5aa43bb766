package rebuild

import (
	"slices"
	"testing"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

var home, forwarded, added = shard.Source{Topic: "orders"}, shard.Source{Topic: "orders.forward"}, shard.Source{Topic: "orders", Partition: 1}

func surveyWithForwarding() *Survey {
	feed := func(source shard.Source, kind shard.SourceKind) Source {
		return Source{Feed: shard.Feed{Source: source, Kind: kind, Lane: "orders"}, End: 20}
	}
	return NewSurvey(Config{Now: now, Shards: 1}, []Source{feed(forwarded, shard.ForwardSource), feed(home, shard.LaneSource), feed(added, shard.LaneSource)}, nil)
}

func seen(source shard.Source, offset int64, order string) Fact {
	e := queued(order, 1, 0, event.Parked).Letter.Open.Event
	return Fact{Sighting: &Sighting{Source: source, Offset: offset, Content: Content{WrittenMillis: now.UnixMilli()}, Event: e, Valid: true}}
}

func TestALetterWhoseCopyTheMirrorLacksFollowsTheDroppedOneBeforeIt(t *testing.T) {
	survey, copied := surveyWithForwarding(), seen(forwarded, 0, "B")
	copied.Sighting.After = 10
	facts := []Fact{queued("B", 1, 0, event.Parked), queued("C", 1, 1, event.Parked), seen(added, 0, "B"), seen(added, 1, "C"), copied, seen(home, 9, "A")}
	if opens := survey.Entries(0, slices.Values(facts)).Opens; len(opens) > 0 || !survey.bySource[added].isPending(1) {
		t.Errorf("%d letters stay, and C's original is read again: %t", len(opens), survey.bySource[added].isPending(1))
	}
}

func TestTheLetterOfAForwardedRecordStaysOnlyIfItIsInTurn(t *testing.T) {
	// B was passed on when its home ended at 10. A has no letter, and D has one.
	original, copied := seen(added, 0, "B"), seen(forwarded, 0, "B")
	copied.Sighting.After = 10
	for name, test := range map[string]struct {
		facts []Fact
		stays bool
	}{
		"the original comes last":  {[]Fact{copied, seen(home, 9, "A"), original}, false},
		"the original comes first": {[]Fact{original, copied, seen(home, 9, "A")}, false},
		"the original is not read": {[]Fact{copied, seen(home, 9, "A")}, false},
		"D is queued before it":    {[]Fact{queued("D", 1, -1, event.Parked), copied, seen(home, 8, "D"), seen(home, 9, "A")}, false},
		"D is of an earlier queue": {[]Fact{queued("D", 1, 1, event.Unknown), copied, seen(home, 8, "D"), seen(home, 9, "A")}, false},
		"A came after it":          {[]Fact{copied, seen(home, 10, "A"), original}, true},
		"D is queued behind it":    {[]Fact{queued("D", 1, 1, event.Parked), copied, seen(home, 8, "D"), seen(home, 9, "A")}, true},
	} {
		survey := surveyWithForwarding()
		opens := survey.Entries(0, slices.Values(append([]Fact{queued("B", 1, 0, event.Parked)}, test.facts...))).Opens
		if stays, reread := opens["B:1"] != nil, survey.bySource[forwarded].isPending(0); stays != test.stays || reread == test.stays {
			t.Errorf("%s: the letter stays: %t, and its copy is read again: %t", name, stays, reread)
		}
	}
}
