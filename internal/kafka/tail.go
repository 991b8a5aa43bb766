package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const newPartitionCheck = 5 * time.Second

// Tail visits a topic's committed records as they come, until ctx ends or visit fails. It waits out outages.
// Partitions missing from from, added ones too, are read from their start, so what Read returns continues without a gap.
// Records deleted before they were reached are passed over.
func (c *Cluster) Tail(ctx context.Context, topic string, from Offsets, visit Visit) error {
	var partitions []int32
	err := Retry(ctx, func(ctx context.Context) (err error) {
		partitions, err = c.orAllPartitions(ctx, topic, nil)
		return err
	})
	if err != nil {
		return fmt.Errorf("following %s: %w", topic, err)
	}
	client, err := c.NewClient(
		kgo.ConsumePartitions(startingPoints(topic, partitions, from)),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		// Nothing is paused here, so a long wait delays no record and keeps an idle reader quiet.
		kgo.FetchMaxWait(2*time.Second),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		if err := pollFor(ctx, client, newPartitionCheck, visit); err != nil {
			return err
		}
		// A failure here is an outage, and the next round asks again.
		if now, err := c.orAllPartitions(ctx, topic, nil); err == nil && len(now) > len(partitions) {
			client.AddConsumePartitions(startingPoints(topic, now[len(partitions):], from))
			partitions = now
		}
	}
}

func startingPoints(topic string, partitions []int32, from Offsets) map[string]map[int32]kgo.Offset {
	points := map[int32]kgo.Offset{}
	for _, partition := range partitions {
		points[partition] = kgo.NewOffset().AtStart()
		if offset, given := from[partition]; given && offset >= 0 {
			points[partition] = kgo.NewOffset().At(offset)
		}
	}
	return map[string]map[int32]kgo.Offset{topic: points}
}

func pollFor(ctx context.Context, client *kgo.Client, period time.Duration, visit Visit) error {
	round, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	for round.Err() == nil {
		fetches := client.PollFetches(round)
		for record := range fetches.RecordsAll() {
			if err := visit(record); err != nil {
				return err
			}
		}
		for _, failure := range fetches.Errors() {
			ended := errors.Is(failure.Err, context.DeadlineExceeded) || errors.Is(failure.Err, context.Canceled)
			if !ended && !passes(failure.Err) && !is[*kgo.ErrDataLoss](failure.Err) {
				return fmt.Errorf("following %s/%d: %w", failure.Topic, failure.Partition, Explain(failure.Err))
			}
		}
	}
	return ctx.Err()
}
