package shard

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
)

// item is an event in memory: in a lane's window, or at the head of a queue.
type item struct {
	sequence *sequence
	event    event.Event
	// problem says why the record is invalid.
	problem string
	// repeated says that another record has brought its event id.
	repeated  bool
	tries     Tries
	resend    Resend
	resubmits int
	notes     OpenNotes

	// An item in the window has a record and a cursor; an open one has open instead.
	record *event.Record
	cursor *cursor
	offset int64
	open   *Open

	claim     *claim
	notBefore time.Time
	// backsOffUntil and retryAfter are what the latest failed call made of notBefore, and the target's part in that.
	backsOffUntil, retryAfter time.Time
	inquiry                   asking
	// waitingSince is when it began to wait for a batch. mostInBatch, when set, is the largest that it may go in.
	waitingSince time.Time
	mostInBatch  int
	// deferred is an operator's command that waits for the call in flight.
	deferred []Command
}

func (it *item) is(state event.State) bool {
	return it.open != nil && it.open.State == state
}

// sequence holds events that must not overtake each other.
type sequence struct {
	id   SequenceID
	lane *lane
	// head is the first event of queue, or nil when the queue is empty.
	queue Queue
	head  *item
	// The first claimed items of window have claims.
	window  []*item
	claimed int
	// busy is the item whose call or lookup is running.
	busy   *item
	permit *gate.Permit
	// wantsPermit stays true only while the front item could use one.
	wantsPermit bool
	wakeAt      time.Time
	// awaits is the order whose other event the sequence is waiting for.
	awaits string
	// listed has one bit for each kind of line that the sequence stands in.
	listed lineKind
}

func (s *sequence) front() *item {
	switch {
	case s.busy != nil:
		return s.busy
	case s.head != nil:
		return s.head
	case len(s.window) > 0:
		return s.window[0]
	}
	return nil
}

// remove takes an item out of the window. Items leave from near the front, so that is the side that shifts.
func (s *sequence) remove(it *item) {
	index := slices.Index(s.window, it)
	copy(s.window[1:index+1], s.window[:index])
	s.window[0] = nil
	s.window = s.window[1:]
}

// lane is one lane's part of the shard.
type lane struct {
	topic     string
	cursor    *cursor
	sequences map[SequenceID]*sequence
	events    int
	bytes     int
	// full is set while the window turns records away.
	full bool
	// A window that was full takes no more until it is down to refillAt events, or until refillBy, since the rest may be stuck.
	refillAt int
	refillBy time.Time

	// spare counts the claims whose call has not started, and ready those of them that are committed.
	spare, ready int

	claimants line
	// fresh and failed wait for a permit, and take turns.
	fresh, failed line
	failedNext    bool
	asked         *gate.Request
	// passengers is room for the dispatcher's function of that name.
	passengers []*sequence
	// stuck sequences have window items that are parked if the room is needed.
	stuck line
}

func newLane(topic string) *lane {
	return &lane{
		topic:     topic,
		sequences: map[SequenceID]*sequence{},
		claimants: line{kind: lineClaim},
		fresh:     line{kind: lineFresh},
		failed:    line{kind: lineFailed},
		stuck:     line{kind: lineStuck},
	}
}

func (l *lane) sequence(id SequenceID) *sequence {
	s := l.sequences[id]
	if s == nil {
		s = &sequence{id: id, lane: l}
		l.sequences[id] = s
	}
	return s
}

// sorted keeps the machine's behaviour independent of map order.
func (l *lane) sorted() []*sequence {
	return slices.SortedFunc(maps.Values(l.sequences), func(a, b *sequence) int {
		return cmp.Or(cmp.Compare(a.id.Customer, b.id.Customer), cmp.Compare(a.id.Order, b.id.Order))
	})
}

func (it *item) represent(open Open) {
	it.open, it.notes = &open, open.Notes
	it.event, it.tries, it.resend, it.resubmits, it.problem = open.Event, open.Tries, open.Resend, open.Resubmits, ""
	it.event.ID = open.Notes.EventID
}

// needsCheck reports whether a replay has yet to ask whether the target has the item.
func (it *item) needsCheck() bool {
	return it.resend.Mode == ResendMissing && it.open == nil && it.tries.Failures == 0 && it.inquiry.next != sendUnasked
}

func (it *item) trace() event.Trace {
	if it.open != nil {
		return it.open.Trace
	}
	return it.record.Trace()
}

func (it *item) calling() bool { return it.claim != nil && !it.claim.started.IsZero() }

// resentUpTo returns the version that the target has got back since the item's replay began, or event.NoVersion.
// An open event can outlast its replay; since enterResend, any other run in its order's entry is a later word.
func (it *item) resentUpTo(order Order) int64 {
	if order.ResentRun == 0 || it.open == nil && order.ResentRun != it.resend.Run {
		return event.NoVersion
	}
	return order.ResentVersion
}
