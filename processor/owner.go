package processor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eoio/eoio/internal/control/custody"
	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/core/gate"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/badgerfiles"
	"github.com/eoio/eoio/internal/format/heartbeat"
	"github.com/eoio/eoio/internal/format/ledger"
	"github.com/eoio/eoio/internal/kafka"
)

// owner is the goroutine that runs one shard's driver, for as long as the group assigns the shard.
type owner struct {
	session *session
	group   *group
	number  int32
	log     *slog.Logger
	mailbox *mailbox
	// released is guarded by the group's lock.
	released bool
	// owning ends when the shard is lost.
	owning     context.Context
	stopOwning context.CancelFunc
	done       chan struct{}

	// Only the owner's goroutine uses these. tenure is the latest one.
	driver *driver.Driver
	tenure *tenure
	chores chores
	// These count the calls begun, those answered, and those answered before a commit that landed.
	called, answered, recorded int

	// foreign counts the records in the ledger that were passed over.
	foreign atomic.Int64

	mu      sync.Mutex
	report  heartbeat.Shard
	offsets map[shard.Source]int64
}

func startOwner(g *group, number int32, previous *owner) *owner {
	s := g.session
	o := &owner{
		session: s, group: g, number: number, log: s.log.With("shard", number), mailbox: newMailbox(),
		chores: chores{waits: waitLog{}}, done: make(chan struct{}), report: heartbeat.Shard{Shard: number, Phase: driver.Restoring},
	}
	o.owning, o.stopOwning = context.WithCancel(context.Background())
	go func() {
		defer close(o.done)
		defer o.stopOwning()
		var predecessor *driver.Driver
		if previous != nil {
			<-previous.done
			predecessor = previous.driver
		}
		watch := s.standbys.take(number)
		defer s.standbys.giveBack(number)
		o.driver = driver.New(driver.Config{
			Shard: number, Gate: s.gate, Journal: s.journal, Seed: rand.Uint64, Log: o.log, Watch: watch,
			Machine:     func(shards int32) shard.Config { return s.machineConfig(number, shards) },
			StartLatest: s.settings.Start.Latest, StartAt: s.settings.Start.At,
		}, o, predecessor)
		o.log.Info("taking the shard over")
		o.run()
		if err := o.driver.Failure(); err != nil {
			o.log.Error("stopping the service", "error", err)
			s.fail(fmt.Errorf("shard %d: %w", number, kafka.Explain(err)))
		}
		o.log.Info("gave the shard up")
	}()
	return o
}

func (o *owner) handOver() { o.mailbox.post(func() { o.driver.HandOver() }) }

func (o *owner) lose() {
	o.mailbox.post(func() { o.driver.Lose() })
	o.stopOwning()
}

func (o *owner) run() {
	o.session.gate.listen(o.number, o.notice)
	timer := time.AfterFunc(tickEvery, o.mailbox.wake)
	defer timer.Stop()
	for tuned := (*tuning)(nil); ; {
		if latest := o.session.tuning(); latest != tuned {
			tuned = latest
			o.driver.Retune()
		}
		// An answer can bring the shard its next permit, which then shares the step and its write to the journal.
		o.mailbox.drain()
		if o.mailbox.dropSignal(); o.session.tuning() != tuned {
			continue
		}
		o.mailbox.drain()
		wake := o.driver.Step()
		if o.driver.Ended() {
			break
		}
		if due := o.doChores(); wake.IsZero() || due.Before(wake) {
			wake = due
		}
		resetTimer(timer, wake)
		<-o.mailbox.pending
	}
	o.session.gate.listen(o.number, nil)
	// Permits that were on their way go back to the gate.
	o.mailbox.drain()
	o.setGroupOffsets(o.driver.GroupOffsets())
}

func (o *owner) notice(notice gate.Notice) {
	if notice.Granted {
		o.mailbox.post(func() { o.driver.Grant(notice.Permit) })
	} else {
		o.mailbox.wake()
	}
}

func (*owner) Now() time.Time               { return time.Now() }
func (o *owner) Topology() *driver.Topology { return o.session.topology.Load().described }
func (o *owner) Count(counts shard.Counts)  { o.session.metrics.count(counts) }

func (*owner) Fatal(err error) bool {
	return refusedAccess(err) || errors.Is(err, ledger.ErrNewerFormat) || errors.Is(err, badgerfiles.ErrNoRoom) || errors.Is(err, custody.ErrLost)
}

func (o *owner) Open() driver.Ports {
	o.tenure = &tenure{owner: o}
	o.tenure.background, o.tenure.cancel = context.WithCancel(o.owning)
	return o.tenure
}

func (o *owner) update(change func(*heartbeat.Shard)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change(&o.report)
}

// status returns a report that shares nothing that will change.
func (o *owner) status() heartbeat.Shard {
	o.mu.Lock()
	defer o.mu.Unlock()
	report := o.report
	report.Foreign = o.foreign.Load()
	return report
}

func (o *owner) setGroupOffsets(offsets map[shard.Source]int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.offsets = offsets
}

func (o *owner) groupOffsets() map[shard.Source]int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.offsets)
}
