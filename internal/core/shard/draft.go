package shard

import (
	"fmt"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/core/event"
)

// draft gathers the next transaction, apart from its changes to the ledger, and says how urgent it is.
type draft struct {
	*env
	life *lifecycle

	gathered
	delayed []delayedReply
}

// gathered is the part of a draft that each commit takes.
type gathered struct {
	size
	next   Commit
	counts Counts
	// due is when the changes should be written, or zero if there are none.
	due time.Time
	// awaited says that someone may be waiting for one of them, as nobody is for a result from a backlog.
	awaited bool
}

// size is how large a transaction has become.
type size struct{ entries, bytes int }

func (s size) full() bool { return s.entries >= maxCommitEntries || s.bytes >= maxCommitBytes }

// delayedReply answers a resubmission once the lookup has said whether the event will be sent.
type delayedReply struct {
	reply Reply
	until time.Time
}

// commitSoon notes a change that nobody is waiting for.
func (d *draft) commitSoon() {
	if d.due.IsZero() {
		d.due = d.now.Add(commitDelay)
	}
}

// commitNow notes a change that should be committed at once.
func (d *draft) commitNow() { d.due, d.awaited = d.now, true }

func (d *draft) addEntry(bytes int) {
	d.entries++
	d.bytes += bytes
	d.commitSoon()
}

// take returns what has been gathered, and begins the next transaction.
func (d *draft) take() Commit {
	commit := d.next
	d.gathered = gathered{next: Commit{Outcomes: make([]event.Outcome, 0, len(commit.Outcomes)*5/4)}}
	return commit
}

func (d *draft) outcome(id string, e event.Event, state event.State, trace event.Trace) event.Outcome {
	return event.Outcome{
		Key: id, CustomerID: e.CustomerID, OrderID: e.OrderID, Version: e.Version, State: state, At: d.now.UTC(),
		Status: e.Status, Amount: e.Amount, Currency: e.Currency,
		CorrelationID: trace.CorrelationID, TraceParent: trace.Parent, TraceState: trace.State,
	}
}

func (d *draft) publish(outcome event.Outcome) {
	d.next.Outcomes = append(d.next.Outcomes, outcome)
	d.addEntry(0)
}

// retract takes back the open outcome under a key. One in this same transaction would be written after the tombstone.
func (d *draft) retract(key string) {
	d.next.Outcomes = slices.DeleteFunc(d.next.Outcomes, func(o event.Outcome) bool { return o.Key == key && !o.State.Closed() })
	d.next.Retracted = append(d.next.Retracted, key)
}

func (d *draft) reply(reply Reply) {
	reply.Shard = d.config.Shard
	d.next.Replies = append(d.next.Replies, reply)
	d.addEntry(0)
	d.commitNow()
}

func (d *draft) answer(command Command, reply Reply) {
	reply.ID, reply.Key = command.ID, command.Key
	d.reply(reply)
}

func (d *draft) audit(command Command, entry AuditEntry) {
	entry.At, entry.Shard = d.now.UTC(), d.config.Shard
	entry.Command, entry.Actor, entry.Action, entry.Reason = command.ID, command.Actor, command.Action, command.Reason
	d.next.Audit = append(d.next.Audit, entry)
}

func (d *draft) auditMove(command Command, move Move, before, after int64) {
	detail := fmt.Sprintf("%s partition %d", move.Source.Topic, move.Source.Partition)
	if command.Resend.Mode != "" {
		detail += fmt.Sprintf(", resend %s up to offset %d", command.Resend.Mode, move.To)
	}
	d.audit(command, AuditEntry{Before: offsetText(before), After: offsetText(after), Detail: detail})
}

func (d *draft) forward(forward Forward) {
	d.next.Forwards = append(d.next.Forwards, forward)
	d.counts.Forwarded++
	d.addEntry(forward.Record.Size())
	d.commitNow()
}

// releaseReplies sends the delayed replies about one event, and those that can wait no longer.
func (d *draft) releaseReplies(key string) {
	d.delayed = slices.DeleteFunc(d.delayed, func(delayed delayedReply) bool {
		due := delayed.reply.Key == key || d.life.ending() || !d.now.Before(delayed.until)
		if due {
			d.reply(delayed.reply)
		} else {
			d.wakeBy(delayed.until)
		}
		return due
	})
}
