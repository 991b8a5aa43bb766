package erase

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/commands"
	"github.com/eoio/eoio/internal/core/erasure"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/ledger"
	"github.com/eoio/eoio/internal/format/wire"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/ops"
	"github.com/eoio/eoio/internal/ops/history"
)

// findings is what the ledger, the outcomes and the lanes have of the customer.
type findings struct {
	// at is no earlier than anything that was stored of the customer before the survey began.
	at       time.Time
	entries  map[string]shard.Order
	outcomes map[slot]event.Outcome
	open     []OpenEvent
	// lookalikes are other customers' ids that differ only in the spaces around them.
	lookalikes map[string]bool
	// unsearched says that the backlog was too long to search.
	unsearched bool
}

// slot is a key in one partition. A tombstone deletes no more than that.
type slot struct {
	partition int32
	key       string
}

func (f *findings) empty() bool { return len(f.entries)+len(f.outcomes) == 0 }

// surveySettled looks twice at events that are merely on their way, since the heartbeats that tell of them lag.
func (e *eraser) surveySettled(ctx context.Context) (*findings, error) {
	found, err := e.survey(ctx)
	if err != nil || len(found.open) == 0 || slices.ContainsFunc(found.open, func(open OpenEvent) bool { return open.State != event.Received }) {
		return found, err
	}
	if err := duration.Sleep(ctx, 2*time.Second); err != nil {
		return nil, err
	}
	return e.survey(ctx)
}

// survey reads in the order in which an event moves, so that none is missed.
func (e *eraser) survey(ctx context.Context) (*findings, error) {
	f := &findings{at: e.group.Now().UTC(), entries: map[string]shard.Order{}, outcomes: map[slot]event.Outcome{}, lookalikes: map[string]bool{}}
	e.say("searching the backlog, the ledger and the outcomes")
	lanes, err := history.SearchLanes(ctx, e.Operator, func(_, customerID string) bool { return customerID == e.CustomerID })
	if err != nil {
		return nil, err
	}
	opens, err := e.readLedger(ctx, f)
	if err != nil {
		return nil, err
	}
	register, err := e.follower.Since(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	// A broken copy of an event may have only its order's id.
	isTheirs := func(customerID, orderKey string) bool {
		if customerID != "" {
			return customerID == e.CustomerID
		}
		_, inLedger := f.entries[orderKey]
		_, erased := register.Order(orderKey)
		return inLedger || erased
	}
	letters, err := e.Letters().Open(ctx, func(open shard.Open) bool {
		_, inLedger := f.entries[open.Event.OrderKey]
		return open.Event.CustomerID == "" && inLedger
	})
	if err != nil {
		return nil, err
	}
	for _, letter := range letters {
		opens[letter.Open.ID] = letter.Open
	}
	if err := e.readOutcomes(ctx, f, isTheirs); err != nil {
		return nil, err
	}
	f.unsearched = lanes.Unfinished
	e.listOpen(f, opens, lanes.Unread, register)
	return f, nil
}

// readLedger returns the customer's open events by their ids.
func (e *eraser) readLedger(ctx context.Context, f *findings) (map[string]shard.Open, error) {
	opens, id := map[string]shard.Open{}, []byte(e.CustomerID)
	_, err := e.Cluster.ReadSettled(ctx, e.Names().Ledger(), e.layout.Home(e.CustomerID), kafka.Start, func(record *kgo.Record) error {
		entry := ledger.Entry{Key: record.Key, Value: record.Value}
		if !entry.Is(ledger.KindOrder) && !entry.Is(ledger.KindOpen) || entry.Value != nil && !bytes.Contains(entry.Value, id) ||
			ledger.Foreign(entry, record.Attrs.IsTransactional()) {
			return nil
		}
		var err error
		if key := string(entry.Key[1:]); entry.Is(ledger.KindOrder) {
			err = take(f.entries, key, entry.Value, ledger.DecodeOrder, func(order shard.Order) bool { return order.CustomerID == e.CustomerID })
		} else {
			err = take(opens, key, entry.Value, ledger.DecodeOpen, func(open shard.Open) bool { return open.Event.CustomerID == e.CustomerID })
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the ledger: %w", err)
	}
	for _, order := range f.entries {
		f.notBefore(order.Updated)
	}
	return opens, nil
}

// take applies one record of a compacted topic to those of its values that are wanted.
func take[T any](values map[string]T, key string, encoded []byte, decode func([]byte) (T, error), wanted func(T) bool) error {
	if delete(values, key); encoded == nil {
		return nil
	}
	value, err := decode(encoded)
	if err == nil && wanted(value) {
		values[key] = value
	}
	return err
}

func (f *findings) notBefore(at time.Time) {
	if at.After(f.at) {
		f.at = at
	}
}

// readOutcomes reads every partition, because a customer's home moves in a growth and its outcomes do not.
func (e *eraser) readOutcomes(ctx context.Context, f *findings, isTheirs func(customerID, orderKey string) bool) error {
	_, err := e.Cluster.Read(ctx, e.Names().Outcomes(), nil, func(record *kgo.Record) error {
		where := slot{record.Partition, string(record.Key)}
		if delete(f.outcomes, where); record.Value == nil {
			return nil
		}
		customerID := gjson.GetBytes(record.Value, "customerId").Str
		if customerID != e.CustomerID && customerID != "" {
			if history.SameID(customerID, e.CustomerID) {
				f.lookalikes[customerID] = true
			}
			return nil
		}
		outcome, err := wire.DecodeOutcome(record)
		if err == nil && isTheirs(customerID, e.orderKeyOf(outcome)) && (customerID != "" || outcome.State.Closed() || isReceipt(where.key)) {
			f.outcomes[where] = outcome
		}
		if customerID == e.CustomerID {
			f.notBefore(outcome.At)
		}
		return e.PassOverForeign(err)
	})
	if err != nil {
		return fmt.Errorf("reading the outcomes: %w", err)
	}
	return nil
}

func isReceipt(key string) bool { return strings.HasPrefix(key, wire.ReceivedPrefix) }

func (e *eraser) orderKeyOf(outcome event.Outcome) string {
	if outcome.OrderID == "" {
		return ""
	}
	return e.Config.OrderScope.OrderKey(outcome.CustomerID, outcome.OrderID)
}

// listOpen leaves out the records in a backlog that were dealt with out of turn, or are copies of closed events.
func (e *eraser) listOpen(f *findings, opens map[string]shard.Open, unread []history.Unread, register *erasure.Register) {
	waiting := []ops.Advice{e.Advise("it is on its way to the target: see what it waits for", "status")}
	listed := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(opens)) {
		open := opens[id]
		advice := e.AdviceFor(open.Shown(), id, open.Doubt.Claim)
		if advice == nil {
			advice = waiting
		}
		f.open, listed[id], listed[open.Origin.String()] = append(f.open, OpenEvent{id, open.Shown(), advice}), true, true
	}
	for _, outcome := range f.outcomes {
		if outcome.State.Closed() {
			listed[outcome.Key], listed[outcome.Origin.String()] = true, true
		}
	}
	for _, record := range unread {
		orderKey, version := erasure.SplitKey(record.Key)
		order, known := f.entries[orderKey]
		// Only a record without a key is known by its time alone. One with a key may be new, whatever its timestamp.
		erased := register.Hides(record.CustomerID, record.Key, record.At) && (orderKey == "" || register.Hides("", record.Key, record.At))
		if !listed[record.Key] && (!known || !order.IsClosed(version)) && !erased {
			f.open, listed[record.Key] = append(f.open, OpenEvent{record.Key, event.Received, waiting}), true
		}
	}
}

// orders returns what has to be kept of each order. The outcomes outlast an entry by a week.
func (f *findings) orders() map[string]erasure.Versions {
	all := map[string]erasure.Versions{}
	add := func(orderKey string, versions erasure.Versions) {
		if earlier, found := all[orderKey]; found {
			versions = versions.Max(earlier)
		}
		if versions.Closed != event.NoVersion {
			all[orderKey] = versions
		}
	}
	for key, order := range f.entries {
		add(key, order.Highest())
	}
	for _, outcome := range f.outcomes {
		orderKey, version := erasure.SplitKey(outcome.Key)
		if _, inLedger := f.entries[orderKey]; inLedger || outcome.CustomerID == "" || !outcome.State.Closed() {
			continue
		}
		if outcome.State == event.Confirmed {
			add(orderKey, erasure.Versions{Closed: version, Applied: version})
		} else {
			add(orderKey, erasure.Versions{Closed: version, Applied: event.NoVersion})
		}
	}
	return all
}

// notes keeps each note within the 64 KiB that the control topic is sure to accept.
func (f *findings) notes(register *erasure.Register, customerID string) (notes []erasure.Note) {
	const ordersPerNote = 500
	for key, versions := range f.orders() {
		if kept, erased := register.Order(key); erased && kept.Includes(versions) {
			continue
		}
		if len(notes) == 0 || len(notes[len(notes)-1].Orders) == ordersPerNote {
			notes = append(notes, erasure.Note{Customer: register.CustomerHash(customerID), Orders: map[erasure.Hash]erasure.Versions{}})
		}
		notes[len(notes)-1].Orders[register.OrderHash(key)] = versions
	}
	return notes
}

// requests keeps each command within what the smallest allowed topic accepts, even with the longest keys.
func (f *findings) requests(home int32) (requests []commands.Request) {
	const keysPerCommand = 64
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(f.entries)), keysPerCommand) {
		requests = append(requests, eraseRequest(home, shard.Erase{Orders: keys}))
	}
	byPartition := map[int32][]string{}
	for where := range f.outcomes {
		byPartition[where.partition] = append(byPartition[where.partition], where.key)
	}
	for partition, all := range byPartition {
		for keys := range slices.Chunk(all, keysPerCommand) {
			requests = append(requests, eraseRequest(partition, shard.Erase{Outcomes: keys}))
		}
	}
	return requests
}

// listOrders is for people. An order's id is the last part of its key.
func (f *findings) listOrders() []Order {
	listed := []Order{}
	for key, versions := range f.orders() {
		id, _ := url.PathUnescape(key[strings.LastIndexByte(key, ':')+1:])
		listed = append(listed, Order{OrderID: id, HighestVersion: versions.Closed, Document: f.entries[key].Document})
	}
	slices.SortFunc(listed, func(a, b Order) int { return cmp.Compare(a.OrderID, b.OrderID) })
	return listed
}
