package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/shard"
)

// tenure drives one machine as the processor does, but without its periodic tick, so that a lost wake-up shows.
type tenure struct {
	*instance
	name    string
	number  int32
	durable *durable
	epoch   int
	fenced  time.Time
	local   *store
	layout  layout
	feeds   []shard.Feed

	machine       *shard.Machine
	readers       []*reader
	alarm         time.Time
	failed, ended bool
	// lastRefused is the claim of the latest call that the target rejected.
	lastRefused uint64
	// handingOver says that the next owner waits for this tenure to end.
	handingOver bool
}

func (t *tenure) isFenced() bool { return t.durable.epoch != t.epoch }

func (t *tenure) restore() {
	w, o := t.world, &t.owners[t.number]
	t.layout = w.kafka.layout
	progress := t.local.progress
	switch {
	case progress == nil && t.layout.previous != 0 && t.number >= t.layout.previous:
		if !t.isFenced() {
			t.after(time.Second, t.restore)
			return
		}
	case progress != nil && progress.Moving:
		t.split()
	default:
		o.starting, o.tenure = false, t
		t.start()
		return
	}
	o.starting = false
	w.startOwner(t.number)
}

func (t *tenure) start() {
	w, o := t.world, &t.owners[t.number]
	if progress := t.local.progress; progress != nil && len(progress.Claims) > 0 {
		if w.saw(sawInheritedClaim, t.name); o.unrecorded {
			w.saw(sawKeptAnswers, t.name)
		}
	}
	config := w.settings.machine
	config.Shard, t.feeds = t.number, w.feeds(t.number)
	t.machine = shard.New(t.clock(), config, t.local, t.gate, shard.Start{
		Fenced: t.fenced, Seed: w.random.Uint64(), Partitions: cmp.Or(t.layout.previous, t.layout.partitions),
		Feeds: t.feeds, Memory: o.memory,
	})
	for _, feed := range t.feeds {
		t.openReader(feed)
	}
	if t.layout.cut {
		t.later(w.lag(), t.followLayout)
	}
	t.step()
}

// later runs something on the tenure's goroutine, and then steps the machine.
func (t *tenure) later(delay time.Duration, do func()) {
	t.after(delay, func() {
		if !t.ended {
			do()
			t.step()
		}
	})
}

func (t *tenure) step() {
	now := t.clock()
	t.offer(now)
	for {
		out := t.machine.Step(now)
		t.perform(&out)
		if out.Stopped {
			t.end()
			return
		}
		if t.offer(now) {
			continue
		}
		if !out.Wake.IsZero() && (!t.alarm.After(now) || out.Wake.Before(t.alarm)) {
			t.alarm = out.Wake
			t.later(out.Wake.Sub(now), func() {})
		}
		return
	}
}

func (t *tenure) perform(out *shard.Output) {
	w := t.world
	for _, call := range out.Calls {
		t.after(0, func() { t.call(call) })
	}
	if len(out.Calls) > 0 {
		w.checkNotHalted(t)
	}
	for _, lookup := range out.Lookups {
		w.lookUp(t, lookup)
	}
	for _, seek := range out.Seeks {
		index := slices.IndexFunc(t.readers, func(r *reader) bool { return r.log.source == seek.Source })
		t.readers[index].seek(seek.Offset)
	}
	if out.Commit != nil {
		t.commit(out.Commit)
	}
	if out.Commit != nil || len(out.Calls) > 0 {
		w.maybeStrike(t)
	}
}

func (t *tenure) call(call shard.Call) {
	w, began := t.world, t.clock()
	if !began.Before(call.NotAfter) {
		w.saw(sawLapsedClaim, t.name)
		t.later(0, func() { t.machine.Answer(t.clock(), call.Claim, began, event.Answer{Verdict: event.VerdictUnsent}) })
		return
	}
	w.checkClaimed(t, call)
	c := w.call(t, call.Request)
	t.later(c.answered-w.now, func() {
		w.heard(t, c)
		if c.answer.Verdict == event.VerdictRejected {
			t.lastRefused = call.Claim
		}
		t.machine.Answer(t.clock(), call.Claim, began, c.answer)
		if !t.gate.Flowing() {
			w.saw(sawOpenBreaker, t.name)
		}
	})
	w.maybeStrike(t)
}

// commit runs a transaction. Whether it lands, and what its owner hears, are two matters.
func (t *tenure) commit(commit *shard.Commit) {
	w := t.world
	forwarded := w.kafka.stamp(commit.Forwards)
	toLand, toHear := w.lag(), w.lag()
	lands, fails := true, false
	if w.spendFault(w.faults.commitChance) {
		switch w.random.IntN(4) {
		case 0:
			lands, fails = false, true
			w.saw(sawLostCommit, t.name)
		case 1:
			toLand, fails = w.within(60*time.Millisecond), true
		default:
			w.saw(sawSlowCommit, t.name)
			if toHear += shard.ClaimLifetime/2 + w.within(shard.ClaimLifetime); w.percent(50) {
				toLand, toHear = toHear, toLand
			}
		}
	}
	if fails {
		t.later(toHear, t.fail)
	}
	w.after(toLand, func() {
		switch {
		case t.isFenced():
			w.saw(sawFencedCommit, t.name)
			t.later(toHear, t.fail)
		case lands:
			if w.land(t.durable, commit, forwarded); fails {
				w.saw(sawDoubtfulCommit, t.name)
				return
			}
			t.later(toHear, func() { t.machine.Committed(t.clock()) })
			w.maybeStrike(t)
		}
	})
}

func (t *tenure) stop() { t.machine.Stop(t.clock()) }

func (t *tenure) fail() {
	if !t.failed {
		t.failed = true
		t.machine.Abandon(t.clock())
	}
}

func (t *tenure) end() {
	w, o := t.world, &t.owners[t.number]
	if w.trace != nil {
		w.tracef("%s ends (failed %t)", t.name, t.failed)
	}
	t.ended, o.tenure, o.memory, o.unrecorded = true, nil, t.machine.Memory(), t.failed
	for _, r := range t.readers {
		r.close()
	}
	if w.group.assigned[t.number] == t.instance || t.handingOver || !t.isFenced() {
		w.startOwner(t.number)
	}
}
