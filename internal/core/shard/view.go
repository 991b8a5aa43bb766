package shard

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/eoio/eoio/internal/core/event"
)

const maxCachedOrders = 4 * maxAhead

var blankOrder = Order{Applied: event.NoVersion, Forgotten: event.NoVersion}

// view is the ledger as it will be once the running and the next commit have landed.
type view struct {
	ledger     Ledger
	committing Changes
	pending    Changes
	// orders spares the ledger the repeated reads between an event's claim and its result. Most are new, and have nil.
	orders map[string]*Order
}

func newChanges(orders int) Changes {
	return Changes{
		Orders:  make(map[string]*Order, orders),
		Opens:   map[string]*Open{},
		Records: map[string]*event.Record{},
		Queues:  map[SequenceID]*Queue{},
		Places:  map[Place]string{},
	}
}

func layered[K comparable, V any](key K, pending, committing map[K]*V, stored func(K) (V, bool)) (V, bool) {
	value, changed := pending[key]
	if !changed {
		value, changed = committing[key]
	}
	if !changed {
		return stored(key)
	}
	if value == nil {
		var none V
		return none, false
	}
	return *value, true
}

// order returns a blank order for one that the ledger does not know.
func (v *view) order(orderKey string) Order {
	if order, cached := v.orders[orderKey]; cached {
		return *cmp.Or(order, &blankOrder)
	}
	if order, found := layered(orderKey, v.pending.Orders, v.committing.Orders, v.storedOrder); found {
		return order
	}
	return blankOrder
}

func (v *view) storedOrder(orderKey string) (Order, bool) {
	if len(v.orders) >= maxCachedOrders {
		clear(v.orders)
	}
	order, found := v.ledger.Order(orderKey)
	if found {
		v.orders[orderKey] = new(order)
	} else {
		v.orders[orderKey] = nil
	}
	return order, found
}

func (v *view) putOrder(orderKey string, order Order) {
	v.pending.Orders[orderKey] = &order
	delete(v.orders, orderKey)
}

func (v *view) deleteOrder(orderKey string) {
	v.pending.Orders[orderKey] = nil
	delete(v.orders, orderKey)
}

func (v *view) open(id string) (Open, bool) {
	return layered(id, v.pending.Opens, v.committing.Opens, v.ledger.Open)
}

func (v *view) record(id string) *event.Record {
	record, _ := layered(id, v.pending.Records, v.committing.Records, v.ledger.Record)
	return &record
}

func (v *view) place(place Place) (string, bool) {
	id, changed := v.pending.Places[place]
	if !changed {
		id, changed = v.committing.Places[place]
	}
	if !changed {
		return v.ledger.Place(place)
	}
	return id, id != ""
}

// opens yields every open event, the changed ones in the order of their ids.
func (v *view) opens() iter.Seq[Open] {
	return func(yield func(Open) bool) {
		changed := map[string]*Open{}
		maps.Copy(changed, v.committing.Opens)
		maps.Copy(changed, v.pending.Opens)
		for _, id := range slices.Sorted(maps.Keys(changed)) {
			if changed[id] != nil && !yield(*changed[id]) {
				return
			}
		}
		for open := range v.ledger.Opens() {
			if _, outdated := changed[open.ID]; !outdated && !yield(open) {
				return
			}
		}
	}
}

// hasOpenFrom reports whether a record is open under any id. It reads all open events, so it is for rare cases.
func (v *view) hasOpenFrom(record *event.Record) bool {
	for open := range v.opens() {
		if open.Origin == record.Origin && open.Written.UnixMilli() == record.Timestamp.UnixMilli() {
			return true
		}
	}
	return false
}
