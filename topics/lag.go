package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/eoio/eoio/internal/kafka"
)

// Progress is how far a group has come in one partition.
type Progress struct {
	Topic     string
	Partition int32
	// Start and End bound the committed records that the partition has.
	Start, End int64
	// Committed is the group's offset, negative when it has none.
	Committed int64
}

// Lag is the number of offsets that are left to read.
func (p Progress) Lag() int64 { return max(0, p.End-max(p.Committed, p.Start)) }

// GroupProgress returns a group's progress in every partition of the topics, in their order.
func GroupProgress(ctx context.Context, cluster *kafka.Cluster, group string, topics ...string) ([]Progress, error) {
	committed, err := GroupOffsets(ctx, cluster, group)
	if err != nil {
		return nil, err
	}
	var all []Progress
	for _, topic := range topics {
		ends, err := cluster.EndOffsets(ctx, topic)
		if err != nil {
			return nil, err
		}
		partitions := slices.Sorted(maps.Keys(ends))
		starts, err := cluster.StartOffsets(ctx, topic, partitions...)
		if err != nil {
			return nil, err
		}
		for _, partition := range partitions {
			offset, known := committed[topic][partition]
			if !known {
				offset = -1
			}
			all = append(all, Progress{Topic: topic, Partition: partition, Start: starts[partition], End: ends[partition], Committed: offset})
		}
	}
	return all, nil
}

// GroupOffsets returns a group's offsets by topic. Partitions without one are left out, so a new group has none.
func GroupOffsets(ctx context.Context, cluster *kafka.Cluster, group string) (map[string]kafka.Offsets, error) {
	var fetched kadm.OffsetResponses
	err := kafka.Retry(ctx, func(ctx context.Context) (err error) {
		if fetched, err = cluster.Admin.FetchOffsets(ctx, group); err != nil {
			return err
		}
		return fetched.Error()
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", group, err)
	}
	offsets := map[string]kafka.Offsets{}
	fetched.Each(func(offset kadm.OffsetResponse) {
		if offset.At < 0 {
			return
		}
		if offsets[offset.Topic] == nil {
			offsets[offset.Topic] = kafka.Offsets{}
		}
		offsets[offset.Topic][offset.Partition] = offset.At
	})
	return offsets, nil
}
