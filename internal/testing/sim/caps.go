package sim

import (
	"slices"
	"time"

	"github.com/eoio/eoio/internal/core/shard"
)

// caps is the group's agreement on max_in_flight. In some runs each instance has its own, up to the run's, and a crash
// brings in another. The lowest holds, which an instance learns with the next rebalance.
type caps struct {
	// lowest is that of the present members.
	lowest int
	// former has the caps that instances went by before they learnt of a lower one, or crashed.
	former []formerCap
}

type formerCap struct {
	limit int
	// until is the latest start of a call under a permit from that time.
	until time.Duration
}

func (w *world) ownCap() int {
	if mixed := w.seed%4 == 3 && !w.isLong(); mixed {
		return w.between(1, w.settings.gate.MaxInFlight)
	}
	return w.settings.gate.MaxInFlight
}

// agreeOnCap follows each change of the members. A new one knows the result before it gets a shard.
func (w *world) agreeOnCap() {
	g := &w.group
	g.caps.lowest = slices.MinFunc(g.instances, func(a, b *instance) int { return a.ownCap - b.ownCap }).ownCap
	for _, in := range g.instances {
		if in.agreedCap == 0 {
			in.learnCap()
		} else if in.agreedCap != g.caps.lowest {
			in.after(w.lag(), in.learnCap)
		}
	}
}

func (in *instance) learnCap() {
	w := in.world
	in.giveUpCap()
	in.agreedCap = w.group.caps.lowest
	in.gate.SetLimits(in.clock(), in.agreedCap, w.settings.gate.RateLimit)
}

func (in *instance) giveUpCap() {
	caps := &in.world.group.caps
	caps.former = append(caps.former, formerCap{in.agreedCap, in.world.now + shard.ClaimLifetime})
}

// capFor is the highest cap that an instance went by when any of these calls could begin.
func (w *world) capFor(running []*call) (limit int) {
	for _, in := range w.group.instances {
		limit = max(limit, in.agreedCap)
	}
	for _, former := range w.group.caps.former {
		if running[0].began <= former.until {
			limit = max(limit, former.limit)
		}
	}
	return limit
}
