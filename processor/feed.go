package processor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/shard"
)

const (
	// A source is paused once it has bufferBytes waiting, until its reader takes them.
	bufferBytes         = 256 << 10
	fetchPartitionBytes = 256 << 10
	// recordOverhead stands for the memory of a record besides its value.
	recordOverhead = 256
	// A resumed partition is not fetched until the fetch under way returns.
	fetchMaxWait  = 100 * time.Millisecond
	warnAtMostPer = 10 * time.Second
)

// feed fetches for all shards with one client. It never waits for a shard, so commands never wait behind records.
type feed struct {
	client *kgo.Client
	log    *slog.Logger

	mu sync.Mutex
	// changes holds the subscriptions to start, and nil for a source to drop. They are applied between two polls,
	// so that records fetched for one subscription cannot reach the next.
	changes   map[shard.Source]*subscription
	interrupt context.CancelFunc

	// Only run uses these.
	active   map[shard.Source]*subscription
	warnedAt time.Time
}

// subscription buffers one source's records for one reader.
type subscription struct {
	feed   *feed
	source shard.Source
	from   int64
	wake   func()

	mu      sync.Mutex
	records []*kgo.Record
	bytes   int
	paused  bool
	closed  bool
	err     error
}

func newFeed(cluster *kafka.Cluster, log *slog.Logger) (*feed, error) {
	// Transaction markers are kept so that positions can pass them, and idle lag is zero.
	client, err := cluster.NewClient(kgo.KeepControlRecords(), kgo.FetchMaxWait(fetchMaxWait), kgo.FetchMaxPartitionBytes(fetchPartitionBytes))
	if err != nil {
		return nil, err
	}
	return &feed{client: client, log: log, changes: map[shard.Source]*subscription{}, active: map[shard.Source]*subscription{}}, nil
}

func (f *feed) subscribe(source shard.Source, from int64, wake func()) *subscription {
	sub := &subscription{feed: f, source: source, from: from, wake: wake}
	f.change(source, sub)
	return sub
}

func (f *feed) change(source shard.Source, sub *subscription) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changes[source] = sub
	if f.interrupt != nil {
		f.interrupt()
	}
}

func (f *feed) run(ctx context.Context) {
	for ctx.Err() == nil {
		polling, interrupt := context.WithCancel(ctx)
		f.mu.Lock()
		changes := f.changes
		f.changes, f.interrupt = map[shard.Source]*subscription{}, interrupt
		f.mu.Unlock()
		f.apply(changes)
		for polling.Err() == nil {
			f.client.PollFetches(polling).EachPartition(f.deliver)
		}
		interrupt()
	}
}

func (f *feed) apply(changes map[shard.Source]*subscription) {
	removed := map[string][]int32{}
	added := map[string]map[int32]kgo.Offset{}
	for source, sub := range changes {
		if f.active[source] != nil {
			removed[source.Topic] = append(removed[source.Topic], source.Partition)
			delete(f.active, source)
		}
		if sub == nil {
			continue
		}
		f.active[source] = sub
		if added[source.Topic] == nil {
			added[source.Topic] = map[int32]kgo.Offset{}
		}
		added[source.Topic][source.Partition] = kgo.NoResetOffset().At(sub.from)
	}
	if len(removed) > 0 {
		f.client.RemoveConsumePartitions(removed)
		// A pause would outlive the subscription.
		f.client.ResumeFetchPartitions(removed)
	}
	if len(added) > 0 {
		f.client.AddConsumePartitions(added)
	}
}

func (f *feed) deliver(fetched kgo.FetchTopicPartition) {
	sub := f.active[shard.Source{Topic: fetched.Topic, Partition: fetched.Partition}]
	var lost *kgo.ErrDataLoss
	err := fetched.Err
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		err = nil
	case errors.Is(err, kerr.OffsetOutOfRange) || errors.As(err, &lost) || refusedAccess(err):
		err = fmt.Errorf("reading %s partition %d: %w", fetched.Topic, fetched.Partition, err)
	default:
		if time.Since(f.warnedAt) > warnAtMostPer {
			f.warnedAt = time.Now()
			f.log.Warn("fetching failed, and is tried again", "topic", fetched.Topic, "error", kafka.Explain(err))
		}
		err = nil
	}
	if sub != nil && (len(fetched.Records) > 0 || err != nil) {
		sub.add(fetched.Records, err)
	}
}

func (s *subscription) partitions() map[string][]int32 {
	return map[string][]int32{s.source.Topic: {s.source.Partition}}
}

func (s *subscription) add(records []*kgo.Record, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && !s.closed {
		s.records, s.err = append(s.records, records...), err
		for _, record := range records {
			s.bytes += len(record.Value) + recordOverhead
		}
		s.wake()
	}
	if !s.paused && (s.bytes >= bufferBytes || s.err != nil || s.closed) {
		s.paused = true
		s.feed.client.PauseFetchPartitions(s.partitions())
	}
}

// take moves the buffered records to the reader, which calls it again only when it has used them up.
// The error comes after the last record.
func (s *subscription) take() ([]*kgo.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := s.records
	if len(records) == 0 {
		return nil, s.err
	}
	s.records, s.bytes = nil, 0
	if s.paused && s.err == nil {
		s.paused = false
		s.feed.client.ResumeFetchPartitions(s.partitions())
	}
	return records, nil
}

func (s *subscription) close() {
	s.mu.Lock()
	s.closed, s.records = true, nil
	s.mu.Unlock()
	s.feed.change(s.source, nil)
}
