package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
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
