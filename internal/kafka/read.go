package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Visit takes one committed record, never a transaction marker. Its error ends the reading and is returned as it is.
type Visit func(*kgo.Record) error

var errNoProgress = errors.New("the broker returns no records")

// Read visits the given partitions from their offsets to their current committed end, one partition after another,
// and returns those ends. A nil from means the whole topic.
func (c *Cluster) Read(ctx context.Context, topic string, from Offsets, visit Visit) (Offsets, error) {
	if from != nil && len(from) == 0 {
		return Offsets{}, nil
	}
	ends, err := c.EndOffsets(ctx, topic, slices.Collect(maps.Keys(from))...)
	if err != nil {
		return nil, err
	}
	reader := partitionReader{cluster: c, topic: topic}
	for _, partition := range slices.Sorted(maps.Keys(ends)) {
		offset, given := from[partition]
		if !given {
			offset = Start
		}
		if err := reader.read(ctx, partition, offset, ends[partition], visit); err != nil {
			return nil, err
		}
		ends[partition] = max(ends[partition], offset)
	}
	return ends, nil
}

// ReadSettled visits one partition up to everything written so far, and returns that end. Unlike Read it waits for
// open transactions to end, so it misses no commit that was acknowledged before the call. Restores need this.
func (c *Cluster) ReadSettled(ctx context.Context, topic string, partition int32, from int64, visit Visit) (int64, error) {
	ends, err := c.WrittenOffsets(ctx, topic, partition)
	if err != nil {
		return 0, err
	}
	if from > ends[partition] {
		return 0, fmt.Errorf("reading %s/%d from offset %d, but it ends at %d: %w", topic, partition, from, ends[partition], kerr.OffsetOutOfRange)
	}
	return ends[partition], c.ReadRange(ctx, topic, partition, from, ends[partition], visit)
}

// ReadRange visits the offsets from from up to, but not including, to. It fails after half a minute without progress,
// and with kerr.OffsetOutOfRange if from, unless it is Start, has been deleted. On the embedded broker
// compaction moves a partition's start too, so use Start rather than 0.
func (c *Cluster) ReadRange(ctx context.Context, topic string, partition int32, from, to int64, visit Visit) error {
	reader := partitionReader{cluster: c, topic: topic}
	return reader.read(ctx, partition, from, to, visit)
}

// partitionReader sends its own fetch requests. A consumer shows only records, so it cannot tell that it has
// reached an end whose last offsets were aborted or compacted away; a fetch response can.
type partitionReader struct {
	cluster *Cluster
	topic   string
	// described is empty when it has to be asked for again.
	described Topic
}

func (r *partitionReader) read(ctx context.Context, partition int32, from, to int64, visit Visit) error {
	for offset := max(from, 0); offset < to; {
		var records []*kgo.Record
		err := Retry(ctx, func(ctx context.Context) error {
			fetched, next, err := r.fetch(ctx, partition, offset, to)
			if errors.Is(err, kerr.OffsetOutOfRange) && from == Start {
				next, err = r.startAfter(ctx, partition, offset)
			}
			if err != nil {
				r.described = Topic{}
				return err
			}
			records, offset = fetched, next
			return nil
		})
		if err != nil {
			return fmt.Errorf("reading %s/%d at offset %d of %d: %w", r.topic, partition, offset, to, err)
		}
		for _, record := range records {
			if record.Offset >= to {
				break
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *partitionReader) startAfter(ctx context.Context, partition int32, offset int64) (int64, error) {
	starts, err := r.cluster.StartOffsets(ctx, r.topic, partition)
	if err == nil && starts[partition] <= offset {
		err = kerr.OffsetOutOfRange
	}
	return starts[partition], err
}

// fetch returns the next records and an offset beyond the one given.
func (r *partitionReader) fetch(ctx context.Context, partition int32, offset, to int64) ([]*kgo.Record, int64, error) {
	response, err := r.request(ctx, partition, offset)
	if err != nil {
		return nil, 0, err
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted(), Topic: r.topic, Partition: partition}
	fetched, next := kgo.ProcessFetchPartition(options, response, kgo.DefaultDecompressor(), nil)
	switch {
	case fetched.Err != nil:
		return nil, 0, fetched.Err
	case next > offset:
		return fetched.Records, next, nil
	case response.LastStableOffset < to:
		return nil, 0, fmt.Errorf("%w: a transaction may be open at offset %d", errNoProgress, response.LastStableOffset)
	}
	// Only compaction leaves nothing between here and the end. Tiered storage also answers empty, but because it is slow.
	settings, err := r.cluster.TopicSettings(ctx, r.topic)
	if err != nil {
		return nil, 0, err
	}
	if len(response.RecordBatches) > 0 || !strings.Contains(settings["cleanup.policy"], "compact") {
		return nil, 0, errNoProgress
	}
	return nil, to, nil
}

func (r *partitionReader) request(ctx context.Context, partition int32, offset int64) (*kmsg.FetchResponseTopicPartition, error) {
	leader, err := r.leader(ctx, partition)
	if err != nil {
		return nil, err
	}
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = partition, offset, fetchPartitionBytes
	topic := kmsg.NewFetchRequestTopic()
	topic.Topic, topic.TopicID, topic.Partitions = r.topic, r.described.ID, []kmsg.FetchRequestTopicPartition{wanted}
	// The request never waits for records, because all readers share one connection to each broker.
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MaxBytes, request.Topics = readCommitted, fetchBytes, []kmsg.FetchRequestTopic{topic}

	response, err := request.RequestWith(ctx, leader)
	if err != nil {
		if ctx.Err() == nil && !passes(err) && adviceFor(err) == "" {
			// The client has no exported error for a leader that it has not heard of yet.
			err = fmt.Errorf("%w: %w", errNoProgress, err)
		}
		return nil, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, fmt.Errorf("%w: a quota may be used up", errNoProgress)
	}
	return &response.Topics[0].Partitions[0], nil
}

func (r *partitionReader) leader(ctx context.Context, partition int32) (*kgo.Broker, error) {
	if r.described.Partitions() == 0 {
		described, err := r.cluster.Describe(ctx, r.topic)
		if err != nil {
			return nil, err
		}
		r.described = described[r.topic]
	}
	if partition < 0 || partition >= r.described.Partitions() {
		return nil, kerr.UnknownTopicOrPartition
	}
	if r.described.Leaders[partition] < 0 {
		return nil, kerr.LeaderNotAvailable
	}
	return r.cluster.Client.Broker(int(r.described.Leaders[partition])), nil
}
