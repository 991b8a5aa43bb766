package processor

import (
	"context"
	"time"

	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/heartbeat"
)

const (
	tickEvery            = beatCheckEvery
	maxReportedSequences = 100
	maxExpiredAtOnce     = 2000
)

// chores is the state of an owner's periodic work.
type chores struct {
	due     time.Time
	phase   driver.Phase
	scanDue time.Time
	oldest  map[event.State]time.Time
	open    [3]int
	waits   waitLog
}

// doChores reports on the shard at every tick and whenever its phase has changed. It returns when they are next due.
func (o *owner) doChores() time.Time {
	now, phase := time.Now(), o.driver.Phase()
	if phase == o.chores.phase && now.Before(o.chores.due) {
		return o.chores.due
	}
	if phase != o.chores.phase {
		// A shard that has just started has better things to do. Open events bring the scan forward.
		o.chores.scanDue = now.Add(o.scanEvery())
	}
	o.chores.due, o.chores.phase = now.Add(tickEvery), phase
	o.setGroupOffsets(o.driver.GroupOffsets())
	report, working := o.driver.Report(maxReportedSequences)
	if !working {
		report.Waits = []shard.Wait{o.driver.Wait()}
	}
	if o.chores.waits.observe(o.log, now, report.Waits); !working {
		o.update(func(shown *heartbeat.Shard) {
			shown.Waits = report.Waits
			if shown.Phase = phase; phase == driver.Failing {
				shown.Error = o.driver.Failure().Error()
			}
		})
		return o.chores.due
	}
	o.logOpen(report)
	o.tenure.scan(now)
	oldest, sources := o.chores.oldest, o.sources()
	o.update(func(shown *heartbeat.Shard) {
		*shown = heartbeat.Shard{
			Shard: o.number, Phase: phase, Report: report, Sources: sources,
			OldestParked: oldest[event.Parked], OldestRejected: oldest[event.Rejected], OldestUnknown: oldest[event.Unknown],
		}
	})
	return o.chores.due
}

// logOpen says when a shard first has parked, rejected or unknown events, and when it has none again.
func (o *owner) logOpen(report shard.Report) {
	open := [3]int{report.Parked, report.Rejected, report.Unknown}
	for i, state := range []event.State{event.Parked, event.Rejected, event.Unknown} {
		if had, has := o.chores.open[i] > 0, open[i] > 0; had != has {
			o.log.Info("open events", "state", state, "count", open[i])
			o.chores.scanDue = time.Time{}
		}
	}
	o.chores.open = open
}

func (o *owner) sources() []heartbeat.Source {
	var sources []heartbeat.Source
	for r := range o.driver.Readings() {
		source := heartbeat.Source{Source: r.Source, Lane: r.Lane, Offset: r.Position, Oldest: r.Oldest}
		if ends := o.session.ends.Load(); ends != nil {
			source.Lag = max((*ends)[r.Source.Topic][r.Source.Partition], r.Next) - r.Position
		}
		sources = append(sources, source)
	}
	return sources
}

func (o *owner) scanEvery() time.Duration {
	return min(o.session.settings.RememberFor.Std()/4, 10*time.Second)
}

// scan looks through the local copy, away from the driver's goroutine, for expired orders and the oldest open events.
func (t *tenure) scan(now time.Time) {
	if t.scanning || now.Before(t.chores.scanDue) {
		return
	}
	t.scanning = true
	before := now.Add(-t.session.settings.RememberFor.Std())
	t.start(func(context.Context) func() {
		expired, oldest := t.local.Expired(before, maxExpiredAtOnce), t.local.Oldest()
		return func() {
			t.driver.Expire(before, expired)
			t.scanning, t.chores.oldest = false, oldest
			if len(expired) < maxExpiredAtOnce {
				t.chores.scanDue = time.Now().Add(t.scanEvery())
			}
			if t.chores.open[0] > 0 && oldest[event.Parked].IsZero() {
				t.chores.scanDue = time.Time{}
			}
		}
	})
}
