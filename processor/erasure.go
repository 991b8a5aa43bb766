package processor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/erasures"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/badgerfiles"
	"github.com/eoio/eoio/internal/format/wire"
	"github.com/eoio/eoio/internal/kafka"
)

// ReadErasures may share its request with those of other shards that begin at the same time.
func (t *tenure) ReadErasures(done func(error)) {
	asked := time.Now()
	t.start(func(ctx context.Context) func() {
		_, err := t.session.erasures.Since(ctx, asked)
		return func() { done(err) }
	})
}

// followErasures keeps the register up to date, and has Kafka compact away what was erased.
func (s *session) followErasures(ctx context.Context) {
	nudger := nudger{session: s, every: map[string]time.Duration{}, last: map[string]time.Time{}}
	for seen := ""; duration.Wait(ctx, watchEvery/2); {
		register, err := s.erasures.Since(ctx, time.Now())
		if latest := register.Latest(); latest != "" {
			if latest != seen {
				s.flow.forgetReason()
			}
			seen, err = latest, nudger.nudge(ctx)
		}
		if errors.Is(err, wire.ErrNewerFormat) {
			s.fail(err)
		} else if err != nil && ctx.Err() == nil {
			s.log.Debug("following the erasures failed", "error", err)
		}
	}
}

// purgeFiles rids the state directory of what was erased, also while the instance was down.
func (s *session) purgeFiles(ctx context.Context) {
	const retryAfter = 30 * time.Second
	for duration.Wait(ctx, tickEvery) {
		latest := s.erasures.Current().Latest()
		if _, joined := s.group.current(); latest == "" || !joined {
			continue
		}
		done, err := s.purge(ctx, latest)
		if before := s.purged.Load(); !done {
			s.purged.Store(nil)
		} else if before == nil || *before != latest {
			owners, _ := s.group.current()
			err = s.journal.dropAnswers(func(number int32) bool {
				return slices.ContainsFunc(owners, func(o *owner) bool { return o.number == number })
			})
			if err == nil {
				s.purged.Store(&latest)
				s.log.Info("the state directory holds nothing that was erased", "erasure", latest)
			}
		}
		if err != nil && ctx.Err() == nil {
			s.log.Warn("removing erased data from the state directory failed, and is tried again", "error", err)
			duration.Wait(ctx, retryAfter)
		}
	}
}

func (s *session) purge(ctx context.Context, erasure string) (done bool, err error) {
	if !s.settings.API.OrderIndex {
		// Nothing looks after an index from before it was turned off.
		if err := os.RemoveAll(filepath.Join(s.settings.StateDir, badgerfiles.IndexDirectory)); err != nil {
			return false, err
		}
	}
	ledgerEnds := func(ctx context.Context) (kafka.Offsets, error) {
		return s.cluster.WrittenOffsets(ctx, s.names.Ledger())
	}
	done, behind, err := s.store.Purge(ctx, erasure, ledgerEnds, s.standbys.inUse)
	// An idle owner's copy ends before the marker of its last commit.
	s.touch(func(number int32) bool { return slices.Contains(behind, number) })
	return done && badgerfiles.IndexPurged(s.settings.StateDir, erasure), err
}

// touch has the owners of the chosen shards commit.
func (s *session) touch(chosen func(number int32) bool) {
	owners, _ := s.group.current()
	for _, o := range owners {
		if chosen(o.number) {
			o.mailbox.post(func() { o.driver.Touch() })
		}
	}
}

// nudger writes to the compacted topics now and then, for the reason that [erasures.Compaction.NudgeEvery] gives.
// It never stops once a customer has been erased, since settings and outages can stretch the wait to any length.
type nudger struct {
	*session
	every        map[string]time.Duration
	last         map[string]time.Time
	settingsRead time.Time
}

func (n *nudger) nudge(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	reread := time.Since(n.settingsRead) >= erasures.SettingsEvery
	if reread {
		n.settingsRead = time.Now()
	}
	// Heartbeats do the same for the status topic.
	for _, topic := range append(n.names.Letters(), n.names.Ledger(), n.names.Outcomes(), n.names.Reports(), n.names.Control()) {
		if reread {
			compaction, failure := erasures.ReadCompaction(ctx, n.cluster, topic)
			n.every[topic], err = compaction.NudgeEvery(), errors.Join(err, failure)
		}
		if time.Since(n.last[topic]) < n.every[topic] {
			continue
		}
		if failure := n.write(ctx, topic); failure != nil {
			return failure
		}
		n.last[topic] = time.Now()
	}
	return err
}

// write gives each partition of the owned shards a tombstone for a record that never was.
func (n *nudger) write(ctx context.Context, topic string) error {
	owners, _ := n.group.current()
	if len(owners) == 0 {
		return errors.New("the instance has no shard yet")
	}
	if topic == n.names.Ledger() {
		n.touch(func(int32) bool { return true })
		return nil
	}
	ends, err := n.cluster.WrittenOffsets(ctx, topic)
	if err != nil {
		return err
	}
	var records []*kgo.Record
	for _, o := range owners {
		// An empty partition has nothing to compact, and shows that its shard has not run.
		if ends[o.number] == 0 {
			continue
		}
		record := &kgo.Record{Key: []byte(event.Nowhere.String())}
		if index := slices.Index(n.names.Letters(), topic); index >= 0 {
			state := []event.State{event.Parked, event.Rejected, event.Unknown}[index]
			record = wire.EncodeLetter(shard.Letter{Open: shard.Open{ID: event.Nowhere.String(), State: state, Origin: event.Nowhere}})
		}
		record.Topic, record.Partition = topic, o.number
		records = append(records, record)
	}
	return kafka.Produce(ctx, n.cluster.Client, records...)
}
