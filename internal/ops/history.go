package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/dlt"
	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/publish"
	"github.com/eoio/eoio/internal/shard"
	"github.com/eoio/eoio/internal/wire"
)

// ErrNeverSeen means that nothing is recorded about an order.
var ErrNeverSeen = errors.New("never seen")

// History is all that is recorded about one order.
type History struct {
	OrderID string `json:"orderId"`
	// Events has the latest outcome of each version.
	Events []event.Outcome    `json:"events"`
	Open   []OpenEvent        `json:"open"`
	Audit  []shard.AuditEntry `json:"audit"`
}

// OpenEvent is a letter, and what can be done about it.
type OpenEvent struct {
	Letter
	Advice []Advice `json:"advice"`
}

// History reads the whole outcome topic, or with a customer id only the partitions that can have been its home.
func (o *Operator) History(ctx context.Context, orderID, customerID string) (History, error) {
	history := History{OrderID: orderID, Open: []OpenEvent{}}
	isOurs := func(order, customer string) bool { return order == orderID && cmp.Or(customerID, customer) == customer }
	homes, err := o.homesEver(ctx, customerID)
	if err != nil {
		return history, err
	}
	inKey := event.Escape(orderID) + ":"
	history.Events, err = o.readOutcomes(ctx, homes, func(key string) bool { return strings.Contains(key, inKey) || strings.HasPrefix(key, "@") })
	if err != nil {
		return history, err
	}
	history.Events = slices.DeleteFunc(history.Events, func(outcome event.Outcome) bool { return !isOurs(outcome.OrderID, outcome.CustomerID) })
	letters, err := o.readOpen(ctx, func(open shard.Open) bool { return isOurs(open.Event.OrderID, open.Event.CustomerID) })
	if err != nil {
		return history, err
	}
	slices.SortStableFunc(letters, func(a, b dlt.Letter) int { return cmp.Compare(a.Open.Event.Version, b.Open.Event.Version) })
	for _, found := range letters {
		letter := letterOf(found)
		history.Open = append(history.Open, OpenEvent{letter, o.adviceFor(letter.State, letter.Key, letter.Claim)})
	}
	history.Audit, err = o.Audit(ctx, AuditFilter{OrderID: orderID, CustomerID: customerID})
	if err == nil && len(history.Events)+len(history.Open)+len(history.Audit) == 0 {
		err = fmt.Errorf("order %q was %w: it was not published, still waits in its lane, or is older than remember_for", orderID, ErrNeverSeen)
	}
	return history, err
}

// homesEver returns nil, for all partitions, without a customer. Every earlier count divides the present one.
func (o *Operator) homesEver(ctx context.Context, customerID string) (kafka.Offsets, error) {
	layout, err := o.Layout(ctx)
	if err != nil || customerID == "" {
		return nil, err
	}
	homes := kafka.Offsets{}
	for count := int32(1); count <= layout.Partitions; count++ {
		if layout.Partitions%count == 0 {
			homes[layout.Home(customerID)%count] = kafka.Start
		}
	}
	return homes, nil
}

// readOutcomes returns the current outcome of each event whose record has a wanted key, by customer and version.
func (o *Operator) readOutcomes(ctx context.Context, from kafka.Offsets, wanted func(key string) bool) ([]event.Outcome, error) {
	// A tombstone retracts a key only in its own partition.
	type slot struct {
		partition int32
		key       string
	}
	current := map[slot]event.Outcome{}
	_, err := o.Cluster.Read(ctx, o.Names().Outcomes(), from, func(record *kgo.Record) error {
		where := slot{record.Partition, string(record.Key)}
		if !wanted(strings.TrimPrefix(where.key, publish.ReceivedPrefix)) {
			return nil
		}
		if delete(current, where); record.Value == nil {
			return nil
		}
		outcome, err := wire.DecodeOutcome(record)
		if err == nil {
			current[where] = outcome
		}
		return o.passOverForeign(err)
	})
	if err != nil {
		return nil, fmt.Errorf("reading the outcomes: %w", err)
	}
	outcomes := slices.AppendSeq([]event.Outcome{}, maps.Values(current))
	slices.SortFunc(outcomes, func(a, b event.Outcome) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), b.Compare(a))
	})
	outcomes = slices.CompactFunc(outcomes, func(a, b event.Outcome) bool { return a.Key == b.Key })
	slices.SortStableFunc(outcomes, func(a, b event.Outcome) int {
		return cmp.Or(cmp.Compare(a.CustomerID, b.CustomerID), cmp.Compare(a.Version, b.Version))
	})
	return outcomes, nil
}

func (o *Operator) passOverForeign(err error) error {
	if errors.Is(err, wire.ErrMalformed) {
		o.warn(err)
		return nil
	}
	return err
}

// AuditFilter selects the entries that meet all of its conditions. The zero value selects all.
type AuditFilter struct {
	OrderID, CustomerID, Actor string
	Since, Until               time.Time
}

func (f AuditFilter) matches(entry shard.AuditEntry) bool {
	return cmp.Or(f.OrderID, entry.OrderID) == entry.OrderID && cmp.Or(f.CustomerID, entry.CustomerID) == entry.CustomerID &&
		cmp.Or(f.Actor, entry.Actor) == entry.Actor && isWithin(entry.At, f.Since, f.Until)
}

// Audit returns operators' actions, oldest first. It works with no instance running.
func (o *Operator) Audit(ctx context.Context, filter AuditFilter) ([]shard.AuditEntry, error) {
	entries := []shard.AuditEntry{}
	_, err := o.Cluster.Read(ctx, o.Names().Audit(), nil, func(record *kgo.Record) error {
		entry, err := wire.DecodeAudit(record)
		if err == nil && filter.matches(entry) {
			entries = append(entries, entry)
		}
		return o.passOverForeign(err)
	})
	if err != nil {
		return nil, fmt.Errorf("reading the audit topic: %w", err)
	}
	slices.SortStableFunc(entries, func(a, b shard.AuditEntry) int { return a.At.Compare(b.At) })
	return entries, nil
}
