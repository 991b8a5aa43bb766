package sim

import (
	"slices"
	"time"

	"github.com/eoio/eoio/internal/shard"
)

// reader offers one log to a machine. It holds the inputs from next up to fetched.
type reader struct {
	tenure        *tenure
	log           *log
	topicID       [16]byte
	inputs        []shard.Input
	next, fetched int64
	// fetching is set while a fetch is under way, and stopped while the machine has a gap here.
	fetching, stopped bool
}

// feeds lists what a shard reads. Partitions added from outside have no shard of their own until the pipeline grows.
func (w *world) feeds(number int32) []shard.Feed {
	k := &w.kafka
	feeds := make([]shard.Feed, 0, 1+2*len(w.settings.lanes))
	add := func(kind shard.SourceKind, lane, topic string, partition int32) {
		l := k.log(shard.Source{Topic: topic, Partition: partition})
		feeds = append(feeds, shard.Feed{Source: l.source, Kind: kind, Lane: lane, TopicID: l.topicID, Offset: l.start})
	}
	add(shard.CommandSource, "", commandTopic, number)
	for _, lane := range w.settings.lanes {
		add(shard.ForwardSource, lane, forwardTopics[lane], number)
		add(shard.LaneSource, lane, lane, number)
		if extra := number + k.layout.partitions; k.layout.previous == 0 && extra < k.lanePartitions {
			add(shard.LaneSource, lane, lane, extra)
		}
	}
	return feeds
}

// openReader starts at the position, or before it as after a reset of the group's offsets.
func (t *tenure) openReader(feed shard.Feed) {
	w := t.world
	r := &reader{tenure: t, log: w.kafka.log(feed.Source), topicID: feed.TopicID}
	t.readers, r.log.readers = append(t.readers, r), append(r.log.readers, r)
	from, _ := t.machine.Next(feed.Source)
	if feed.Kind == shard.LaneSource && from > 0 && w.percent(30) {
		w.saw(sawReset, t.name)
		from = w.random.Int64N(from)
	}
	r.resume(from)
}

// resume reads from an offset, unless records that the machine has not taken are gone.
func (r *reader) resume(from int64) {
	t, l := r.tenure, r.log
	next, topicID := t.machine.Next(l.source)
	replaced := topicID != l.topicID || next > l.end()
	if !replaced && next >= l.start {
		r.seek(max(from, l.start))
		return
	}
	r.stopped = true
	t.machine.Gap(t.clock(), shard.Gap{Source: l.source, From: next, To: l.start, Replaced: replaced, TopicID: l.topicID})
}

func (r *reader) seek(offset int64) {
	r.next, r.fetched, r.stopped = offset, offset, false
	if offset != r.log.end() {
		r.fetch()
	}
}

func (r *reader) fetch() {
	t := r.tenure
	if r.fetching || t.dead {
		return
	}
	r.fetching = true
	t.later(t.world.lag(), func() {
		r.fetching = false
		switch l := r.log; {
		case r.topicID != l.topicID:
			t.stop()
		case r.stopped:
		case r.fetched >= l.start:
			r.inputs, r.fetched = l.inputs, l.end()
		case r.next == r.fetched:
			r.resume(r.next)
		}
	})
}

func (r *reader) close() {
	r.log.readers = slices.DeleteFunc(r.log.readers, func(other *reader) bool { return other == r })
}

// offer reports whether the machine took anything.
func (t *tenure) offer(now time.Time) (took bool) {
	for _, r := range t.readers {
		for !t.failed && r.next < r.fetched && r.offerNext(now) {
			took = true
		}
	}
	return took
}

func (r *reader) offerNext(now time.Time) bool {
	t, input := r.tenure, r.inputs[r.next]
	if input.Command != nil && t.world.overtaken(input.Command) {
		input.Command = nil
	}
	if !t.machine.Offer(now, r.log.source, input) {
		return false
	}
	if input.Command != nil {
		t.world.delivered(input.Command)
	}
	if r.next++; r.next == r.fetched && r.fetched < r.log.end() {
		r.fetch()
	}
	return true
}
