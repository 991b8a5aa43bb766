package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/eoio/eoio/internal/gate"
	"github.com/eoio/eoio/internal/shard"
)

const maxShards = 4

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// group is the instances and who should own what. An owner may be slow to learn that it no longer does.
type group struct {
	instances []*instance
	assigned  [maxShards]*instance
	born      int
}

// instance is one process, from its start to its crash.
type instance struct {
	world *world
	name  string
	// zero is what its clock showed when the run began.
	zero        time.Time
	dead        bool
	frozenUntil time.Duration
	gate        *gate.Gate
	gateAlarm   time.Time
	owners      [maxShards]owner
}

// owner is what an instance has of one shard.
type owner struct {
	starting bool
	tenure   *tenure
	memory   shard.Memory
	// unrecorded says that memory holds answers that the ledger may lack.
	unrecorded bool
}

func (w *world) startGroup() {
	for range w.settings.instances {
		w.group.instances = append(w.group.instances, w.newInstance())
	}
	for number := range w.kafka.layout.partitions {
		w.assign(number, 0)
	}
}

func (w *world) newInstance() *instance {
	w.group.born++
	return &instance{world: w, name: "i" + strconv.Itoa(w.group.born), zero: epoch.Add(w.within(w.settings.skew)), gate: gate.New(w.settings.gate)}
}

func (in *instance) clock() time.Time { return in.zero.Add(in.world.now) }

func (in *instance) after(delay time.Duration, do func()) { in.world.schedule(in, delay, do) }

// assign gives a shard to any instance, which starts after the delay whatever the previous owner does.
func (w *world) assign(number int32, delay time.Duration) {
	w.group.assigned[number] = pick(w, w.group.instances...)
	w.after(delay, func() { w.startOwner(number) })
}

// balance stands for the balancer's one rule that the promises need: an instance with a shard has a slot.
func (w *world) balance() {
	g, slotted := &w.group, int32(w.settings.gate.MaxInFlight)
	for number := slotted; number < w.kafka.layout.partitions; number++ {
		if !slices.Contains(g.assigned[:slotted], g.assigned[number]) {
			w.move(number, pick(w, g.assigned[:slotted]...))
		}
	}
}

// move hands a shard over cleanly if its owner is at work.
func (w *world) move(number int32, to *instance) {
	t := w.group.assigned[number].owners[number].tenure
	w.group.assigned[number] = to
	if t == nil || t.isFenced() || t.dead {
		w.startOwner(number)
		return
	}
	w.saw(sawHandOver, t.name)
	t.handingOver = true
	t.later(0, t.stop)
}

func (w *world) startOwner(number int32) { w.group.assigned[number].own(number) }

// own fences, restores and starts a tenure, unless the instance is at it already.
func (in *instance) own(number int32) {
	w, o := in.world, &in.owners[number]
	if o.starting || o.tenure != nil {
		return
	}
	o.starting = true
	in.after(w.lag(), func() {
		d := w.kafka.shards[number]
		if w.group.assigned[number] != in {
			// The check of membership and the fence are two requests, so a former owner can still fence.
			if !w.faults.active || w.percent(50) {
				o.starting = false
				return
			}
			w.saw(sawStaleFence, in.name)
		}
		t := &tenure{instance: in, number: number, durable: d, epoch: d.fence(), local: d.store, fenced: in.clock(), name: in.name + "/" + d.name}
		if w.trace != nil {
			w.tracef("%s fences", t.name)
		}
		w.maybeStrike(t)
		in.after(w.lag(), t.restore)
	})
}

// pollGate passes on the gate's notices, which take a moment to reach their shard.
func (in *instance) pollGate() {
	now := in.clock()
	for _, notice := range in.gate.Poll(now) {
		t := in.owners[notice.Shard].tenure
		in.after(0, func() {
			switch {
			case t != nil && !t.ended:
				if notice.Granted {
					t.machine.Grant(in.clock(), notice.Permit)
				}
				t.step()
			case notice.Granted:
				in.gate.Return(in.clock(), notice.Permit.ID)
			}
		})
	}
	deadline := in.gate.Deadline()
	if !deadline.IsZero() && (!in.gateAlarm.After(now) || deadline.Before(in.gateAlarm)) {
		in.gateAlarm = deadline
		in.after(deadline.Sub(now), func() {})
	}
}

// tenures lists the running tenures, those of former owners too.
func (g *group) tenures() []*tenure {
	var all []*tenure
	for _, in := range g.instances {
		for i := range in.owners {
			if t := in.owners[i].tenure; t != nil {
				all = append(all, t)
			}
		}
	}
	return all
}
