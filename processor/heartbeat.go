package processor

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/status"
)

const (
	beatCheckEvery    = 500 * time.Millisecond
	maxHeartbeatBytes = 512 << 10
)

// beat writes the instance's heartbeat whenever it has changed, and at least every status.HeartbeatEvery.
func (s *session) beat(ctx context.Context) {
	var last []byte
	var lastAt time.Time
	for pause(ctx, beatCheckEvery) {
		heartbeat := s.heartbeat()
		timeless := encodeHeartbeat(&heartbeat)
		if bytes.Equal(timeless, last) && time.Since(lastAt) < status.HeartbeatEvery-beatCheckEvery {
			continue
		}
		last, lastAt = timeless, time.Now()
		heartbeat.At = lastAt.UTC()
		s.writeHeartbeat(ctx, encodeHeartbeat(&heartbeat))
	}
	s.writeHeartbeat(context.WithoutCancel(ctx), nil)
}

func (s *session) writeHeartbeat(ctx context.Context, value []byte) {
	ctx, cancel := context.WithTimeout(ctx, status.HeartbeatEvery)
	defer cancel()
	if value != nil && s.cluster.Client.BufferedProduceRecords() > 0 {
		// Kafka is away, and heartbeats must not pile up.
		return
	}
	record := &kgo.Record{Topic: s.names.Status(), Key: []byte(s.instance), Value: value}
	if err := kafka.Produce(ctx, s.cluster.Client, record); err != nil {
		s.log.Debug("writing the heartbeat failed", "error", err)
	}
}

func (s *session) heartbeat() status.Heartbeat {
	calls := s.gate.status()
	heartbeat := status.Heartbeat{
		Format: status.Format, Instance: s.instance, Events: s.metrics.totals(), Strays: s.strays.snapshot(),
		Calls: status.Calls{
			InFlight: calls.InFlight, Held: calls.Held, Limit: calls.Limit, Slots: calls.Slots,
			Breaker: string(calls.Breaker), Cause: string(calls.Cause), Reason: calls.Reason, Since: calls.Since,
		},
	}
	heartbeat.Member, _ = s.group.client.GroupMetadata()
	owners, _ := s.group.current()
	for _, o := range owners {
		heartbeat.Shards = append(heartbeat.Shards, o.status())
	}
	return heartbeat
}

// encodeHeartbeat shortens the lists of waiting sequences until the heartbeat fits in a record.
func encodeHeartbeat(heartbeat *status.Heartbeat) []byte {
	for limit := maxReportedSequences / 2; ; limit /= 2 {
		value, err := json.Marshal(heartbeat)
		if err != nil || len(value) <= maxHeartbeatBytes || limit == 0 {
			return value
		}
		for i := range heartbeat.Shards {
			shown := &heartbeat.Shards[i]
			shown.Waiting = shown.Waiting[:min(limit, len(shown.Waiting))]
		}
	}
}
