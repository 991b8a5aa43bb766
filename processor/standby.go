package processor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/format/heartbeat"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/kafka/balance"
)

// standbyEvery is how often the followers look for new commits. A standby's wait is longer by up to that much.
const standbyEvery = 500 * time.Millisecond

// standbys follows the shards that the group's leader has named, for a takeover or a move.
type standbys struct {
	session *session
	// client is the followers' own, so that other requests never queue behind the reading of a whole ledger.
	client *kgo.Client
	// assigned wakes run.
	assigned chan struct{}

	mu     sync.Mutex
	duties balance.Duties
	// asked is set once a rebalance has been asked for under these duties.
	asked bool
	ends  ledgerEnds
	// owned marks the shards whose copy is an owner's. followers keeps each until it has ended.
	owned     map[int32]bool
	followers map[int32]*follower
	// watches outlive their followers, which end just before the shard is assigned.
	watches map[int32]driver.Watch
}

// ledgerEnds are where the committed records ended when Kafka was asked.
type ledgerEnds struct {
	offsets kafka.Offsets
	asked   time.Time
}

func newStandbys(s *session) (*standbys, error) {
	client, err := s.cluster.NewClient()
	return &standbys{
		session: s, client: client, assigned: make(chan struct{}, 1),
		owned: map[int32]bool{}, followers: map[int32]*follower{}, watches: map[int32]driver.Watch{},
	}, err
}

func (sb *standbys) assign(duties balance.Duties) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	sb.duties, sb.asked = duties, false
	nudge(sb.assigned)
}

func (sb *standbys) run(ctx context.Context) {
	var following sync.WaitGroup
	defer following.Wait()
	tick := time.NewTicker(standbyEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-sb.assigned:
		}
		if followers := sb.arrange(ctx, &following); len(followers) > 0 {
			sb.askForEnds(ctx)
			for _, f := range followers {
				nudge(f.news)
			}
		}
		sb.rebalanceIfDue()
	}
}

// arrange starts and stops followers, and returns those that should go on.
func (sb *standbys) arrange(ctx context.Context, following *sync.WaitGroup) (wanted []*follower) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	for number, f := range sb.followers {
		if !sb.follows(number) {
			f.stop()
		}
	}
	for _, number := range sb.duties.Follow {
		if sb.owned[number] {
			continue
		}
		if sb.followers[number] == nil {
			f := newFollower(ctx, sb, number)
			sb.followers[number] = f
			following.Go(f.run)
		}
		wanted = append(wanted, sb.followers[number])
	}
	return wanted
}

// follows needs sb.mu.
func (sb *standbys) follows(number int32) bool {
	_, listed := slices.BinarySearch(sb.duties.Follow, number)
	return listed && !sb.owned[number]
}

// askForEnds returns the latest that are known, which after a failure are old ones.
func (sb *standbys) askForEnds(ctx context.Context) kafka.Offsets {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	asked := time.Now()
	// Naming the partitions saves a request for the topic's metadata.
	shards := make([]int32, sb.session.topology.Load().layout.Partitions)
	for i := range shards {
		shards[i] = int32(i)
	}
	offsets, err := sb.session.cluster.EndOffsets(ctx, sb.session.names.Ledger(), shards...)
	sb.mu.Lock()
	defer sb.mu.Unlock()
	if err != nil {
		sb.session.log.Debug("asking where the ledger ends failed", "error", err)
	} else if asked.After(sb.ends.asked) {
		sb.ends = ledgerEnds{offsets, asked}
	}
	return sb.ends.offsets
}

// take gives a shard's copy to its owner until giveBack, and returns what the instance saw as its standby.
func (sb *standbys) take(number int32) driver.Watch {
	sb.mu.Lock()
	sb.owned[number] = true
	f := sb.followers[number]
	sb.mu.Unlock()
	if f != nil {
		f.stop()
		<-f.done
	}
	sb.mu.Lock()
	defer sb.mu.Unlock()
	return sb.watches[number]
}

func (sb *standbys) giveBack(number int32) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	delete(sb.owned, number)
}

// inUse reports whether an owner or a follower has the shard's copy.
func (sb *standbys) inUse(number int32) bool {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	return sb.owned[number] || sb.follows(number)
}

// report describes the shards that are being followed, in order.
func (sb *standbys) report() (reports []heartbeat.Standby) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(sb.followers)) {
		if sb.follows(number) {
			reports = append(reports, sb.followers[number].report())
		}
	}
	return reports
}

// awaited counts those of the copies that the group waits for which are warm, and those that are on their way.
// One that fails is neither, so that it holds up no other shard's move.
func (sb *standbys) awaited() (warm, warming int) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	for _, number := range sb.duties.AwaitedCopies {
		switch f := sb.followers[number]; {
		case f != nil && f.report().Warm && time.Now().After(f.restedAt):
			warm++
		case f == nil || f.failure == "":
			warming++
		}
	}
	return warm, warming
}

// rebalanceIfDue tells the leader when shards can move. It waits for all of them, since a shard that had moved would
// share its disk with the warming of the rest.
func (sb *standbys) rebalanceIfDue() {
	g := sb.session.group
	owners, joined := g.current()
	warm, warming := sb.awaited()
	sb.mu.Lock()
	defer sb.mu.Unlock()
	settled := slices.DeleteFunc(owners, func(o *owner) bool {
		return !slices.Contains(sb.duties.Leaving, o.number) || o.standing(true) == balance.Settling
	})
	if joined && !sb.asked && (warm > 0 && warming == 0 || len(settled) > 0 && len(settled) == len(sb.duties.Leaving)) {
		sb.asked = true
		g.client.ForceRebalance()
	}
}
