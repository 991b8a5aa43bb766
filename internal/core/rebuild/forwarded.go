package rebuild

import (
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

// A forwarded record waits for the records that its home partition had by then. Those are sighted after its copy, so
// whether its letter is in turn shows only at the end.

// openCopy is a forwarded record that has a letter.
type openCopy struct {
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

func (d *draft) noteInTurn(s *Sighting, open *shard.Open) {
	if home := d.homes[d.sequenceAt(s)]; d.isAtHome(s) && open.Queued && open.State == event.Parked && home.firstUnexplained == nil {
		d.homes[d.sequenceAt(s)] = homeRun{lastInTurn: open}
	}
}

func (d *draft) noteUnexplained(s *Sighting) {
	if home := d.homes[d.sequenceAt(s)]; d.isAtHome(s) && home.firstUnexplained == nil {
		d.homes[d.sequenceAt(s)] = homeRun{home.lastInTurn, s}
	}
}

// passesHome reports whether a copy's letter would go before a record that the copy had to wait for. On a mirror After
// can be too high, but a letter of the home's own that stands behind the copy's shows that the wait was over.
func (d *draft) passesHome(copied openCopy) bool {
	home, open := d.homes[d.sequenceAt(copied.Sighting)], &copied.open.Open
	return open.Origin == copied.Origin && d.overtakes(copied.open, copied.Sighting) &&
		home.firstUnexplained != nil && home.firstUnexplained.Offset < copied.After &&
		(home.lastInTurn == nil || home.lastInTurn.Place.Index < open.Place.Index)
}

// rereadCopies also takes a copy whose letter has been dropped already, or later copies would go first.
func (d *draft) rereadCopies() {
	for _, copied := range d.copies {
		if id := copied.open.Open.ID; d.opens[id] == nil || d.passesHome(copied) {
			delete(d.opens, id)
			d.reread(copied.Sighting, copied.open.removes, true)
		}
	}
}
