package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/topics"
)

// mixSettings starts an instance again with other limits than the rest. None is laxer than those that the checker applies.
func (h *havoc) mixSettings(ctx context.Context, number int) error {
	usual := h.Config.Target
	defer func() { h.Config.Target = usual }()
	h.Config.Target.MaxInFlight = chaosCap / (1 + h.random.IntN(3))
	h.Config.Target.Timeout = h.between(chaosTimeout, 2*chaosTimeout).Round(time.Millisecond)
	h.Config.Target.Settle = h.between(chaosSettle, 2*chaosSettle).Round(time.Millisecond)
	return h.terminate(ctx, number)
}

// changeIdentity starts a further instance that would take the ids from other fields, and demands that it is refused.
func (h *havoc) changeIdentity(ctx context.Context, _ int) error {
	field := [...]string{"orderId", "customerId"}[h.random.IntN(2)]
	usual := h.Config.More
	defer func() { h.Config.More = usual }()
	h.Config.More += "fields: {" + field + ": status}\n"
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stranger, err := h.Begin(ctx, "run")
	if err != nil {
		return err
	}
	if code := stranger.Wait(); code <= 0 || !strings.Contains(stranger.Output(), "fields."+field) {
		return fmt.Errorf("an instance with another fields.%s was not refused for it:\n%s", field, stranger.Output())
	}
	return nil
}

// deleteTopic deletes one that eoio must make again by itself, and waits until it has.
func (h *havoc) deleteTopic(ctx context.Context, _ int) error {
	names := topics.Names(h.Config.Name)
	choices := []string{names.Unknown(), names.DeadLetters(), names.Rejected(), names.Status(), names.Replies()}
	topic := choices[h.random.IntN(len(choices))]
	before, err := h.Admin.ListTopics(ctx, topic)
	if err != nil {
		return err
	}
	if _, err := h.Admin.DeleteTopic(ctx, topic); err != nil {
		return err
	}
	return h.soon(ctx, func(ctx context.Context) error {
		now, err := h.Admin.ListTopics(ctx, topic)
		if err == nil && (!now.Has(topic) || now[topic].ID == before[topic].ID) {
			return fmt.Errorf("%s has not been made again", topic)
		}
		return err
	})
}

// cutLane deletes every record before the group's offsets, as the shortest retention that loses nothing would.
func (h *havoc) cutLane(ctx context.Context, _ int) error {
	return h.soon(ctx, func(ctx context.Context) error {
		committed, err := h.Admin.FetchOffsets(ctx, h.Config.Name)
		if err != nil {
			return err
		}
		read := kadm.Offsets{h.Config.Name: committed.Offsets()[h.Config.Name]}
		if len(read[h.Config.Name]) == 0 {
			return errors.New("the group has no offsets yet")
		}
		deleted, err := h.Admin.DeleteRecords(ctx, read)
		return errors.Join(err, deleted.Error())
	})
}

func (h *havoc) deleteLedger(ctx context.Context, _ int) error {
	if err := h.dropLedger(ctx); err != nil {
		return err
	}
	return h.recoverLedger(ctx)
}

// cutLedger puts back a ledger that lacks up to half of each partition, as a lagging mirror or an old backup would.
func (h *havoc) cutLedger(ctx context.Context, _ int) error {
	ledger := topics.Names(h.Config.Name).Ledger()
	records, err := h.ReadTopic(ctx, ledger)
	if err != nil {
		return err
	}
	if err := h.dropLedger(ctx); err != nil {
		return err
	}
	err = h.soon(ctx, func(ctx context.Context) error {
		_, err := h.Admin.CreateTopic(ctx, int32(h.Config.Partitions), -1, map[string]*string{"cleanup.policy": new("compact")}, ledger)
		if errors.Is(err, kerr.TopicAlreadyExists) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	copier, err := kgo.NewClient(kgo.SeedBrokers(h.brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1))
	if err != nil {
		return err
	}
	defer copier.Close()
	byPartition := map[int32][]*kgo.Record{}
	for _, r := range records {
		byPartition[r.Partition] = append(byPartition[r.Partition], &kgo.Record{Topic: ledger, Partition: r.Partition, Key: r.Key, Value: r.Value})
	}
	for _, all := range byPartition {
		if err := copier.ProduceSync(ctx, all[:len(all)-h.random.IntN(len(all)/2+1)]...).FirstErr(); err != nil {
			return err
		}
	}
	return h.recoverLedger(ctx)
}

// dropLedger deletes the ledger under running instances, and demands that each stops and names the way out.
func (h *havoc) dropLedger(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := h.Admin.DeleteTopic(ctx, topics.Names(h.Config.Name).Ledger()); err != nil {
		return err
	}
	for _, instance := range h.Instances() {
		code, err := instance.AwaitExit(ctx)
		if err != nil {
			return err
		}
		log := instance.Log()
		if code <= 0 || !strings.Contains(log[strings.LastIndex(log, "--- started"):], "eoio recover") {
			return fmt.Errorf(`%s exited with %d, and should have failed and named "eoio recover"`, instance.Name, code)
		}
	}
	return nil
}

// recoverLedger does what the runbook asks of an operator. The command is refused until the group is empty.
func (h *havoc) recoverLedger(ctx context.Context) error {
	err := h.untilAccepted(ctx, "recover", "--verify-from", h.began.Add(-time.Second).Format(time.RFC3339), "--execute")
	for number := range chaosInstances {
		if err == nil {
			err = h.restart(ctx, number)
		}
	}
	return err
}

// untilAccepted repeats a command until it exits with 0.
func (h *havoc) untilAccepted(ctx context.Context, arguments ...string) error {
	var refusal error
	err := h.soon(ctx, func(ctx context.Context) error {
		result, err := h.Command(ctx, arguments...)
		if err == nil && result.ExitCode != 0 {
			refusal = fmt.Errorf("eoio %s: %s", arguments[0], result)
			return errors.Join(errors.New("it was refused"), duration.Sleep(ctx, time.Second))
		}
		return err
	})
	if err != nil {
		return errors.Join(err, refusal)
	}
	return nil
}

// soon repeats an attempt until it works, for as long as the drill's patience.
func (h *havoc) soon(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return h.Await(ctx, func() error { return attempt(ctx) })
}
