package processor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/balance"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/shard"
)

const (
	// followEvery is how often the group's offsets catch up with the positions.
	followEvery = 250 * time.Millisecond
	// requestTimeout bounds requests to the group's coordinator.
	requestTimeout = 5 * time.Second
)

// group is the membership of the consumer group. Its client decides who owns what and never fetches.
type group struct {
	session *session
	client  *kgo.Client

	mu       sync.Mutex
	assigned map[shard.Source]struct{}
	// owners holds each shard's latest owner, also after it has ended, for its successor to wait on.
	owners  map[int32]*owner
	joined  bool
	leaving bool

	// following serialises offset commits, and guards followed.
	following sync.Mutex
	followed  map[*owner]map[shard.Source]int64
}

func joinGroup(s *session) (*group, error) {
	g := &group{session: s, assigned: map[shard.Source]struct{}{}, owners: map[int32]*owner{}}
	settings := s.settings
	sessionTimeout := time.Duration(settings.Kafka.SessionTimeout)
	options := []kgo.Opt{
		kgo.ConsumerGroup(settings.Name),
		kgo.ConsumeTopics(settings.LaneTopics()...),
		kgo.Balancers(balance.New(settings.Target.MaxInFlight, func() int32 { return s.topology.Load().layout.Partitions })),
		kgo.DisableAutoCommit(),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(min(sessionTimeout/4, time.Second)),
		// A hand-over waits for the calls in flight and for two commits.
		kgo.RebalanceTimeout(max(sessionTimeout, time.Duration(settings.Target.Timeout)+2*commitTimeout)),
		kgo.OnPartitionsAssigned(g.onAssigned),
		kgo.OnPartitionsRevoked(g.onRevoked),
		kgo.OnPartitionsLost(g.onLost),
		kgo.WithHooks(g),
	}
	if id := settings.Kafka.InstanceID; id != "" {
		options = append(options, kgo.InstanceID(id))
	}
	// The callbacks may run before NewClient returns, and they need the client and the session's group.
	g.mu.Lock()
	defer g.mu.Unlock()
	client, err := s.cluster.NewClient(options...)
	if err != nil {
		return nil, err
	}
	client.PauseFetchTopics(settings.LaneTopics()...)
	g.client = client
	return g, nil
}

// OnGroupManageError ends the session for errors that joining again cannot cure.
func (g *group) OnGroupManageError(err error) {
	name := g.session.settings.Name
	switch {
	case errors.Is(err, context.Canceled):
	case errors.Is(err, kerr.FencedInstanceID):
		g.session.fail(fmt.Errorf("another instance has joined %s with kafka.instance_id %q: give each its own", name, g.session.instance))
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		g.session.fail(fmt.Errorf("the consumer group %s has members that are not eoio: stop them, or choose another name", name))
	case errors.Is(err, kerr.InvalidSessionTimeout):
		g.session.fail(errors.New("the brokers refuse kafka.session_timeout: keep it within their " +
			"group.min.session.timeout.ms and group.max.session.timeout.ms"))
	case refusedAccess(err):
		g.session.fail(fmt.Errorf("joining the consumer group %s: %w", name, kafka.Explain(err)))
	default:
		g.session.log.Warn("joining the consumer group again", "error", err)
	}
}

func refusedAccess(err error) bool {
	return errors.Is(err, kerr.GroupAuthorizationFailed) || errors.Is(err, kerr.TopicAuthorizationFailed) ||
		errors.Is(err, kerr.TransactionalIDAuthorizationFailed) || errors.Is(err, kerr.ClusterAuthorizationFailed)
}

func (g *group) onAssigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for topic, partitions := range added {
		for _, partition := range partitions {
			g.assigned[shard.Source{Topic: topic, Partition: partition}] = struct{}{}
		}
	}
	g.joined = true
	g.startOwners()
}

// startOwners needs g.mu. A partition beyond the layout is no shard: the owner of a lower one reads it.
func (g *group) startOwners() {
	shards := g.session.topology.Load().layout.Partitions
	for source := range g.assigned {
		previous := g.owners[source.Partition]
		if source.Partition < shards && !g.leaving && (previous == nil || previous.released) {
			g.owners[source.Partition] = startOwner(g, source.Partition, previous)
		}
	}
}

// release returns the owners of the shards of which nothing is assigned any more.
func (g *group) release(removed map[string][]int32) []*owner {
	g.mu.Lock()
	defer g.mu.Unlock()
	for topic, partitions := range removed {
		for _, partition := range partitions {
			delete(g.assigned, shard.Source{Topic: topic, Partition: partition})
		}
	}
	kept := map[int32]bool{}
	for source := range g.assigned {
		kept[source.Partition] = !g.leaving
	}
	var released []*owner
	for number, o := range g.owners {
		if !o.released && !kept[number] {
			o.released = true
			released = append(released, o)
		}
	}
	return released
}

func (g *group) onRevoked(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
	g.handOver(g.release(revoked))
}

func (g *group) handOver(owners []*owner) {
	for _, o := range owners {
		o.handOver()
	}
	for _, o := range owners {
		<-o.done
	}
	if len(owners) > 0 {
		g.follow(context.Background(), owners)
	}
}

func (g *group) onLost(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
	for _, o := range g.release(lost) {
		o.log.Warn("the group has given this shard to another member")
		o.lose()
	}
}

func (g *group) leave() {
	g.mu.Lock()
	g.leaving = true
	all := slices.Collect(maps.Values(g.owners))
	g.mu.Unlock()
	g.handOver(g.release(nil))
	for _, o := range all {
		<-o.done
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	if err := g.client.LeaveGroupContext(ctx); err != nil {
		g.session.log.Warn("leaving the consumer group failed: the others take over after the session timeout", "error", err)
	}
	g.client.Close()
}

func (g *group) topologyChanged(moreShards bool) {
	g.client.ForceMetadataRefresh()
	if moreShards {
		g.client.ForceRebalance()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.startOwners()
}

// current returns the owners of this member's shards, in order, and whether it has ever had an assignment.
func (g *group) current() (owners []*owner, joined bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(g.owners)) {
		if o := g.owners[number]; !o.released {
			owners = append(owners, o)
		}
	}
	return owners, g.joined
}

// confirmMember asks the coordinator whether this member still belongs to the group. One that has been put out
// would otherwise fence the owner that replaced it.
func (g *group) confirmMember(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = g.session.settings.Name
	request.MemberID, request.Generation = g.client.GroupMetadata()
	if id := g.session.settings.Kafka.InstanceID; id != "" {
		request.InstanceID = &id
	}
	response, err := request.RequestWith(ctx, g.session.cluster.Client)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil && !errors.Is(err, kerr.RebalanceInProgress) {
		return fmt.Errorf("checking membership of the consumer group: %w", err)
	}
	return nil
}
