package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/testing/kafkatest"
)

type fixture struct {
	*Cluster
	t     *testing.T
	topic string
	seen  []string
}

func newFixture(t *testing.T, brokers []string, policy string) *fixture {
	f := &fixture{t: t, topic: kafkatest.Name(t), Cluster: must(Connect(t.Context(), config.Kafka{Brokers: brokers}, nil))}
	t.Cleanup(f.Close)
	must(f.Admin.CreateTopic(t.Context(), 2, -1, map[string]*string{"cleanup.policy": &policy}, f.topic))
	must(f.EndOffsets(t.Context(), f.topic))
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) write(client *kgo.Client, values ...string) {
	f.t.Helper()
	for _, value := range values {
		f.check(Produce(f.t.Context(), client, &kgo.Record{Topic: f.topic, Key: []byte(value[:1]), Value: []byte(value)}))
	}
}

// begin writes a value in a transaction, and returns the function that ends it.
func (f *fixture) begin(value string) func(kgo.TransactionEndTry) {
	client := must(f.NewClient(kgo.TransactionalID(f.topic + value)))
	f.t.Cleanup(client.Close)
	f.check(client.BeginTransaction())
	f.write(client, value)
	return func(how kgo.TransactionEndTry) { f.check(EndTransaction(f.t.Context(), client, how, f.topic, 0)) }
}

func (f *fixture) visit(record *kgo.Record) error {
	f.seen = append(f.seen, string(record.Value))
	return nil
}

func (f *fixture) expect(values ...string) {
	f.t.Helper()
	if !slices.Equal(f.seen, values) {
		f.t.Errorf("saw %q, want %q", f.seen, values)
	}
	f.seen = nil
}

func TestReadEndsAtAnAbortedRecordBeforeAnOpenTransaction(t *testing.T) {
	f := newFixture(t, kafkatest.Brokers(t), "delete")
	f.write(f.Client, "plain")
	endAborted, endOpen := f.begin("aborted"), f.begin("open")
	endAborted(kgo.TryAbort)
	for must(f.EndOffsets(t.Context(), f.topic))[0] < 2 {
		time.Sleep(10 * time.Millisecond) // The marker is written after the abort is acknowledged.
	}
	if ends := must(f.Read(t.Context(), f.topic, nil, f.visit)); !maps.Equal(ends, Offsets{0: 2, 1: 0}) {
		t.Errorf("the ends are %v", ends)
	}
	f.expect("plain")

	impatient, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := f.ReadSettled(impatient, f.topic, 0, 2, f.visit); err == nil {
		t.Error("a settled read stopped short at an open transaction")
	}
	endOpen(kgo.TryCommit)
	must(f.ReadSettled(t.Context(), f.topic, 0, Start, f.visit))
	f.expect("plain", "open")
}

func TestDeletedRecordsAreSkippedOnlyFromStart(t *testing.T) {
	f := newFixture(t, kafkatest.Brokers(t), "delete")
	f.write(f.Client, "a", "b", "c", "d")
	var before kadm.Offsets
	before.AddOffset(f.topic, 0, 2, -1)
	f.check(must(f.Admin.DeleteRecords(t.Context(), before)).Error())

	f.check(f.ReadRange(t.Context(), f.topic, 0, Start, 3, f.visit))
	f.expect("c")
	if _, err := f.Read(t.Context(), f.topic, Offsets{0: 1}, f.visit); !errors.Is(err, kerr.OffsetOutOfRange) {
		t.Errorf("reading a deleted offset gives %v", err)
	}
	for at, want := range map[time.Time]int64{{}: 2, time.Now().Add(time.Hour): 4} {
		if got := must(f.OffsetsAt(t.Context(), f.topic, at)); !maps.Equal(got, Offsets{0: want, 1: 0}) {
			t.Errorf("the offsets at %v are %v, want %d", at, got, want)
		}
	}
}

func TestReadCompactedPartition(t *testing.T) {
	broker := startBroker(t)
	f := newFixture(t, broker.ListenAddrs(), "compact")
	f.write(f.Client, "z1", "a1", "b1", "a2", "b2", "c1")
	broker.Compact()
	f.check(f.ReadRange(t.Context(), f.topic, 0, 1, 3, f.visit))
	f.expect()
	must(f.Read(t.Context(), f.topic, nil, f.visit))
	f.expect("z1", "a2", "b2", "c1")
}

func TestTailContinuesRead(t *testing.T) {
	f := newFixture(t, kafkatest.Brokers(t), "delete")
	f.write(f.Client, "old")
	ends := must(f.Read(t.Context(), f.topic, nil, f.visit))
	f.begin("aborted")(kgo.TryAbort)
	f.write(f.Client, "new")
	enough := errors.New("enough")
	err := f.Tail(t.Context(), f.topic, ends, func(record *kgo.Record) error { return errors.Join(f.visit(record), enough) })
	if !errors.Is(err, enough) {
		t.Fatal(err)
	}
	f.expect("old", "new")
}

func TestTailFollowsAddedPartitions(t *testing.T) {
	f := newFixture(t, kafkatest.Brokers(t), "delete")
	f.write(f.Client, "first")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := f.Tail(ctx, f.topic, nil, func(record *kgo.Record) error {
		if record.Partition == 2 {
			cancel()
			return f.visit(record)
		}
		f.check(must(f.Admin.UpdatePartitions(ctx, 3, f.topic)).Error())
		must(f.EndOffsets(ctx, f.topic, 2))
		producer := must(f.NewClient())
		defer producer.Close()
		return Produce(ctx, producer, &kgo.Record{Topic: f.topic, Partition: 2, Value: []byte("added")})
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	f.expect("added")
}
