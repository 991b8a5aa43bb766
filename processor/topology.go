package processor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/agreement"
	"github.com/eoio/eoio/internal/control/custody"
	"github.com/eoio/eoio/internal/control/windowend"
	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/format/ledger"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/topics"
)

const watchEvery = time.Second

var errTopicReplaced = errors.New("a topic was deleted or replaced")

// topology is the layout together with the partitions that the lanes really have. It is never changed, only replaced.
type topology struct {
	layout     topics.Layout
	partitions map[string]int32
	notes      custody.Notes
	described  *driver.Topology
}

// firstTopology publishes what the check of the topics found, and ties the local copies to that ledger.
// It refuses an instance that disagrees with the pipeline on what an event is.
func (s *session) firstTopology(ctx context.Context) error {
	if err := (agreement.Keeper{Cluster: s.cluster, Control: s.names.Control()}).Join(ctx, s.settings); err != nil {
		return err
	}
	notes, err := s.keeper().Read(ctx)
	if err != nil {
		return err
	}
	first := &topology{layout: s.checked.Layout, partitions: map[string]int32{}, notes: notes}
	for _, lane := range s.settings.LaneTopics() {
		first.partitions[lane] = s.checked.Topic(lane).Partitions
	}
	s.setTopology(first)
	own, _ := notes.Ledger()
	s.store.Expect(s.checked.Topic(s.names.Ledger()).ID, own.Rebuild)
	return nil
}

// setTopology publishes a topology, together with its description for the drivers.
func (s *session) setTopology(next *topology) {
	topic := func(name string) driver.Topic { return driver.Topic{Name: name, ID: s.checked.Topic(name).ID} }
	layout := next.layout
	next.described = &driver.Topology{Shards: layout.Partitions, Previous: layout.Previous, Cut: layout.Cut, Commands: topic(s.names.Commands())}
	own, _ := next.notes.Ledger()
	next.described.Checking = own.Checking
	for _, lane := range s.settings.LaneTopics() {
		described := driver.Lane{Topic: topic(lane), Forward: topic(s.names.Forward(lane)), Partitions: next.partitions[lane]}
		next.described.Lanes = append(next.described.Lanes, described)
	}
	s.topology.Store(next)
}

func (s *session) watchTopology(ctx context.Context) {
	watcher := topologyWatcher{session: s}
	for duration.Wait(ctx, watchEvery) {
		next, err := watcher.look(ctx)
		var fatal fatalError
		switch current := s.topology.Load(); {
		case errors.As(err, &fatal) || errors.Is(err, errTopicReplaced) || errors.Is(err, ledger.ErrNewerFormat):
			s.fail(err)
		case err != nil:
			s.log.Debug("looking at the topics failed", "error", err)
		case next.layout != current.layout || !maps.Equal(next.partitions, current.partitions):
			s.log.Info("the partitions have changed", "shards", next.layout.Partitions, "lanes", next.partitions)
			s.setTopology(next)
			s.group.topologyChanged(next.layout.Partitions != current.layout.Partitions)
		case !reflect.DeepEqual(next.notes, current.notes):
			s.setTopology(next)
		}
	}
}

// fatalError is a condition under which this process must not go on.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

type topologyWatcher struct {
	*session
	layout   topics.Layout
	notes    custody.Notes
	identity agreement.Stored
	ended    windowend.Note
	read     kafka.Offsets
}

// look reads the layout after the partition counts. A growth writes them in the other order, so its new partitions
// are never taken for ones added from outside.
func (w *topologyWatcher) look(ctx context.Context) (*topology, error) {
	lanes := w.settings.LaneTopics()
	var watched []string
	for _, topic := range w.checked.Topics {
		watched = append(watched, topic.Name)
	}
	found, err := w.cluster.Describe(ctx, watched...)
	if err != nil {
		return nil, err
	}
	// The next session makes a topic again, or refuses to. A lane is its producers' to make.
	for _, name := range watched {
		if topic, exists := found[name]; exists && topic.ID != w.checked.Topic(name).ID || !exists && !slices.Contains(lanes, name) {
			return nil, fmt.Errorf("%w: %s", errTopicReplaced, name)
		}
	}
	next := &topology{partitions: maps.Clone(w.topology.Load().partitions)}
	for _, lane := range lanes {
		next.partitions[lane] = max(next.partitions[lane], found[lane].Partitions())
	}
	read, err := w.cluster.Read(ctx, w.names.Control(), w.read, func(record *kgo.Record) error {
		layout, err := w.layout.Apply(record)
		if err = errors.Join(err, w.notes.Take(record), w.identity.Take(record), w.ended.Take(record)); err != nil {
			return fatalError{err}
		}
		w.layout = layout
		return nil
	})
	if err != nil {
		return nil, err
	}
	w.windowEnded(w.ended.At)
	// An instance that was frozen or cut off has not kept anyone from changing it.
	if err := w.identity.Check(w.settings); err != nil {
		return nil, fatalError{err}
	}
	w.read, next.layout, next.notes = read, w.layout, w.notes
	before, _ := w.topology.Load().notes.Ledger()
	if now, _ := w.notes.Ledger(); now.Rebuild != before.Rebuild || w.notes.LostBecause() != "" {
		return nil, fmt.Errorf("%w: %s", errTopicReplaced, w.names.Ledger())
	}
	if known := w.topology.Load().layout; known.Revision > next.layout.Revision {
		next.layout = known
	}
	return next, nil
}

// watchEnds asks for end offsets instead of taking them from fetches, which stop while a shard is stuck.
func (s *session) watchEnds(ctx context.Context) {
	ends := map[string]kafka.Offsets{}
	for ok := true; ok; ok = duration.Wait(ctx, watchEvery) {
		latest := maps.Clone(ends)
		for _, lane := range s.settings.LaneTopics() {
			for _, topic := range []string{lane, s.names.Forward(lane)} {
				if offsets, err := s.cluster.EndOffsets(ctx, topic); err == nil {
					latest[topic] = offsets
				}
			}
		}
		ends = latest
		s.ends.Store(&latest)
	}
}
