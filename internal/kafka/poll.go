package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ReadDescribed is ReadRange for a caller that has just described the topic, which saves a request for each partition.
func (c *Cluster) ReadDescribed(ctx context.Context, topic string, described Topic, partition int32, from, to int64, visit Visit) error {
	reader := partitionReader{cluster: c, topic: topic, described: described}
	return reader.read(ctx, partition, from, to, visit)
}

// ReadPastTransactions visits the records that were written outside any transaction, in the partitions of from and at
// least up to the offsets in to. Unlike every other read, it does not stop at an open transaction.
func (c *Cluster) ReadPastTransactions(ctx context.Context, topic string, from, to Offsets, visit Visit) error {
	unread := map[int32]kgo.Offset{}
	for partition, offset := range from {
		unread[partition] = kgo.NewOffset().At(offset)
	}
	client, err := c.NewClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: unread}),
		kgo.FetchIsolationLevel(kgo.ReadUncommitted()),
		// The last offset may be a transaction's marker.
		kgo.KeepControlRecords(),
		kgo.DisableFetchSessions(),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	for finished := map[int32]bool{}; len(finished) < len(from); {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading %s past an open transaction: %w", topic, Explain(err))
		}
		for record := range fetches.RecordsAll() {
			if record.Offset+1 >= to[record.Partition] {
				finished[record.Partition] = true
			}
			if record.Attrs.IsTransactional() || record.Attrs.IsControl() {
				continue
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}
