package shard

import (
	"errors"
	"fmt"
	"time"

	"github.com/eoio/eoio/internal/core/event"
)

// intake takes records into the lanes' windows, or passes them on to their home shards.
type intake struct {
	*env
	life      *lifecycle
	scheduler *scheduler
	draft     *draft
	books     *books
	claims    *claims
	sources   *sources
	queues    *queues
	checker   *checker
	takeover  *takeover
}

// Input is one offset of a source.
type Input struct {
	Offset int64
	// Epoch counts the partition's leaders from 1, up to the one that wrote the input. It is zero if Kafka does not say.
	Epoch int32
	// An input with neither Record nor Command is a transaction marker.
	Record  *event.Record
	Command *Command
	// After and Resend come with a forwarded record. After is the end of the lane's partition when it was passed on.
	After  int64
	Resend Resend
	// AfterMoved says that the lane has become shorter than that, so After is its end as this owner found it.
	AfterMoved bool
}

func (in *intake) reread(c *cursor, input Input) {
	if c.rereadUntil > 0 && input.Offset >= c.rereadUntil {
		c.rereadUntil = 0
		in.out.Seeks = append(in.out.Seeks, Seek{c.stored.Source, c.next})
		return
	}
	if input.Record != nil && input.Record.Value != nil && (len(c.pending) == 0 || input.Offset < c.pending[0].offset) {
		in.out.Counts.Duplicate++
	}
}

func (in *intake) canTake(c *cursor, input Input) bool {
	l := c.lane
	needed := in.takeover.inheritance != nil && c.next < c.mustReach
	sealed := in.life.stage >= StageSealed
	if c.awaitsResend && input.Offset >= c.stored.ResendUntil || sealed && c.kind == LaneSource && !needed {
		return false
	}
	if needed && input.AfterMoved && l.cursor.formerlyRead > 0 {
		// Waiting for an end that moves would read all that has come since into memory. The last owner had read far enough.
		input.After = min(input.After, l.cursor.formerlyRead)
	}
	// A home that waits for a resend is waiting for just these records, which are older than its own.
	// A sealed one has dealt with all that was placed by the old count, and reads no further.
	if home := l.cursor; c.kind == ForwardSource && home.next < input.After && !home.awaitsResend && !sealed {
		if needed {
			home.mustReach = max(home.mustReach, input.After)
		}
		return false
	}
	l.full = in.isFull(l)
	return needed || !l.full
}

// isFull stays true, before a quick target, until there is room for a run of records. Taken one by one they cost
// more, as nothing that they need is still in the processor's caches.
func (in *intake) isFull(l *lane) bool {
	if l.events >= in.config.WindowEvents || in.weigh(l) >= in.config.WindowBytes && !in.outgrowsWindow(l) {
		l.refillAt, l.refillBy = l.events-l.events/runsPerWindow, time.Time{}
		return true
	}
	if l.refillAt > 0 && l.events > l.refillAt && in.claims.timings.quick() {
		if l.refillBy = soonest(l.refillBy, in.now.Add(commitDelay)); in.now.Before(l.refillBy) {
			in.wakeBy(l.refillBy)
			return true
		}
	}
	l.refillAt = 0
	return len(l.sequences) >= in.config.WindowEvents+maxQueueHeads
}

// outgrowsWindow reports a shard with so many of the instance's calls that its share of memory would leave them idle.
// Each event in flight needs a successor with a committed claim, and another whose claim is being committed.
// Quick batches use up so many claims that they need the records' full share, or commits would be small.
func (in *intake) outgrowsWindow(l *lane) bool {
	if in.batching() && l.bytes < in.config.WindowBytes && l.events < in.claims.ahead {
		return true
	}
	return in.config.Ordering.Keyed() && l.events < 3*len(in.claims.calling) && l.bytes < MaxWindowBytes
}

func (in *intake) admit(c *cursor, input Input) {
	if input.Record.Value == nil {
		in.draft.counts.Tombstones++
		return
	}
	it := &item{record: input.Record, cursor: c, offset: input.Offset, resend: input.Resend}
	if c.kind == LaneSource {
		it.resend = c.resendAt(input.Offset)
	}
	in.books.noteResend(it.resend)
	var err error
	if it.event, err = in.config.Parse(input.Record); err != nil {
		it.problem = event.Clip(err.Error())
	}
	if size := it.record.Size(); size > in.config.MaxRecordBytes {
		// Kafka's limit counts compressed bytes, so a lane can hold a record that we could not park.
		it.problem = fmt.Sprintf("the record has %d bytes, more than the %d that eoio's topics can keep, and is only at %s: "+
			"raise max_event_bytes, and resubmit it with its body", size, in.config.MaxRecordBytes, it.record.Origin)
		it.record = &event.Record{Origin: it.record.Origin, Timestamp: it.record.Timestamp, Value: []byte{}}
		it.event = event.Event{Version: event.NoVersion}
	}
	switch {
	case in.takeover.adopt(it):
	case errors.Is(err, event.ErrIgnored):
		in.draft.counts.Ignored++
		in.draft.commitSoon()
		return
	case c.awaitsResend && !in.inThisPass(it):
		in.draft.commitSoon()
		return
	case in.wasErased(it):
		in.draft.counts.Duplicate++
		in.draft.commitSoon()
		return
	case in.forwardStray(it):
		return
	}
	in.checker.mark(it)
	// Records come in runs and claims one by one, so this is the cheaper moment to bring the order into the cache.
	in.books.orderOf(it.event.OrderKey)
	s := in.scheduler.sequenceOf(c.lane, it.event)
	it.sequence = s
	s.window = append(s.window, it)
	c.pending = append(c.pending, it)
	c.lane.events++
	c.lane.bytes += it.record.Size()
	in.scheduler.dirty.push(s)
}

// inThisPass is false for a record that only the count after the growth can have put where it lies.
func (in *intake) inThisPass(it *item) bool {
	pass, partition := in.sources.pass, it.cursor.stored.Source.Partition
	return it.event.CustomerID != "" && (in.config.Home(it.event, pass.From) == partition || in.config.Home(it.event, pass.To) != partition)
}

// forwardStray passes on a record that is not on its home partition. One without ids has no home, and stays.
func (in *intake) forwardStray(it *item) bool {
	if it.event.CustomerID == "" && it.event.OrderKey == "" {
		return false
	}
	c := it.cursor
	home := in.config.Home(it.event, in.life.partitions)
	if home == in.config.Shard && c.stored.Source.Partition == home {
		return false
	}
	in.draft.forward(Forward{Lane: c.lane.topic, Home: home, Route: it.event, Record: *it.record, Resend: it.resend})
	return true
}
