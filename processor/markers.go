package processor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/format/ledger"
	"github.com/eoio/eoio/internal/kafka"
)

// takeOver fences the previous owner, and makes good what Kafka's loss of a marker did to its transactions.
func (t *tenure) takeOver(ctx context.Context) (err error) {
	if err := t.writeLostMarkers(ctx); err != nil {
		return err
	}
	if err := t.group.confirmMember(ctx); err != nil {
		return err
	}
	if t.writer, err = fence(ctx, t.session, t.number); err != nil {
		return err
	}
	return t.rewriteErased(ctx)
}

// shardTopics are all that a shard may write to: those of the pipeline's own that have a partition for each shard.
func (s *session) shardTopics() []string {
	var names []string
	for _, topic := range s.checked.Topics {
		if topic.Sharded && !slices.Contains(s.settings.LaneTopics(), topic.Name) {
			names = append(names, topic.Name)
		}
	}
	return names
}

// writeLostMarkers finishes the previous owner's transactions where Kafka has failed to.
func (t *tenure) writeLostMarkers(ctx context.Context) error {
	s := t.session
	markers, err := s.cluster.WriteLostMarkers(ctx, s.transactionalID(t.number), t.number, s.shardTopics())
	warn := func(message string) func(string, int32) {
		return func(topic string, partition int32) { t.log.Warn(message, "topic", topic, "partition", partition) }
	}
	markers.Written.Each(warn("closed a finished transaction that Kafka had left open"))
	markers.Undecided.Each(warn("Kafka has left a finished transaction open, and no longer knows how it ended"))
	markers.Unsearched.Each(warn("a partition without a leader was not searched for a transaction left open"))
	switch {
	case errors.Is(err, kafka.ErrCannotSearch):
		t.log.Warn("a transaction that Kafka leaves open cannot be closed", "error", err)
		return nil
	case err == nil && markers.Undecided.Lookup(s.names.Ledger(), t.number):
		return fmt.Errorf("a transaction is still open on %s/%d, and the coordinator's record does not prove how it ended: "+
			"read docs/kafka.md before you abort it", s.names.Ledger(), t.number)
	}
	return err
}

// rewriteErased commits again what was committed and then covered by a later abort. The restore then finds the claims
// in it, and they count as unknown like any that are inherited.
func (t *tenure) rewriteErased(ctx context.Context) error {
	s := t.session
	var records []*kgo.Record
	for _, topic := range s.shardTopics() {
		erased, err := t.erased(ctx, topic)
		if err != nil {
			return err
		}
		for _, record := range erased {
			records = append(records, &kgo.Record{
				Topic: topic, Partition: t.number, Key: record.Key, Value: record.Value, Headers: record.Headers, Timestamp: record.Timestamp,
			})
		}
	}
	if len(records) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, t.writer.close)()
	if err := t.writer.transact(ctx, records); err != nil {
		return fmt.Errorf("writing %d erased records again: %w", len(records), err)
	}
	t.log.Warn("Kafka lost a commit marker, and a later abort erased the transaction: wrote it again", "records", len(records))
	return nil
}

func (t *tenure) erased(ctx context.Context, topic string) ([]*kgo.Record, error) {
	s := t.session
	if topic != s.names.Ledger() {
		erased, err := s.cluster.Erased(ctx, topic, t.number, func(*kgo.Record) bool { return false })
		if errors.Is(err, kafka.ErrTransactionOpen) {
			// Other shards write to some of these partitions, at any time.
			return nil, nil
		}
		return erased, err
	}
	// In a growth another shard's transaction is open for a moment.
	const patience, askEvery = 2 * time.Second, 50 * time.Millisecond
	for began := time.Now(); ; {
		erased, err := s.cluster.Erased(ctx, topic, t.number, isProgress)
		if !errors.Is(err, kafka.ErrTransactionOpen) {
			return asOneCommit(erased), err
		}
		if time.Since(began) > patience || !duration.Wait(ctx, askEvery) {
			return nil, fmt.Errorf("%w: read docs/kafka.md before you abort it", err)
		}
	}
}

// isProgress finds the entry that ends each commit.
func isProgress(record *kgo.Record) bool { return bytes.Equal(record.Key, ledger.ProgressKey()) }

// asOneCommit keeps only the last Progress, so that a part of this transaction can never pass for a whole one.
func asOneCommit(records []*kgo.Record) []*kgo.Record {
	if len(records) == 0 {
		return nil
	}
	last := records[len(records)-1]
	return slices.DeleteFunc(records, func(record *kgo.Record) bool { return record != last && isProgress(record) })
}
