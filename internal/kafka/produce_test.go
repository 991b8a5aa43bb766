package kafka

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/testing/kafkatest"
)

func TestACommitIsMadeAlthoughTheClientIsSlowToListANewTopic(t *testing.T) {
	f := newFixture(t, kafkatest.Brokers(t), "delete")
	// The client lists a topic once it has placed the records that waited for it. One without a value holds that up, and then fails.
	slow := kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
		return func(record *kgo.Record, _ int) int {
			if record.Value != nil {
				return 0
			}
			time.Sleep(300 * time.Millisecond)
			return -1
		}
	})
	client := must(f.NewClient(kgo.TransactionalID(f.topic), kgo.RecordPartitioner(slow), kgo.ProducerLinger(0)))
	defer client.Close()
	f.check(client.BeginTransaction())
	written := make(chan error, 1)
	client.Produce(t.Context(), &kgo.Record{Topic: f.topic, Value: []byte("claim")}, func(_ *kgo.Record, err error) { written <- err })
	client.Produce(t.Context(), &kgo.Record{Topic: f.topic}, nil)
	f.check(<-written)
	f.check(EndTransaction(t.Context(), client, kgo.TryCommit, f.topic, 0))

	committed := 0
	must(f.ReadSettled(t.Context(), f.topic, 0, Start, func(*kgo.Record) error { committed++; return nil }))
	if committed != 1 {
		t.Errorf("%d records are committed, want 1", committed)
	}
}
