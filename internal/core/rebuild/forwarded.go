package rebuild

import (
	"cmp"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

// A forwarded record waits for the records that its home partition had by then. Those are sighted after its copy, so
// whether its letter is in turn shows only at the end.

// lettered is a forwarded record, or its original, that has a letter.
type lettered struct {
	*Sighting
	open *draftOpen
}

// homeRun is what one sequence has shown on its home partition.
type homeRun struct {
	// lastInTurn is the last dead letter before which no record is unexplained. Letters in other topics can be of an earlier queue.
	lastInTurn       *shard.Open
	firstUnexplained *Sighting
}

func (d *draft) isAtHome(s *Sighting) bool {
	return s.Source.Partition == d.number && d.bySource[s.Source].Feed.Kind == shard.LaneSource
}

// noteInTurn takes the first sighting, in a lane, of a letter that stays for now.
func (d *draft) noteInTurn(s *Sighting, open *draftOpen) {
	switch sequence := d.sequenceAt(s); {
	case !d.isAtHome(s):
		d.originals = append(d.originals, lettered{s, open})
	case open.Open.Queued && open.Open.State == event.Parked && d.homes[sequence].firstUnexplained == nil:
		d.homes[sequence] = homeRun{lastInTurn: &open.Open}
	}
}

func (d *draft) noteUnexplained(s *Sighting) {
	if home := d.homes[d.sequenceAt(s)]; d.isAtHome(s) && home.firstUnexplained == nil {
		d.homes[d.sequenceAt(s)] = homeRun{home.lastInTurn, s}
	}
}

// passesHome reports whether a copy's letter would go before a record that the copy had to wait for. On a mirror After
// can be too high, but a letter of the home's own that stands behind the copy's shows that the wait was over.
func (d *draft) passesHome(copied lettered) bool {
	home, open := d.homes[d.sequenceAt(copied.Sighting)], &copied.open.Open
	return open.Origin == copied.Origin && copied.Source.Partition == d.number && d.overtakes(copied.open, copied.Sighting) &&
		home.firstUnexplained != nil && home.firstUnexplained.Offset < copied.After &&
		(home.lastInTurn == nil || home.lastInTurn.Place.Index < open.Place.Index)
}

// rereadForwarded also takes a copy whose letter has been dropped already, or later copies would go first. A letter
// behind a dropped one follows it even if a mirror lacks its copy: its original is then forwarded again.
func (d *draft) rereadForwarded() {
	firstDropped := map[shard.SequenceID]*shard.Open{}
	drop := func(record lettered) {
		delete(d.opens, record.open.Open.ID)
		d.reread(record.Sighting, record.open.removes, true)
	}
	for _, copied := range d.copies {
		if open, sequence := &copied.open.Open, d.sequenceAt(copied.Sighting); d.opens[open.ID] == nil || d.passesHome(copied) {
			firstDropped[sequence] = cmp.Or(firstDropped[sequence], open)
			drop(copied)
		}
	}
	for _, original := range d.originals {
		open, first := &original.open.Open, firstDropped[d.sequenceAt(original.Sighting)]
		if first != nil && first.Place.Index < open.Place.Index && d.opens[open.ID] != nil && d.overtakes(original.open, original.Sighting) {
			drop(original)
		}
	}
}
