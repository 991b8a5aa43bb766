package processor

import (
	"context"

	"github.com/twmb/franz-go/pkg/kadm"
)

// writeLostMarkers finishes the previous owner's last transaction where Kafka has failed to. It must come before the fence.
func (o *owner) writeLostMarkers(ctx context.Context) error {
	s := o.session
	written := []string{s.names.Ledger(), s.names.Outcomes(), s.names.DeadLetters(), s.names.Rejected(), s.names.Unknown(), s.names.Replies(), s.names.Audit()}
	var own kadm.TopicsSet
	for _, topic := range written {
		own.Add(topic, o.number)
	}
	for _, lane := range s.settings.LaneTopics() {
		written = append(written, s.names.Forward(lane))
	}
	closed, err := s.cluster.WriteLostMarkers(ctx, s.transactionalID(o.number), own, written)
	closed.Each(func(topic string, partition int32) {
		o.log.Warn("closed a finished transaction that Kafka had left open", "topic", topic, "partition", partition)
	})
	return err
}
