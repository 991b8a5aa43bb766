package gate

import (
	"container/list"
	"slices"
	"time"
)

const (
	// leaseMargin is the least time that a borrower gets to start its call.
	leaseMargin = time.Second
	// lendingGrace keeps a shard from writing to its ledger at every gap between two calls.
	lendingGrace = 2 * time.Second
)

// pool is one shard's slots. It outlives the shard's membership while permits are out in them.
type pool struct {
	partitions         int32
	shard              int32
	slots              int
	running, lingering int
	usableFrom         time.Time
	leasedUntil        time.Time
	graceUntil         time.Time
	waiters            []*waiter

	// member lasts from Join to Leave, active from Join to Withdraw.
	member, active bool
	nudged         bool

	// The rest is derived, and written only by refresh and the timers.
	lending                      bool
	countedSlots, countedTaken   int
	lender, dormant, selfServing *list.Element
	alarm                        time.Time
}

func (p *pool) free() bool { return p.countedTaken < p.countedSlots }

// Slots returns how many slots belong to a shard: slot i belongs to shard i mod partitions.
func Slots(maxInFlight int, shard, partitions int32) int {
	if shard < 0 || shard >= partitions {
		return 0
	}
	return (maxInFlight + int(partitions-shard) - 1) / int(partitions)
}

// Join adds a shard's slots. They are unusable before usableFrom, because a crashed owner's calls may
// still run in them. Joining again changes the partition count or undoes Withdraw, and never shortens that wait.
func (g *Gate) Join(shard, partitions int32, usableFrom time.Time) {
	p := g.pools[shard]
	if p == nil {
		p = &pool{shard: shard}
		g.pools[shard] = p
	}
	if !p.member {
		g.joined = append(g.joined, p)
	}
	if !p.member || usableFrom.After(p.usableFrom) {
		p.usableFrom = usableFrom
	}
	p.member, p.active = true, true
	p.partitions, p.slots = partitions, Slots(g.config.MaxInFlight, shard, partitions)
	g.refresh(p)
}

// SetLimits changes the group's cap and rate. Calls in slots that are gone run on, and none starts in their place.
func (g *Gate) SetLimits(now time.Time, maxInFlight int, rateLimit float64) {
	g.advance(now)
	if maxInFlight < g.config.MaxInFlight {
		g.lastRevoked = g.lastID
	}
	faster := rateLimit > g.config.RateLimit || rateLimit == 0
	g.config.MaxInFlight, g.config.RateLimit = max(maxInFlight, 1), rateLimit
	g.breaker.config.MaxInFlight = g.config.MaxInFlight
	for _, p := range g.joined {
		p.slots = Slots(g.config.MaxInFlight, p.shard, p.partitions)
		g.refresh(p)
	}
	if faster {
		g.pace.hasten(g.now, g.interval())
	}
}

// Revoked reports that the cap has been lowered since a permit was granted. It must be returned, if it is still unused.
func (g *Gate) Revoked(permit uint64) bool { return CallOf(permit) <= g.lastRevoked }

// Lease lets other shards start calls in this shard's slots until the given time.
func (g *Gate) Lease(shard int32, until time.Time) {
	if p := g.pools[shard]; p != nil && p.active {
		p.leasedUntil = until
		g.refresh(p)
	}
}

// Lending reports whether the shard should record its slots as lent. False also ends its lease.
// A withdrawn shard stops lending as soon as its slots are empty, so that the next owner need not wait.
func (g *Gate) Lending(now time.Time, shard int32) bool {
	g.advance(now)
	p := g.pools[shard]
	if p == nil {
		return false
	}
	if !p.lending {
		p.leasedUntil = time.Time{}
		g.refresh(p)
	}
	return p.lending
}

// Withdraw starts a clean hand-over: no new permits in the shard's slots, and its requests are dropped.
func (g *Gate) Withdraw(shard int32) {
	p := g.pools[shard]
	if p == nil {
		return
	}
	p.active, p.leasedUntil = false, time.Time{}
	g.refresh(p)
	for _, l := range g.lanes {
		g.Cancel(shard, l.topic)
	}
}

// Idle counts the permits out in the shard's slots, whichever shard uses them.
func (g *Gate) Idle(now time.Time, shard int32) (running, lingering int) {
	g.advance(now)
	if p := g.pools[shard]; p != nil {
		return p.running, p.lingering
	}
	return 0, 0
}

// Leave removes a shard at once. Permits still out in its slots count again if it comes back.
func (g *Gate) Leave(shard int32) {
	p := g.pools[shard]
	if p == nil {
		return
	}
	p.member, p.nudged = false, false
	g.Withdraw(shard)
	g.joined = slices.DeleteFunc(g.joined, func(other *pool) bool { return other == p })
	g.notices = slices.DeleteFunc(g.notices, func(n Notice) bool { return n.Shard == shard })
}

// refresh brings everything derived from a pool up to date. It follows every change to one.
func (g *Gate) refresh(p *pool) {
	early := g.now.Before(p.usableFrom)
	slots, taken := 0, 0
	if p.active && !early {
		slots, taken = p.slots, p.running+p.lingering
	}
	g.slots += slots - p.countedSlots
	g.taken += taken - p.countedTaken
	p.countedSlots, p.countedTaken = slots, taken

	busy := p.running+p.lingering > 0
	inGrace := slots > 0 && g.now.Before(p.graceUntil)
	if lending := busy || inGrace || early && p.slots > 0; lending != p.lending {
		p.lending = lending
		g.nudge(p)
	}
	enlist(&g.lenders, &p.lender, p, p.free() && g.leased(p))
	enlist(&g.dormant, &p.dormant, p, p.free() && !p.lending)
	enlist(&g.selfServing, &p.selfServing, p, p.free() && len(p.waiters) > 0)

	switch {
	case early:
		g.setAlarm(p, p.usableFrom)
	case inGrace && !busy:
		g.setAlarm(p, p.graceUntil)
	}
}

func enlist(pools *list.List, element **list.Element, p *pool, belongs bool) {
	switch {
	case belongs && *element == nil:
		*element = pools.PushBack(p)
	case !belongs && *element != nil:
		pools.Remove(*element)
		*element = nil
	}
}

func (g *Gate) leased(p *pool) bool {
	return !p.leasedUntil.Before(g.now.Add(leaseMargin)) && !p.leasedUntil.IsZero()
}

// lender returns the pool to borrow from, or nil. Leases that have run out are noticed here.
func (g *Gate) lender() *pool {
	for g.lenders.Len() > 0 {
		p := g.lenders.Front().Value.(*pool)
		if g.leased(p) {
			return p
		}
		g.refresh(p)
	}
	return nil
}

// askForLeases makes every shard with a free slot start lending. They get the same grace as after a call, so that
// a demand that comes and goes does not become a stream of ledger writes.
func (g *Gate) askForLeases() {
	for g.dormant.Len() > 0 {
		g.touch(g.dormant.Front().Value.(*pool))
	}
}

func (g *Gate) touch(p *pool) {
	p.graceUntil = g.now.Add(lendingGrace)
	g.refresh(p)
	if p.lender != nil {
		g.lenders.MoveToFront(p.lender)
	}
}

func (g *Gate) linger(id uint64, c *call, until time.Time) {
	c.lingering = true
	g.running--
	g.lingering++
	c.pool.running--
	c.pool.lingering++
	g.timers.add(timer{at: until, lingering: id})
	if !c.pool.active {
		g.nudge(c.pool)
	}
}

func (g *Gate) release(id uint64, c *call) {
	delete(g.calls, id)
	c.lane.calls--
	if c.lingering {
		g.lingering--
		c.pool.lingering--
	} else {
		g.running--
		c.pool.running--
	}
	g.touch(c.pool)
	if !c.pool.active {
		g.nudge(c.pool)
	}
}
