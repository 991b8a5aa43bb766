package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/topics"
)

// compact makes the brokers clean the ledger and the letters, and waits until the ledger has really lost records.
func (h *havoc) compact(ctx context.Context, _ int) error {
	names := topics.Names(h.Config.Name)
	alter := func(segmentMillis string) error {
		responses, err := h.Admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{
			{Name: "segment.ms", Value: &segmentMillis},
			{Name: "min.cleanable.dirty.ratio", Value: new("0.01")},
			{Name: "min.compaction.lag.ms", Value: new("0")},
		}, names.Ledger(), names.Unknown(), names.DeadLetters())
		for _, response := range responses {
			err = errors.Join(err, response.Err)
		}
		return err
	}
	before, err := h.ReadTopic(ctx, names.Ledger())
	if err = errors.Join(err, alter("1000")); err != nil {
		return err
	}
	ends := map[int32]int64{}
	for _, record := range before {
		ends[record.Partition] = record.Offset
	}
	err = h.until(ctx, "compaction", func() bool {
		// A segment is cleaned only after a later record has closed it.
		h.released.Add(10)
		if duration.Sleep(ctx, time.Second) != nil {
			return true
		}
		records, err := h.ReadTopic(ctx, names.Ledger())
		left := slices.DeleteFunc(records, func(record *kgo.Record) bool { return record.Offset > ends[record.Partition] })
		return err == nil && len(left) < len(before)
	})
	return errors.Join(err, alter("3600000"))
}

func (h *havoc) killLeader(ctx context.Context, _ int) error {
	ledger := topics.Names(h.Config.Name).Ledger()
	found, err := h.Admin.ListTopics(ctx, ledger)
	if err != nil {
		return err
	}
	return h.bounce(ctx, found[ledger].Partitions[0].Leader)
}

func (h *havoc) killGroupCoordinator(ctx context.Context, _ int) error {
	return h.bounceCoordinator(ctx, h.Admin.FindGroupCoordinators(ctx, h.Config.Name))
}

func (h *havoc) killTransactionCoordinator(ctx context.Context, number int) error {
	return h.bounceCoordinator(ctx, h.Admin.FindTxnCoordinators(ctx, fmt.Sprintf("%s.eoio.shard.%d", h.Config.Name, number)))
}

func (h *havoc) bounceCoordinator(ctx context.Context, found kadm.FindCoordinatorResponses) error {
	if err := found.Error(); err != nil {
		return err
	}
	return h.bounce(ctx, found.Sorted()[0].NodeID)
}

// bounce kills a broker, leaves the others time to take over, and returns when every replica is in sync again.
func (h *havoc) bounce(ctx context.Context, broker int32) error {
	number := strconv.Itoa(int(broker))
	if _, err := h.kafka.Run(ctx, "kill-broker", number); err != nil {
		return err
	}
	if err := duration.Sleep(ctx, 12*time.Second); err != nil {
		return err
	}
	if _, err := h.kafka.Run(ctx, "start-broker", number); err != nil {
		return err
	}
	return h.awaitReplicas(ctx)
}

// restartBrokers kills all brokers at once.
func (h *havoc) restartBrokers(ctx context.Context, _ int) error {
	h.anyBroker.Lock()
	defer h.anyBroker.Unlock()
	for broker := range h.brokers {
		if _, err := h.kafka.Run(ctx, "kill-broker", strconv.Itoa(broker+1)); err != nil {
			return err
		}
	}
	if _, err := h.kafka.Start(ctx, h.startFlags...); err != nil {
		return err
	}
	return h.awaitReplicas(ctx)
}

func (h *havoc) awaitReplicas(ctx context.Context) error {
	return h.until(ctx, "the replicas to be in sync", func() bool {
		found, err := h.Admin.ListTopicsWithInternal(ctx)
		inSync := err == nil
		found.EachPartition(func(p kadm.PartitionDetail) { inSync = inSync && p.Leader >= 0 && len(p.ISR) == len(h.brokers) })
		return inSync || duration.Sleep(ctx, 500*time.Millisecond) != nil
	})
}
