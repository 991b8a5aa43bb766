package sim

import (
	"slices"
	"time"

	"github.com/eoio/eoio/internal/shard"
)

// layout gives each customer a home. previous is set during a growth, and cut once producers have had time to notice.
type layout struct {
	partitions, previous int32
	cut                  bool
}

func (w *world) planGrowth() {
	s, k := &w.settings, &w.kafka
	at := w.within(3 * time.Second)
	if s.raises {
		w.after(at, func() {
			w.saw(sawRaise, "")
			k.lanePartitions = 2 * s.partitions
			w.announceLayout()
		})
		at += w.within(3 * time.Second)
	}
	if !s.grows {
		return
	}
	w.after(at, func() {
		k.layout, k.lanePartitions = layout{partitions: 2 * s.partitions, previous: s.partitions}, 2*s.partitions
		k.addShards()
		for number := s.partitions; number < k.layout.partitions; number++ {
			w.assign(number, w.lag())
		}
		w.announceLayout()
	})
	w.after(at+w.within(12*time.Second), func() {
		k.layout.cut = true
		w.announceLayout()
	})
}

func (w *world) announceLayout() {
	if w.trace != nil {
		w.tracef("layout %+v, lanes have %d partitions", w.kafka.layout, w.kafka.lanePartitions)
	}
	for _, t := range w.group.tenures() {
		t.later(w.within(time.Second), t.followLayout)
	}
}

// followLayout starts the shard over when what it reads has changed, and makes its cut in a growth.
func (t *tenure) followLayout() {
	w := t.world
	current := w.kafka.layout
	sameSource := func(a, b shard.Feed) bool { return a.Source == b.Source }
	if current.partitions != t.layout.partitions || !slices.EqualFunc(w.feeds(t.number), t.feeds, sameSource) {
		t.stop()
		return
	}
	if !current.cut {
		return
	}
	ends := map[shard.Source]int64{}
	for _, r := range t.readers[1:] {
		ends[r.log.source] = r.log.end()
	}
	t.later(w.lag(), func() { t.machine.Cut(t.clock(), current.partitions, ends) })
}

// split moves a parent's customers to its child, and may be cut short after any transaction.
func (t *tenure) split() {
	w := t.world
	if t.isFenced() {
		return
	}
	for step := range shard.Split(t.local, t.number, *t.local.progress, home) {
		for number, d := range w.kafka.shards {
			commit := step[int32(number)]
			if commit == nil {
				continue
			}
			if w.store(d, commit); d != t.durable && len(commit.Changes.Opens) > 0 {
				w.saw(sawMovedOpen, d.name)
			}
		}
		if t.local.progress.Moving && w.percent(50) {
			w.saw(sawBrokenSplit, t.name)
			return
		}
	}
	w.saw(sawSplit, t.name)
	w.checkLedger(t.durable)
	w.checkLedger(w.kafka.shards[t.number+w.settings.partitions])
	if !slices.ContainsFunc(w.kafka.shards, func(d *durable) bool { return d.store.progress == nil }) {
		w.kafka.layout.previous, w.kafka.layout.cut = 0, false
	}
}

func (w *world) grown() bool {
	s, k := &w.settings, &w.kafka
	return !s.grows || k.layout.partitions > s.partitions && k.layout.previous == 0
}
