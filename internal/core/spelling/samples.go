package spelling

import (
	"slices"

	"github.com/eoio/eoio/internal/core/event"
)

// Samples keeps, of all the confirmed events that it is given, the few whose ids show the most. The zero value is
// empty. It is not safe for concurrent use.
type Samples struct {
	// Each id has a place for every trait, and a last one for the greatest length.
	places [2][traitCount + 1]place
}

// place holds the first event and the latest, because the latest may not show in the lookup yet, and the first no longer.
type place struct {
	first, latest *event.Request
	length        int
}

// Add takes a confirmed event whose order was not removed. It may be kept, so it should have no body.
func (s *Samples) Add(confirmed *event.Request) {
	for i, id := range ids {
		shape := shapeOf(*id.of(&confirmed.Event))
		for bit := range traitCount {
			if shape.traits&(1<<bit) != 0 {
				s.places[i][bit].put(confirmed)
			}
		}
		longest := &s.places[i][traitCount]
		if shape.length > longest.length {
			*longest = place{length: shape.length}
		}
		if shape.length == longest.length {
			longest.put(confirmed)
		}
	}
}

func (p *place) put(confirmed *event.Request) {
	if p.latest = confirmed; p.first == nil {
		p.first = confirmed
	}
}

// All returns the events that are kept, each once.
func (s *Samples) All() []event.Request {
	var all []event.Request
	var seen []*event.Request
	for _, p := range slices.Concat(s.places[0][:], s.places[1][:]) {
		for _, sample := range []*event.Request{p.latest, p.first} {
			if sample != nil && !slices.Contains(seen, sample) {
				seen, all = append(seen, sample), append(all, *sample)
			}
		}
	}
	return all
}
