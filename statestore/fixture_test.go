package statestore

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/ledger"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/testing/kafkatest"
)

// fixture is a ledger topic.
type fixture struct {
	testing.TB
	topic   string
	opts    []kgo.Opt
	cluster *kafka.Cluster
	writer  *kgo.Client
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newFixture(tb testing.TB, partitions int32) *fixture {
	f := &fixture{TB: tb, topic: kafkatest.Name(tb) + ".ledger"}
	settings := config.Kafka{Brokers: kafkatest.Brokers(tb)}
	f.opts = must(kafka.Options(settings, nil))
	f.cluster = must(kafka.Connect(tb.Context(), settings, nil))
	tb.Cleanup(f.cluster.Close)
	must(f.cluster.Admin.CreateTopic(tb.Context(), partitions, -1, map[string]*string{"cleanup.policy": new("compact")}, f.topic))
	f.writer = must(f.cluster.NewClient(kgo.TransactionalID(f.topic)))
	tb.Cleanup(f.writer.Close)
	return f
}

// begin leaves a transaction open, and returns the offset after its entries.
func (f *fixture) begin(number int32, entries []ledger.Entry) int64 {
	f.Helper()
	records := make([]*kgo.Record, len(entries))
	for i, entry := range entries {
		records[i] = &kgo.Record{Topic: f.topic, Partition: number, Key: entry.Key, Value: entry.Value}
	}
	check(f, f.writer.BeginTransaction())
	check(f, f.writer.ProduceSync(f.Context(), records...).FirstErr())
	return records[len(records)-1].Offset + 1
}

func (f *fixture) commit(number int32, entries []ledger.Entry) int64 {
	f.Helper()
	next := f.begin(number, entries)
	check(f, kafka.EndTransaction(f.Context(), f.writer, kgo.TryCommit, f.topic, number))
	return next
}

// restore also returns how many offsets had to be read.
func (f *fixture) restore(store *Store, number int32) (*Shard, int64) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), 2*time.Minute)
	defer cancel()
	var lastDone, lastTotal int64
	restored, err := store.Restore(ctx, f.opts, f.topic, number, func(done, total int64) { lastDone, lastTotal = done, total })
	check(f, err)
	if lastDone != lastTotal {
		f.Errorf("progress ended at %d of %d", lastDone, lastTotal)
	}
	return restored, lastTotal
}

func open(tb testing.TB, dir string) *Store {
	tb.Helper()
	store, err := Open(dir, nil)
	check(tb, err)
	tb.Cleanup(func() { store.Close() })
	return store
}

func orderKey(i int) string { return "SO-" + strconv.Itoa(i) }

// orders returns the orders from first up to end, each last updated at its own number of seconds.
func orders(first, end int) []ledger.Entry {
	changes := shard.Changes{Orders: map[string]*shard.Order{}}
	for i := first; i < end; i++ {
		changes.Orders[orderKey(i)] = &shard.Order{
			CustomerID: fmt.Sprint("C", i%5000), Applied: int64(i), Document: fmt.Sprint(4500000000 + i), Updated: time.Unix(int64(i), 0),
			Closed: []shard.Version{{Number: 1, State: event.Confirmed, Digest: uint64(i) * 0x9e3779b97f4a7c15}},
		}
	}
	return ledger.Entries(changes)
}

func expectOrders(tb testing.TB, local *Shard, first, end int) {
	tb.Helper()
	for i := first; i < end; i++ {
		if order, found := local.Order(orderKey(i)); !found || order.Applied != int64(i) {
			tb.Fatalf("order %d: %+v, found %t, error %v", i, order, found, local.Err())
		}
	}
	count := 0
	for range local.Orders() {
		count++
	}
	if count != end-first || local.Err() != nil {
		tb.Fatalf("%d orders, want %d; error %v", count, end-first, local.Err())
	}
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("still waiting for %s", what)
		}
	}
}
