package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/commands"
	"github.com/eoio/eoio/internal/control/roster"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/wire"
	"github.com/eoio/eoio/internal/input"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/ops"
)

// A cut hides records at once, but a broker deletes only whole segments, and never the open one. So each topic gets a
// segment.ms of about a second for a moment, then a record that opens a new segment, and is cut from that record on.

const (
	segmentMs = "segment.ms"
	// briefSegment is an odd value, so that it is known for ours if a crash has left it behind.
	briefSegment = "1001"
	dailySegment = "86400000"
	// segmentAges is that long, and the time for the brokers to learn of the setting.
	segmentAges = 2 * time.Second
)

// sightings says where records of the customer lie in a topic.
type sightings struct {
	count int
	last  kafka.Offsets
}

func (s *sightings) add(record *kgo.Record) {
	s.count, s.last[record.Partition] = s.count+1, record.Offset
}

func (e *eraser) cuttable() []string {
	names := e.Names()
	all := []string{names.Audit(), names.Commands(), names.Replies()}
	for _, lane := range e.Config.LaneTopics() {
		all = append(all, names.Forward(lane))
	}
	return all
}

// checkMayCut asks for a cut that deletes nothing.
func (e *eraser) checkMayCut(ctx context.Context) error {
	for _, topic := range e.cuttable() {
		starts, err := e.Cluster.StartOffsets(ctx, topic, 0)
		if err == nil {
			err = e.Cluster.Cut(ctx, topic, starts)
		}
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			return ops.Impossible(`this login may not delete records of %s: give it the role erasure, which "eoio topics create --print" lists`, topic)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (e *eraser) cutTopics(ctx context.Context) (err error) {
	e.say("cutting the audit trail, the commands and the forwarded records")
	for _, topic := range e.cuttable() {
		restore := e.shortenSegments(ctx, topic)
		defer func() { err = errors.Join(err, restore()) }()
	}
	if err := duration.Sleep(ctx, segmentAges); err != nil {
		return err
	}
	for _, lane := range e.Config.LaneTopics() {
		if err := e.cutForwarded(ctx, e.Names().Forward(lane)); err != nil {
			return err
		}
	}
	if err := e.cutCommands(ctx); err != nil {
		return err
	}
	if err := e.rewriteAudit(ctx); err != nil {
		return err
	}
	return e.AuditWithoutShard(ctx, e.auditEntry("erased"))
}

// awaitBriefSegments allows for a busy broker, which learns of a setting seconds after it was accepted.
func (e *eraser) awaitBriefSegments(ctx context.Context, topic string) {
	const patience, askEvery = 20 * time.Second, 100 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if settings, _ := e.Cluster.TopicSettings(ctx, topic); settings[segmentMs] == briefSegment {
			return
		}
		if duration.Sleep(ctx, askEvery) != nil {
			e.warn("what is cut from %s may stay in the brokers' files until its segment expires: they have not applied its %s", topic, segmentMs)
			return
		}
	}
}

func (e *eraser) shortenSegments(ctx context.Context, topic string) (restore func() error) {
	settings, err := e.Cluster.TopicSettings(ctx, topic)
	if err == nil {
		err = e.Cluster.SetTopicSetting(ctx, topic, segmentMs, briefSegment)
	}
	if err == nil {
		e.awaitBriefSegments(ctx, topic)
	}
	if err != nil {
		e.warn("what is cut from %s may stay in the brokers' files until its segment expires: %v", topic, err)
		return func() error { return nil }
	}
	before := settings[segmentMs]
	if before == briefSegment || before == "" {
		before = dailySegment
	}
	return func() error { return e.Cluster.SetTopicSetting(context.WithoutCancel(ctx), topic, segmentMs, before) }
}

// cutCommands cuts every partition, because a command names an event and seldom its customer. A shard's reply to an
// empty command shows that it has read the ones before.
func (e *eraser) cutCommands(ctx context.Context) error {
	names := e.Names()
	sent, err := e.Cluster.EndOffsets(ctx, names.Commands())
	replied, failure := e.Cluster.EndOffsets(ctx, names.Replies())
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	var requests []commands.Request
	for number := range e.layout.Partitions {
		if sent[number] > 0 {
			requests = append(requests, eraseRequest(number, shard.Erase{}))
		}
	}
	answers, err := e.SendTo(ctx, e.group, requests, nil)
	if err != nil {
		return err
	}
	commandsCut, repliesCut := kafka.Offsets{}, kafka.Offsets{}
	for _, answer := range answers {
		if answer.Result != commands.Done && answer.Result != commands.Refused {
			return fmt.Errorf("shard %d has not shown that it has read its commands: %s", answer.Shard, answer.Message)
		}
		commandsCut[answer.Shard], repliesCut[answer.Shard] = sent[answer.Shard], replied[answer.Shard]
	}
	// Whoever waits for one of the last replies has to fetch it first.
	if err := duration.Sleep(ctx, askAgainAfter); err != nil {
		return err
	}
	return errors.Join(e.Cluster.Cut(ctx, names.Commands(), commandsCut), e.Cluster.Cut(ctx, names.Replies(), repliesCut))
}

func (e *eraser) findForwarded(ctx context.Context, topic string) (sightings, error) {
	found := sightings{last: kafka.Offsets{}}
	parser, err := input.New(e.Config)
	if err != nil {
		return found, err
	}
	defer parser.Close()
	_, err = e.Cluster.Read(ctx, topic, nil, func(record *kgo.Record) error {
		forwarded, err := wire.DecodeForwarded(record)
		if err != nil || forwarded.Record.Value == nil {
			return e.PassOverForeign(err)
		}
		reading, err := parser.Read(ctx, &forwarded.Record)
		_, erased := e.register.Order(reading.OrderKey)
		if reading.CustomerID == e.CustomerID || reading.CustomerID == "" && erased {
			found.add(record)
		}
		return err
	})
	if err != nil {
		return found, fmt.Errorf("searching %s: %w", topic, err)
	}
	return found, nil
}

// cutForwarded cuts no further than a shard has dealt with, so that no other customer's record is lost.
func (e *eraser) cutForwarded(ctx context.Context, topic string) error {
	found, err := e.findForwarded(ctx, topic)
	if err != nil {
		return err
	}
	for partition, last := range found.last {
		// A shard passes over a record without a value.
		opener := wire.EncodeForwarded(wire.Forwarded{Record: event.Record{Origin: event.Nowhere}})
		opener.Partition, opener.Timestamp = partition, e.group.Now()
		if err := e.WriteDirectly(ctx, topic, []*kgo.Record{opener}); err != nil {
			return err
		}
		position, err := e.awaitPosition(ctx, shard.Source{Topic: topic, Partition: partition}, opener.Offset)
		switch {
		case err != nil:
			return err
		case position <= last:
			return fmt.Errorf(`partition %d of %s cannot be cut while other customers' records wait in it: see "eoio status"`, partition, topic)
		case position < opener.Offset:
			e.warn("other customers' records wait in partition %d of %s, so what is cut stays in the brokers' files until its segment expires", partition, topic)
		}
		if err := e.Cluster.Cut(ctx, topic, kafka.Offsets{partition: min(position, opener.Offset)}); err != nil {
			return err
		}
	}
	return nil
}

// awaitPosition returns the committed position in a source once it has reached an offset, or patience has run out.
func (e *eraser) awaitPosition(ctx context.Context, source shard.Source, offset int64) (position int64, err error) {
	for began := time.Now(); ; {
		group, err := roster.Read(ctx, e.Cluster, e.Names())
		if err != nil {
			return 0, err
		}
		for _, reading := range group.Owned()[source.Partition].Sources {
			if reading.Source == source {
				position = reading.Offset
			}
		}
		if position >= offset || time.Since(began) > e.patience() {
			return position, nil
		}
		if err := duration.Sleep(ctx, askAgainAfter); err != nil {
			return 0, err
		}
	}
}
