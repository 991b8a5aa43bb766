package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/shard"
	"github.com/eoio/eoio/internal/wire"
	"github.com/eoio/eoio/topics"
)

// reader offers one source's records to the machine.
type reader struct {
	shard.Feed
	tenure *tenure
	// subscription is nil while the source cannot be read.
	subscription *subscription
	records      []*kgo.Record
	// decoded is the input for records[0], once the machine has turned it away.
	decoded *shard.Input
	// next is the offset after the last record taken, and position the last one committed.
	next, position int64
	// opened holds the source's bounds when the tenure began.
	opened bounds
}

// bounds are the offsets that a source has, and the group's offset, which is negative if there is none.
type bounds struct {
	start, end, group int64
	// truncated says that a new leader lacks records that were read, so that their offsets now belong to others.
	truncated bool
}

func (t *tenure) boundsOf(ctx context.Context, source shard.Source) (bounds, error) {
	cluster := t.session.cluster
	starts, err := cluster.StartOffsets(ctx, source.Topic, source.Partition)
	if err != nil {
		return bounds{}, err
	}
	ends, err := cluster.WrittenOffsets(ctx, source.Topic, source.Partition)
	return bounds{start: starts[source.Partition], end: ends[source.Partition], group: -1}, err
}

// placeFeeds looks at each source, and sets where to begin in those for which the ledger has no position.
func (t *tenure) placeFeeds(ctx context.Context, feeds []shard.Feed, progress shard.Progress, started bool) (map[shard.Source]bounds, error) {
	s := t.session
	var groupOffsets map[string]kafka.Offsets
	var err error
	if !t.resumed || !started {
		if groupOffsets, err = topics.GroupOffsets(ctx, s.cluster, s.settings.Name); err != nil {
			return nil, err
		}
	}
	all := map[shard.Source]bounds{}
	for i := range feeds {
		feed := &feeds[i]
		b, err := t.boundsOf(ctx, feed.Source)
		if err != nil {
			return nil, err
		}
		if offset, found := groupOffsets[feed.Source.Topic][feed.Source.Partition]; found && feed.Kind == shard.LaneSource {
			b.group = offset
		}
		all[feed.Source], feed.Offset = b, b.start
		placed := slices.ContainsFunc(progress.Positions, func(p shard.Position) bool { return p.Source == feed.Source })
		if !placed && !started && feed.Kind == shard.LaneSource {
			if feed.Offset, err = t.firstOffset(ctx, feed.Source, b); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// firstOffset is where a new pipeline begins. A group that has offsets has had another consumer, or another ledger.
// If records have vanished since that offset, the shard finds the gap there.
func (t *tenure) firstOffset(ctx context.Context, source shard.Source, b bounds) (int64, error) {
	start := t.session.settings.Start
	switch {
	case b.group >= 0 && b.group <= b.end:
		t.log.Warn("the ledger is new, so reading begins at the group's offset", "topic", source.Topic, "offset", b.group)
		return b.group, nil
	case start.Latest:
		return b.end, nil
	case start.At.IsZero():
		return b.start, nil
	}
	offsets, err := t.session.cluster.OffsetsAt(ctx, source.Topic, start.At, source.Partition)
	return offsets[source.Partition], err
}

// openReader starts at the lower of the position and the group's offset.
func (t *tenure) openReader(feed shard.Feed, b bounds) *reader {
	position, _ := t.machine.Next(feed.Source)
	r := &reader{Feed: feed, tenure: t, next: position, position: position, opened: b}
	from := position
	if b.group > position && b.group <= b.end {
		t.log.Warn("the group's offset is ahead of the position: the records between are read",
			"topic", feed.Source.Topic, "position", position, "offset", b.group)
	} else if b.group >= 0 && b.group < position {
		from = b.group
	}
	r.resume(from, b)
	return r
}

// resume reads from an offset, unless records that the machine has not taken are gone.
func (r *reader) resume(from int64, b bounds) {
	t := r.tenure
	next, topicID := t.machine.Next(r.Source)
	replaced := topicID != r.TopicID || next > b.end || b.truncated
	if !replaced && next >= b.start {
		r.seek(max(from, b.start))
		return
	}
	if r.Kind != shard.CommandSource {
		t.log.Error(`records vanished before they were read: the shard stops until "eoio topics accept-gap"`,
			"topic", r.Source.Topic, "partition", r.Source.Partition, "position", next, "first", b.start, "end", b.end)
	}
	t.machine.Gap(time.Now(), shard.Gap{Source: r.Source, From: next, To: b.start, Replaced: replaced, TopicID: r.TopicID})
}

func (r *reader) seek(offset int64) {
	r.close()
	r.next = offset
	r.subscription = r.tenure.session.feed.subscribe(r.Source, offset, r.tenure.mailbox.wake)
}

func (r *reader) close() {
	if r.subscription != nil {
		r.subscription.close()
	}
	r.subscription, r.records, r.decoded = nil, nil, nil
}

func (t *tenure) reader(source shard.Source) *reader {
	for _, r := range t.readers {
		if r.Source == source {
			return r
		}
	}
	return nil
}

// offer reports whether the machine took anything.
func (t *tenure) offer(now time.Time) (took bool) {
	for _, r := range t.readers {
		for t.failure == nil && r.offerNext(now) {
			took = true
		}
	}
	return took
}

func (r *reader) offerNext(now time.Time) bool {
	if len(r.records) == 0 && !r.refill() {
		return false
	}
	input := r.decoded
	if input == nil {
		decoded, err := r.decode(r.records[0])
		if err != nil {
			r.tenure.fail(fmt.Errorf("reading %s partition %d offset %d: %w", r.Source.Topic, r.Source.Partition, r.records[0].Offset, err))
			return false
		}
		input = &decoded
	}
	if !r.tenure.machine.Offer(now, r.Source, *input) {
		r.decoded = input
		return false
	}
	r.next, r.decoded = input.Offset+1, nil
	// The records of a batch share one array, which would keep all their bytes until the last has gone.
	*r.records[0] = kgo.Record{}
	r.records[0] = nil
	r.records = r.records[1:]
	return true
}

func (r *reader) refill() bool {
	if r.subscription == nil {
		return false
	}
	var err error
	r.records, err = r.subscription.take()
	switch _, truncated := errors.AsType[*kgo.ErrDataLoss](err); {
	case truncated || errors.Is(err, kerr.OffsetOutOfRange):
		r.close()
		r.inspect(truncated)
	case err != nil:
		r.tenure.fail(err)
	}
	return len(r.records) > 0
}

// inspect finds out what is left of a source that cannot be read on from where it was.
func (r *reader) inspect(truncated bool) {
	t := r.tenure
	t.tasks.Go(func() {
		b, err := t.boundsOf(t.background, r.Source)
		b.truncated = truncated
		t.mailbox.post(func(time.Time) {
			switch {
			case t.background.Err() != nil:
			case err != nil:
				t.fail(err)
			case r.subscription == nil:
				r.resume(r.next, b)
			}
		})
	})
}

func (r *reader) decode(record *kgo.Record) (shard.Input, error) {
	input := shard.Input{Offset: record.Offset}
	if record.Attrs.IsControl() {
		return input, nil
	}
	if r.Kind == shard.CommandSource {
		command, err := wire.DecodeCommand(record)
		if err != nil {
			// Its sender hears nothing, and says so. Stopping the shard for it would be worse.
			r.tenure.log.Warn("passing over a command that cannot be read", "offset", record.Offset, "error", err)
			return input, nil
		}
		input.Command = &command
		return input, nil
	}
	if r.Kind == shard.ForwardSource {
		forwarded, err := wire.DecodeForwarded(record)
		if !errors.Is(err, wire.ErrMalformed) {
			input.Record, input.After, input.Resend = &forwarded.Record, r.after(record.Offset, forwarded.After), forwarded.Resend
			return input, err
		}
	}
	// A stranger's record in the topic for forwarded ones is treated like a record of the lane.
	plain := wire.FromKafka(record)
	input.Record = &plain
	return input, nil
}

// after drops a forwarded record's wait for an offset of a lane that has since been recreated. The lane's bounds were
// taken after this source's, so a record from before then cannot name an offset beyond them.
func (r *reader) after(offset, after int64) int64 {
	lane := r.tenure.reader(shard.Source{Topic: r.Lane, Partition: r.Source.Partition})
	if offset < r.opened.end && after > lane.opened.end {
		return 0
	}
	return after
}
