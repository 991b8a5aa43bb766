package driver

import (
	"errors"
	"time"

	"github.com/eoio/eoio/internal/core/shard"
)

// reader offers one source's inputs to the machine.
type reader struct {
	shard.Feed
	tenure *tenure
	// subscription is nil while the source cannot be read. missing says that the reason is a gap.
	subscription Subscription
	missing      bool
	// next is the offset after the last input taken, and position the last one committed.
	next, position int64
	// inspectedEnd is where the source ended when it was last inspected.
	inspectedEnd int64
	// soundEpoch is the latest leader that is known to have all that the machine has read.
	soundEpoch int32
	// closings tells whether an inspection has been overtaken.
	closings int
}

func (t *tenure) reader(source shard.Source) *reader {
	for _, r := range t.readers {
		if r.Source == source {
			return r
		}
	}
	return nil
}

// inspect gives the bounds of all sources, in the order of the readers.
func (t *tenure) inspect(next func([]Bounds)) {
	probes := make([]Probe, len(t.readers))
	for i, r := range t.readers {
		probes[i] = Probe{Source: r.Source, Epoch: t.machine.Extent(r.Source).Read.Epoch}
	}
	t.ports.Inspect(probes, thenWith(t, next))
}

// resume reads from an offset, unless records that the machine relies on are gone.
func (r *reader) resume(from int64, b Bounds) {
	extent, kept := r.tenure.machine.Extent(r.Source), b.End
	if b.EpochEnd < extent.Read.Offset {
		kept = min(kept, b.EpochEnd)
	}
	r.soundEpoch = max(r.soundEpoch, extent.Read.Epoch)
	gap := shard.Gap{From: extent.Next, To: b.Start}
	switch cutShort := kept < extent.Reached; {
	case extent.TopicID != r.TopicID, cutShort && r.TopicID == [16]byte{}:
		// Where topics have no ids, a shorter one may be a new one.
		gap.Replaced, r.soundEpoch = true, 0
	case cutShort:
		gap.Replaced, gap.Kept, gap.To = true, kept, max(min(extent.Next, kept), b.Start)
	case extent.Next >= b.Start:
		r.seek(max(from, b.Start))
		return
	}
	r.stopAt(gap)
}

func (r *reader) stopAt(gap shard.Gap) {
	t := r.tenure
	r.close()
	gap.Source, gap.TopicID = r.Source, r.TopicID
	if r.missing = r.Kind != shard.CommandSource; r.missing {
		t.log.Error(`records vanished before they were read: the shard stops until "eoio topics accept-gap"`,
			"topic", r.Source.Topic, "partition", r.Source.Partition, "position", gap.From, "next", gap.To, "replaced", gap.Replaced)
	}
	t.machine.Gap(t.now(), gap)
}

func (r *reader) seek(offset int64) {
	r.close()
	r.next, r.missing = offset, false
	r.subscription = r.tenure.ports.Subscribe(r.Feed, offset)
}

func (r *reader) close() {
	r.closings++
	if r.subscription != nil {
		r.subscription.Close()
		r.subscription = nil
	}
}

// offer reports whether the machine has anything new to work on.
func (t *tenure) offer() (took bool) {
	now := t.now()
	for _, r := range t.readers {
		for t.failure == nil && r.offerNext(now) {
			took = true
		}
	}
	return took
}

func (r *reader) offerNext(now time.Time) bool {
	if r.subscription == nil {
		return false
	}
	switch input, err := r.subscription.Peek(); {
	case errors.Is(err, ErrLogChanged):
		r.lookAgain(r.soundEpoch)
	case err != nil:
		r.tenure.fail(err)
	case input == nil:
	case input.Epoch > r.soundEpoch && r.soundEpoch != 0:
		r.lookAgain(input.Epoch)
	case r.tenure.machine.Displaces(r.Source, input):
		r.stopAt(shard.Gap{From: input.Offset, To: input.Offset, Replaced: true, Kept: input.Offset})
		return true
	case r.tenure.machine.Offer(now, r.Source, r.withSoundWait(*input)):
		r.next, r.soundEpoch = input.Offset+1, max(r.soundEpoch, input.Epoch)
		r.subscription.Advance()
		return true
	}
	return false
}

// lookAgain finds out what is left of a source that cannot be read on, or that has a new leader with the given epoch.
func (r *reader) lookAgain(epoch int32) {
	r.close()
	t, closings := r.tenure, r.closings
	t.inspect(func(all []Bounds) {
		for i, other := range t.readers {
			if other.inspectedEnd = all[i].End; other == r && r.closings == closings {
				r.soundEpoch = epoch
				r.resume(r.next, all[i])
			}
		}
	})
}

// withSoundWait keeps a forwarded record from waiting for an offset that its lane has since lost, or that a mirror has
// renumbered. The lane was inspected after this source, so a record from before then cannot otherwise name one beyond its end.
func (r *reader) withSoundWait(input shard.Input) shard.Input {
	if input.After == 0 || input.Offset >= r.inspectedEnd {
		return input
	}
	lane := r.tenure.reader(shard.Source{Topic: r.Lane, Partition: r.Source.Partition})
	if input.After > lane.inspectedEnd {
		input.After, input.AfterMoved = lane.inspectedEnd, true
	}
	return input
}
