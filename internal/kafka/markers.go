package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// errMayNotWriteMarkers does not wrap the refusal, which would end the service while its other shards can work.
var errMayNotWriteMarkers = errors.New(
	"a finished transaction is still open on a partition: do not abort it, but allow this login Alter on the cluster until eoio has closed it")

var errStillEnding = errors.New("the coordinator is still ending the last transaction")

// WriteLostMarkers closes the last transaction of a transactional id, as its coordinator decided, wherever it is still open.
// Kafka 4.4 skips the marker of a partition that has no leader at that moment, and its readers then wait for ever.
// Call it before the id is initialised again, which erases the decision.
//
// It searches the topics only if a watched partition has an open transaction, and returns the partitions that it closed.
// A cluster that cannot describe transactions is left alone.
func (c *Cluster) WriteLostMarkers(ctx context.Context, id string, watched kadm.TopicsSet, topics []string) (kadm.TopicsSet, error) {
	var markers []kadm.TxnMarkers
	err := Retry(ctx, func(ctx context.Context) (err error) {
		if markers, err = c.lostMarkers(ctx, id, watched, topics); passes(err) || ctx.Err() != nil {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("looking for a transaction that was left open: %w", err)
	}
	var closed kadm.TopicsSet
	for _, marker := range markers {
		if err := c.writeMarker(ctx, marker); err != nil {
			return closed, err
		}
		marker.Topics.Each(func(topic string, partition int32) { closed.Add(topic, partition) })
	}
	return closed, nil
}

// lostMarkers puts the watched partitions last, so that they still show the need if writing is cut short.
func (c *Cluster) lostMarkers(ctx context.Context, id string, watched kadm.TopicsSet, topics []string) ([]kadm.TxnMarkers, error) {
	if open, err := c.openTransactions(ctx, watched); err != nil || len(open) == 0 {
		return nil, err
	}
	described, err := c.Admin.DescribeTransactions(ctx, id)
	last := described[id]
	switch err = errors.Join(err, last.Err); {
	case err != nil:
		return nil, err
	case last.State == "PrepareCommit" || last.State == "PrepareAbort":
		return nil, errStillEnding
	case last.State != "CompleteCommit" && last.State != "CompleteAbort":
		return nil, nil
	}
	everywhere := kadm.TopicsSet{}
	for _, topic := range topics {
		everywhere.Add(topic)
	}
	open, err := c.openTransactions(ctx, everywhere)
	if err != nil {
		return nil, err
	}
	var first, final []kadm.TxnMarkers
	for _, producer := range open {
		// Ending a transaction raises the epoch by one. A marker with the epoch before can close no later transaction.
		if producer.ProducerID != last.ProducerID || producer.ProducerEpoch != last.ProducerEpoch-1 {
			continue
		}
		marker := kadm.TxnMarkers{
			ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch,
			CoordinatorEpoch: max(producer.CoordinatorEpoch, 0), Commit: last.State == "CompleteCommit",
		}
		marker.Topics.Add(producer.Topic, producer.Partition)
		if watched.Lookup(producer.Topic, producer.Partition) {
			final = append(final, marker)
		} else {
			first = append(first, marker)
		}
	}
	return slices.Concat(first, final), nil
}

func (c *Cluster) openTransactions(ctx context.Context, partitions kadm.TopicsSet) ([]kadm.DescribedProducer, error) {
	described, err := c.Admin.DescribeProducers(ctx, partitions)
	described.EachPartition(func(partition kadm.DescribedProducersPartition) { err = errors.Join(err, partition.Err) })
	return slices.DeleteFunc(described.SortedProducers(), func(p kadm.DescribedProducer) bool { return p.CurrentTxnStartOffset < 0 }), err
}

func (c *Cluster) writeMarker(ctx context.Context, marker kadm.TxnMarkers) error {
	written, err := c.Admin.WriteTxnMarkers(ctx, marker)
	written.EachPartition(func(partition kadm.TxnMarkersPartitionResponse) { err = errors.Join(err, partition.Err) })
	if errors.Is(err, kerr.ClusterAuthorizationFailed) {
		return errMayNotWriteMarkers
	}
	if err != nil {
		return fmt.Errorf("closing a transaction that Kafka left open: %w", err)
	}
	return nil
}
