package processor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/control/acl"
	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/ledger"
	"github.com/eoio/eoio/internal/format/wire"
	"github.com/eoio/eoio/internal/kafka"
)

const (
	// transactionTimeout is how long a crashed owner's open transaction can hold up readers.
	transactionTimeout = 10 * time.Second
	commitTimeout      = transactionTimeout + 2*time.Second
	// The machine bounds a commit, so the client's own bound only has to be out of the way.
	maxBufferedRecords = 1 << 20
)

var errReinitialised = errors.New("the client has initialised its transactional id again, which aborts what it wrote before")

// writer is a shard's transactional producer. After any error it must be closed, not aborted: recovering would
// initialise the transactional id again, and so fence a newer owner.
type writer struct {
	session *session
	number  int32
	client  *kgo.Client
	close   func()
	// repairs go before the next entries of the shard's own.
	repairs []ledger.Entry
	// reinitialised is set when the client asks for an id after the fence.
	reinitialised atomic.Bool
}

// OnBrokerWrite notices the client recovering by itself, as it does when a partition has forgotten the producer.
// It then sends only the refused records again, and a commit would keep those and lose the rest.
func (w *writer) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.InitProducerID.Int16() {
		w.reinitialised.Store(true)
	}
}

func (s *session) transactionalID(number int32) string {
	return fmt.Sprintf("%s%d%s", acl.ShardPrefix(s.settings), number, s.options.TransactionalIDSuffix)
}

// fence returns a writer once no earlier owner of the shard can commit.
func fence(ctx context.Context, s *session, number int32) (*writer, error) {
	w := &writer{session: s, number: number}
	client, err := s.cluster.NewClient(
		kgo.WithHooks(w),
		kgo.TransactionalID(s.transactionalID(number)),
		kgo.TransactionTimeout(transactionTimeout),
		// One flush sends a whole commit in one request to each broker.
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(maxBufferedRecords),
		kgo.ProducerBatchMaxBytesFn(s.checked.BatchBytes),
	)
	if err != nil {
		return nil, err
	}
	w.client, w.close = client, sync.OnceFunc(client.Close)
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if err = ctx.Err(); err == nil {
		_, _, err = client.ProducerID(ctx)
	}
	if err != nil {
		w.close()
		return nil, fmt.Errorf("fencing the previous owner: %w", err)
	}
	w.reinitialised.Store(false)
	return w, nil
}

// batch is the records of one transaction.
type batch struct {
	records []*kgo.Record
	// entries are those for the writer's own ledger partition, and last is the record of the last of them.
	entries []ledger.Entry
	last    *kgo.Record
}

func (b *batch) add(topic string, partition int32, record *kgo.Record) {
	record.Topic, record.Partition = topic, partition
	b.records = append(b.records, record)
}

func (w *writer) addChanges(b *batch, number int32, changes shard.Changes) {
	entries := ledger.Entries(changes)
	if number == w.number && len(entries) > 0 && len(w.repairs) > 0 {
		entries, w.repairs = append(w.repairs, entries...), nil
	}
	topic := w.session.names.Ledger()
	records := make([]kgo.Record, len(entries))
	for i, entry := range entries {
		records[i].Key, records[i].Value = entry.Key, entry.Value
		b.add(topic, number, &records[i])
	}
	if number == w.number && len(entries) > 0 {
		b.entries, b.last = append(b.entries, entries...), &records[len(records)-1]
	}
}

func (w *writer) addLetter(b *batch, number int32, letter shard.Letter) {
	names := w.session.names
	switch letter.Open.State {
	case event.Parked:
		b.add(names.DeadLetters(), number, wire.EncodeLetter(letter))
	case event.Rejected:
		b.add(names.Rejected(), number, wire.EncodeLetter(letter))
	case event.Unknown:
		b.add(names.Unknown(), number, wire.EncodeLetter(letter))
	}
}

func (w *writer) commit(ctx context.Context, transaction driver.Transaction) (*batch, error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	b := new(batch)
	for number, commit := range transaction {
		if err := w.addCommit(ctx, b, number, commit); err != nil {
			return nil, err
		}
	}
	// The client outlives its context while a broker is down, and only closing it ends that.
	defer context.AfterFunc(ctx, w.close)()
	began := time.Now()
	if err := w.transact(ctx, b.records); err != nil {
		return nil, fmt.Errorf("committing %d records: %w", len(b.records), err)
	}
	w.session.commits.Add(1)
	w.session.metrics.commitSeconds.Observe(time.Since(began).Seconds())
	return b, nil
}

func (w *writer) addCommit(ctx context.Context, b *batch, number int32, commit *shard.Commit) error {
	names := w.session.names
	w.addChanges(b, number, commit.Changes)
	for _, letter := range commit.Letters {
		w.addLetter(b, number, letter)
	}
	outcomes := names.Outcomes()
	for _, key := range commit.Retracted {
		b.add(outcomes, number, &kgo.Record{Key: []byte(key)})
	}
	reshuffled := commit.Changes.Progress != nil && w.session.topology.Load().layout.Reshuffled
	for _, outcome := range commit.Outcomes {
		record := wire.EncodeOutcome(outcome)
		if reshuffled {
			wire.SetShards(record, commit.Changes.Progress.Partitions)
		}
		b.add(outcomes, number, record)
	}
	if err := addEncoded(b, names.Replies(), number, commit.Replies, wire.EncodeReply); err != nil {
		return err
	}
	if err := addEncoded(b, names.Audit(), number, commit.Audit, wire.EncodeAudit); err != nil {
		return err
	}
	return w.addForwards(ctx, b, commit.Forwards)
}

func addEncoded[T any](b *batch, topic string, partition int32, values []T, encode func(T) (*kgo.Record, error)) error {
	for _, value := range values {
		record, err := encode(value)
		if err != nil {
			return err
		}
		b.add(topic, partition, record)
	}
	return nil
}

func (w *writer) transact(ctx context.Context, records []*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	if err := w.client.BeginTransaction(); err != nil {
		return err
	}
	var produced kgo.FirstErrPromise
	for _, record := range records {
		w.client.Produce(ctx, record, produced.Promise())
	}
	if err := w.client.Flush(ctx); err != nil {
		return err
	}
	if err := produced.Err(); err != nil {
		return err
	}
	if w.reinitialised.Load() {
		return errReinitialised
	}
	return kafka.EndTransaction(ctx, w.client, kgo.TryCommit, records[0].Topic, records[0].Partition)
}
