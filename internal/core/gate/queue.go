package gate

import (
	"container/list"
	"slices"
	"time"
)

// maxPassedOver bounds how often a lane with no call yields to reserves, which can add up to all of a small limit.
const maxPassedOver = 16

// lane is the queue of one topic's waiters, oldest first.
type lane struct {
	topic      string
	share      float64
	waiters    list.List
	calls      int
	passedOver int
}

type waiter struct {
	home     *pool
	lane     *lane
	failures int
	turn     uint64
	element  *list.Element
	// With batches, events counts those that have not been offered a seat.
	events, most int
	since        time.Time
}

// rank orders lanes before turns are compared. The lowest goes first.
type rank int

const (
	starved rank = iota
	belowReserve
	ordinary
)

func (l *lane) rank(limit int) rank {
	switch {
	case l.passedOver >= maxPassedOver:
		return starved
	case l.share > 0 && l.calls < max(1, int(l.share*float64(limit)+0.5)):
		return belowReserve
	default:
		return ordinary
	}
}

func (g *Gate) lane(topic string) *lane {
	for _, l := range g.lanes {
		if l.topic == topic {
			return l
		}
	}
	l := &lane{topic: topic, share: g.config.Reserves[topic]}
	g.lanes = append(g.lanes, l)
	return l
}

func (p *pool) waiter(topic string) *waiter {
	for _, w := range p.waiters {
		if w.lane.topic == topic {
			return w
		}
	}
	return nil
}

func (g *Gate) enqueue(home *pool, request Request) {
	w := home.waiter(request.Lane)
	if w == nil {
		g.lastTurn++
		g.waiting++
		w = &waiter{home: home, lane: g.lane(request.Lane), turn: g.lastTurn}
		w.element = w.lane.waiters.PushBack(w)
		home.waiters = append(home.waiters, w)
		g.refresh(home)
	}
	w.failures, w.events, w.most, w.since = request.Failures, request.Events, request.Most, request.Since
}

func (g *Gate) dequeue(w *waiter) {
	g.waiting--
	w.lane.waiters.Remove(w.element)
	w.home.waiters = slices.DeleteFunc(w.home.waiters, func(other *waiter) bool { return other == w })
	g.refresh(w.home)
}

// Cancel drops a waiting request, and takes back a permit for it that Poll has not handed out yet.
func (g *Gate) Cancel(shard int32, lane string) {
	p := g.pools[shard]
	if p == nil {
		return
	}
	if w := p.waiter(lane); w != nil {
		g.dequeue(w)
	}
	for {
		permit, found := g.takeNotice(0, shard, lane)
		if !found {
			return
		}
		g.giveBack(permit.ID)
	}
}

func (g *Gate) takeNotice(from int, shard int32, lane string) (Permit, bool) {
	for i := from; i < len(g.notices); i++ {
		if n := g.notices[i]; n.Granted && n.Shard == shard && n.Permit.Lane == lane {
			g.notices = slices.Delete(g.notices, i, i+1)
			return n.Permit, true
		}
	}
	return Permit{}, false
}

// dispatch grants permits until something forbids the next.
func (g *Gate) dispatch() {
	g.leaseWanted = false
	for g.waiting > 0 && g.admits() {
		lender := g.lender()
		w := g.next(lender != nil)
		if w == nil {
			if g.leaseWanted = lender == nil; g.leaseWanted {
				g.askForLeases()
			}
			return
		}
		if g.config.Batching.MaxEvents == 0 {
			g.grant(g.preferHome(w, lender), lender)
		} else if !g.gather(w, lender) {
			return
		}
	}
}

// preferHome leaves a free slot to its own shard, which has just had an answer and so need not be woken. That is fair only
// where all shards have equally many, and only until the first in line has waited twice its usual turn.
func (g *Gate) preferHome(first *waiter, lender *pool) *waiter {
	if lender == nil || first.home.free() || !g.Flowing() {
		return first
	}
	even := g.config.MaxInFlight%int(lender.partitions) == 0
	overdue := g.lastTurn-first.turn >= 2*uint64(g.waiting) //nolint:gosec // A count is not negative.
	if own := lender.waiter(first.lane.topic); own != nil && even && !overdue {
		return own
	}
	return first
}

func (g *Gate) admits() bool {
	if g.taken >= g.slots || g.now.Before(g.pace.next) {
		return false
	}
	if g.Flowing() {
		return g.running < g.ceiling()
	}
	return g.breaker.probeBar(g.now) > 0
}

// next picks the waiter to serve among those that can have a slot, or nil.
func (g *Gate) next(canBorrow bool) *waiter {
	var best *waiter
	consider := func(w *waiter) {
		if best == nil || g.precedes(w, best) {
			best = w
		}
	}
	if canBorrow {
		for _, l := range g.lanes {
			for e := l.waiters.Front(); e != nil; e = e.Next() {
				consider(e.Value.(*waiter))
				if g.Flowing() {
					break // only a probe is chosen by something other than its turn
				}
			}
		}
	} else {
		for e := g.selfServing.Front(); e != nil; e = e.Next() {
			for _, w := range e.Value.(*pool).waiters {
				consider(w)
			}
		}
	}
	if best != nil && !g.Flowing() && best.failures >= g.breaker.probeBar(g.now) {
		return nil
	}
	return best
}

func (g *Gate) precedes(a, b *waiter) bool {
	if g.Flowing() {
		limit := min(g.slots, g.ceiling())
		if rankA, rankB := a.lane.rank(limit), b.lane.rank(limit); rankA != rankB {
			return rankA < rankB
		}
	} else if a.failures != b.failures {
		return a.failures < b.failures
	}
	return a.turn < b.turn
}

func (g *Gate) grant(w *waiter, lender *pool) {
	slot := w.home
	if !slot.free() {
		slot = lender
	}
	permit, _ := g.occupy(w, slot)
	g.dequeue(w)
	g.countPassedOver()
	g.notices = append(g.notices, Notice{Shard: w.home.shard, Permit: permit, Granted: true})
}

// occupy begins a waiter's call in one of a pool's slots.
func (g *Gate) occupy(w *waiter, slot *pool) (Permit, *call) {
	g.lastID++
	permit := Permit{ID: g.lastID, Lane: w.lane.topic}
	c := &call{pool: slot, lane: w.lane}
	if slot != w.home {
		permit.NotAfter = slot.leasedUntil
	}
	g.calls[permit.ID], permit.Slot = c, c.pool.shard
	g.running++
	c.pool.running++
	c.lane.calls++
	if g.Flowing() {
		c.cohort = g.throttle.enrol(g.running)
	} else {
		c.probe = g.breaker.startProbe(g.now, w.failures)
	}
	g.pace.take(g.now, g.interval())
	g.refresh(c.pool)
	return permit, c
}

func (g *Gate) countPassedOver() {
	for _, l := range g.lanes {
		if l.calls == 0 && l.waiters.Len() > 0 {
			l.passedOver++
		} else {
			l.passedOver = 0
		}
	}
}
