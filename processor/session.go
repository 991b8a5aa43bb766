package processor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/erasures"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/statestore"
	"github.com/eoio/eoio/topics"
)

// session is a processor's work with one set of topics, from joining the group to leaving it.
type session struct {
	*Processor
	instance  string
	names     topics.Names
	cluster   *kafka.Cluster
	kafkaOpts []kgo.Opt
	checked   *topics.Report
	store     *statestore.Store
	feed      *feed
	resolver  *resolver
	poller    *poller
	group     *group
	standbys  *standbys
	callers   *callers
	givers    *givers
	strays    strayCounter
	flow      flowMeter
	erasures  *erasures.Follower
	// purged names the erasure of which the state directory holds nothing any more.
	purged atomic.Pointer[string]

	topology atomic.Pointer[topology]
	// ends holds the latest known end offsets of the lanes and their forwarded records, by topic.
	ends atomic.Pointer[map[string]kafka.Offsets]
	// fail ends the session with an error that starting a shard over cannot cure.
	fail context.CancelCauseFunc
	// commits counts those that landed.
	commits atomic.Int64
}

func (p *Processor) runSession(ctx context.Context, cluster *kafka.Cluster, store *statestore.Store) error {
	s := &session{Processor: p, names: topics.Names(p.settings.Name), cluster: cluster, store: store}
	s.instance = p.instanceName()
	var err error
	if s.kafkaOpts, err = kafka.Options(p.settings.Kafka, p.log); err != nil {
		return err
	}
	if err := s.checkOnlyCopy(ctx); err != nil {
		return err
	}
	if s.checked, err = s.createTopics(ctx); err != nil {
		return err
	}
	for _, warning := range s.checked.Warnings {
		p.log.Warn(warning)
	}
	if err := s.firstTopology(ctx); err != nil {
		return err
	}
	heardUpTo, err := s.meetPeers(ctx)
	if err != nil {
		return err
	}
	s.erasures = erasures.Follow(cluster, s.names.Control())
	s.resolver, s.poller, s.callers = newResolver(s), newPoller(s), newCallers()
	defer s.callers.dismiss()
	s.givers = newGivers(s)
	if s.feed, err = newFeed(cluster, p.log); err != nil {
		return err
	}
	defer s.feed.client.Close()
	if s.standbys, err = newStandbys(s); err != nil {
		return err
	}
	defer s.standbys.client.Close()

	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s.fail = fail
	if s.group, err = joinGroup(s); err != nil {
		return err
	}
	p.session.Store(s)
	defer p.session.Store(nil)

	// The hand-over needs these, so they outlive ctx.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	tasks.Go(func() { s.feed.run(serving) })
	tasks.Go(func() { p.gate.run(serving, s.checkHealth) })
	tasks.Go(func() { s.group.followPositions(serving) })
	tasks.Go(func() { s.beat(serving) })
	tasks.Go(func() { s.followPeers(serving, heardUpTo) })
	tasks.Go(func() { s.auditReloads(serving) })
	tasks.Go(func() { s.watchEnds(serving) })
	tasks.Go(func() { s.watchTopology(running) })
	tasks.Go(func() { s.standbys.run(running) })
	tasks.Go(func() { s.pruneCopies(running) })
	tasks.Go(func() { s.explainAbsences(running) })
	tasks.Go(func() { s.followErasures(running) })
	tasks.Go(func() { s.purgeFiles(running) })

	<-running.Done()
	p.log.Info("handing over")
	s.group.leave()
	stopServing()
	tasks.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

// createTopics waits out an election. Instances are often started together with the brokers.
func (s *session) createTopics(ctx context.Context) (*topics.Report, error) {
	const patience = 2 * time.Minute
	for began := time.Now(); ; {
		checked, err := topics.Create(ctx, s.cluster, s.settings)
		if !kerr.IsRetriable(err) || time.Since(began) > patience {
			return checked, err
		}
		s.log.Warn("waiting for the brokers", "error", err)
		if !duration.Wait(ctx, watchEvery) {
			return nil, ctx.Err()
		}
	}
}

func (s *session) checkHealth(ctx context.Context) bool {
	t := s.tuning()
	ctx, cancel := context.WithTimeout(ctx, t.settings.Target.Timeout.Std())
	defer cancel()
	return !t.calendar.Covers(time.Now()) && t.target.Healthy(ctx, t.settings.Breaker.HealthURL)
}
