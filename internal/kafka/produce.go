package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
)

// Produce writes records and waits until Kafka has all of them, one fails, or ctx ends.
// The client's own ProduceSync outlives its context while the broker is down. After an error, any record may still arrive.
func Produce(ctx context.Context, client *kgo.Client, records ...*kgo.Record) error {
	results := make(chan error, len(records))
	for _, record := range records {
		client.Produce(ctx, record, func(_ *kgo.Record, err error) { results <- err })
	}
	for range records {
		select {
		case err := <-results:
			if err != nil {
				return Explain(err)
			}
		case <-ctx.Done():
			return Explain(ctx.Err())
		}
	}
	return nil
}

// EndTransaction ends a transaction that has written to the given partition. The client can send a topic's first records
// before it lists the topic's partitions. Until it does, it takes the transaction for empty, and reports a commit that it never made.
func EndTransaction(ctx context.Context, client *kgo.Client, how kgo.TransactionEndTry, topic string, partition int32) error {
	for {
		if leader, _, _ := client.PartitionLeader(topic, partition); leader >= 0 {
			return client.EndTransaction(ctx, how)
		}
		if err := duration.Sleep(ctx, time.Millisecond); err != nil {
			return err
		}
	}
}
