package webhook

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/erasures"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/topics"
)

// Options are what New needs besides the configuration.
type Options struct {
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// Started is a time before this process wrote any outcome. A new endpoint with "start: latest" begins there.
	Started time.Time
}

// endpoint is what all the work for one endpoint shares. It does not change once Kafka is reached.
type endpoint struct {
	pipeline *config.Config
	settings *config.Webhook
	names    topics.Names
	filter   filter
	sender   *sender
	metrics  *metrics
	log      *slog.Logger
	cluster  *kafka.Cluster
	erasures *erasures.Follower
	// started is where the endpoint begins if it is new, and has "start: latest".
	started time.Time
}

func (e *endpoint) newControl() *control {
	return &control{cluster: e.cluster, names: e.names, endpoint: e.settings.Name}
}

func (e *endpoint) keepServing(ctx context.Context) {
	defer e.sender.client.CloseIdleConnections()
	for ctx.Err() == nil {
		if err := e.serve(ctx); err != nil {
			pauseAfter(ctx, e.log, "starting webhooks failed, and is tried again", err)
		}
	}
}

// serve has connections of its own, so that one endpoint's catching up is not in another's way.
func (e *endpoint) serve(ctx context.Context) (err error) {
	brokers := e.pipeline.Kafka
	if e.cluster, err = kafka.Connect(ctx, brokers, e.log); err != nil {
		return err
	}
	defer e.cluster.Close()
	e.erasures = erasures.Follow(e.cluster, e.names.Control())
	for {
		// The processor creates the topics.
		err := e.newControl().register(ctx, e.settings.Start, e.started)
		if err == nil {
			return e.join(ctx, brokers.SessionTimeout.Std())
		}
		if missing := errors.Is(err, topics.ErrNoLayout) || errors.Is(err, kerr.UnknownTopicOrPartition); !missing || !duration.Wait(ctx, pollEvery) {
			return err
		}
	}
}

// join stays in the group until ctx ends, also while the endpoint is dead or off: Kafka keeps a live group's offsets.
func (e *endpoint) join(ctx context.Context, sessionTimeout time.Duration) error {
	// The client calls these one at a time.
	var serving sync.WaitGroup
	stop := func() {}
	resign := func(context.Context, *kgo.Client, map[string][]int32) { stop(); serving.Wait() }
	assigned := func(_ context.Context, member *kgo.Client, partitions map[string][]int32) {
		resign(ctx, member, nil)
		if len(partitions[e.names.Outcomes()]) > 0 {
			var owning context.Context
			owning, stop = context.WithCancel(ctx)
			serving.Go(func() { (&tenure{endpoint: e, member: member, control: e.newControl()}).serve(owning) })
		}
	}
	member, err := e.cluster.NewClient(
		kgo.ConsumerGroup(e.names.WebhookGroup(e.settings.Name)),
		kgo.Balancers(oneOwner{kgo.RangeBalancer()}),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(min(sessionTimeout/4, time.Second)),
		kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(assigned), kgo.OnPartitionsRevoked(resign), kgo.OnPartitionsLost(resign),
	)
	if err != nil {
		return err
	}
	// Scanners do the reading. This client only holds the membership.
	member.PauseFetchTopics(e.names.Outcomes())
	member.AddConsumeTopics(e.names.Outcomes())
	for ctx.Err() == nil {
		if err := member.PollFetches(ctx).Err(); err != nil {
			pauseAfter(ctx, e.log, "taking part in the group failed", kafka.Explain(err))
		}
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainPatience+savePatience)
	defer cancel()
	if err := member.LeaveGroupContext(leaving); err != nil {
		e.log.Warn("leaving the group failed, so the next owner waits out the session", "error", err)
		// Close waits for the same request, which must not hold up the process.
		go member.Close()
		return nil
	}
	member.Close()
	return nil
}

// oneOwner gives every partition to one member. Member ids are random, which spreads endpoints over the instances.
type oneOwner struct{ kgo.GroupBalancer }

func (oneOwner) ProtocolName() string { return "eoio-webhook" }

func (o oneOwner) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	balancer, err := kgo.NewConsumerBalancer(o, members)
	if err != nil {
		return nil, nil, err
	}
	return balancer, balancer.MemberTopics(), nil
}

func (oneOwner) Balance(balancer *kgo.ConsumerBalancer, partitions map[string]int32) kgo.IntoSyncAssignment {
	plan := balancer.NewPlan()
	owner, _ := balancer.MemberAt(0)
	for topic, count := range partitions {
		for partition := range count {
			plan.AddPartition(owner, topic, partition)
		}
	}
	return plan
}
