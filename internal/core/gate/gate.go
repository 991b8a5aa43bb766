// Package gate decides, for one instance, which shard may start a call. It keeps the cap on calls at once,
// the lanes' reserves, the rate limit, the circuit breaker and the limit that follows the target's latency.
//
// A Gate has no goroutine, lock or clock, and the same inputs always give the same outputs. Its caller
// serialises access, calls Poll after every other call and at Deadline, and ends every permit with Finish or Return.
package gate

import (
	"container/list"
	"time"

	"github.com/eoio/eoio/internal/core/event"
)

const (
	defaultFailures = 5
	defaultCooldown = 5 * time.Second
)

// Config is an instance's settings. SetLimits brings its cap and rate down to the group's.
type Config struct {
	// MaxInFlight is the number of slots in the whole group.
	MaxInFlight int
	// RateLimit is in calls a second for the whole group. Zero means no limit.
	RateLimit float64
	// Reserves gives a lane's topic its share of the calls, from 0 to 1.
	Reserves map[string]float64
	// Failures is how many calls must fail in a row to open the breaker.
	Failures int
	Cooldown time.Duration
	// HealthCheck makes probes wait until Health reports that the target is up.
	HealthCheck bool
	Batching    Batching
}

// Request asks for one call.
type Request struct {
	Shard int32
	Lane  string
	// Failures is how often the candidate event has failed.
	Failures int
	// With batches, so many Events wait, the first of them Since then. They want a batch of at Most that many, if it is set.
	Events, Most int
	Since        time.Time
}

// Permit allows one call.
type Permit struct {
	ID   uint64
	Lane string
	// NotAfter is the latest start of a call in a borrowed slot. It is zero for a shard's own slot.
	NotAfter time.Time
	// Slot is the shard to which the slot belongs.
	Slot int32
	// Seats, when set, makes this an offer for so many events, in a batch of Size that answers a request's Most.
	// It ends with Accept or Return.
	Seats, Size, Most int
}

// Result is how a permitted call ended.
type Result struct {
	Event    string
	Customer string
	Began    time.Time
	Answer   event.Answer
	// Suspect marks an event that is parked or has already spent attempts.
	Suspect bool
	// FirstFailed is zero at the event's first failure.
	FirstFailed time.Time
	// LingerUntil keeps the slot taken, for a call that may still be running.
	LingerUntil time.Time
}

// Judgement is what the shard should make of a result.
type Judgement struct {
	// Answer replaces the result's own.
	Answer event.Answer
	// Answering means that the target answers other events, so this failure spends an attempt.
	Answering bool
}

// Notice is a permit for a waiting request or, without Granted, a nudge: Lending or Flowing has changed
// for the shard, or Idle has since it was withdrawn.
type Notice struct {
	Shard   int32
	Permit  Permit
	Granted bool
}

// Status describes the gate for people and metrics.
type Status struct {
	InFlight  int
	Lingering int
	Waiting   int
	// Limit is the number of calls allowed at once, and zero unless the breaker is closed.
	Limit int
	// Slots counts the slots that are usable now.
	Slots   int
	Breaker State
	// Cause and Reason are empty while the breaker is closed.
	Cause  Cause
	Reason string
	// Since is when the breaker last opened or closed.
	Since time.Time
}

// Gate hands out permits. It is not safe for concurrent use.
type Gate struct {
	config Config
	// now is the latest time seen, so that a caller's stale reading of the clock turns nothing back.
	now time.Time

	pools  map[int32]*pool
	joined []*pool
	// lenders have a free, leased slot, the most recently used first.
	lenders list.List
	// dormant pools have usable slots that they do not lend.
	dormant list.List
	// selfServing pools have both a free slot and a waiter of their own.
	selfServing list.List
	// slots and taken count only pools that are open for new permits.
	slots, taken int
	// leaseWanted is set while a waiter lacks nothing but a slot.
	leaseWanted bool

	lanes    []*lane
	waiting  int
	lastTurn uint64

	calls              map[uint64]*call
	lastID             uint64
	running, lingering int
	// lastRevoked is the last id that was given out under a higher cap.
	lastRevoked uint64

	timers     timers
	notices    []Notice
	pace       pace
	breaker    breaker
	lastAnswer lastAnswer
	throttle   throttle
	gathering  gathering
}

// call is a permit that is out.
type call struct {
	pool      *pool
	lane      *lane
	cohort    *cohort
	probe     *probe
	batch     *batch
	lingering bool
	// otherTickets counts those of a hold that are still out, apart from the last.
	otherTickets int
}

// New returns a gate with no shards and a closed breaker.
func New(config Config) *Gate {
	config.MaxInFlight = max(config.MaxInFlight, 1)
	if config.Failures <= 0 {
		config.Failures = defaultFailures
	}
	if config.Cooldown <= 0 {
		config.Cooldown = defaultCooldown
	}
	return &Gate{
		config: config, pools: map[int32]*pool{}, calls: map[uint64]*call{}, breaker: newBreaker(config),
		gathering: gathering{size: config.Batching.MaxEvents},
	}
}

// Acquire grants a permit at once if that is fair. Otherwise the request waits for a Notice; asking again
// updates it and keeps its turn. A shard that has not joined, or is withdrawn, gets nothing and does not wait.
func (g *Gate) Acquire(now time.Time, request Request) (Permit, bool) {
	g.advance(now)
	home := g.pools[request.Shard]
	if home == nil || !home.active {
		return Permit{}, false
	}
	if lone := g.breaker.lone; lone != nil && request.Failures < lone.failures {
		g.endLoneOpening()
	}
	if g.config.Batching.MaxEvents > 0 {
		g.enqueueEvents(home, request)
	} else {
		g.enqueue(home, request)
	}
	earlier := len(g.notices)
	g.dispatch()
	return g.takeNotice(earlier, request.Shard, request.Lane)
}

// Return gives back a permit that was not used, or frees a lingering slot. An unknown id is ignored.
func (g *Gate) Return(now time.Time, id uint64) {
	g.advance(now)
	g.giveBack(id)
}

func (g *Gate) giveBack(id uint64) {
	if isSeat(id) {
		if !g.closeOffer(id, 0) {
			g.freeSeat(id)
		}
		return
	}
	c := g.calls[id]
	if c == nil {
		return
	}
	if c.otherTickets > 0 {
		c.otherTickets--
		delete(g.calls, id)
		return
	}
	if !c.lingering {
		g.pace.refund(g.interval())
		g.breaker.cancelProbe(c.probe)
		g.throttle.forget(c.cohort, g.now, g.slots)
	}
	g.release(id, c)
}

// Finish records a call's result, and frees its slot or lets it linger.
func (g *Gate) Finish(now time.Time, id uint64, result Result) Judgement {
	g.advance(now)
	if isSeat(id) {
		return g.finishSeat(id, result)
	}
	c := g.calls[id]
	if c == nil || c.lingering {
		return Judgement{Answer: result.Answer}
	}
	if !reachedForTarget(result.Answer) {
		g.giveBack(id)
		return Judgement{Answer: result.Answer}
	}
	g.throttle.record(c.cohort, g.now, result, g.slots)
	judgement := g.judge(result, c.probe)
	if result.LingerUntil.After(g.now) {
		g.linger(id, c, result.LingerUntil)
	} else {
		g.release(id, c)
	}
	return judgement
}

// Stall counts an event's last failure again, because the lookup that must come before its retry has failed. When the
// whole target is down and every sequence is stalled, no call is left that could open the breaker.
func (g *Gate) Stall(now time.Time, last Result) {
	g.advance(now)
	if !g.Flowing() || g.breaker.answeredAt.After(last.FirstFailed) {
		return
	}
	if g.breaker.recordFailure(g.now, last, g.running+g.waiting == 0); !g.Flowing() {
		g.flowChanged()
	}
}

func (g *Gate) judge(result Result, probe *probe) Judgement {
	wasFlowing := g.Flowing()
	result.Answer = g.breaker.record(g.now, result, probe, g.running == 1 && g.waiting == 0)
	if g.Flowing() != wasFlowing {
		g.flowChanged()
	}
	answering := g.lastAnswer.record(g.now, result)
	return Judgement{Answer: result.Answer, Answering: answering && g.Flowing()}
}

func (g *Gate) endLoneOpening() {
	g.breaker.close(g.now)
	g.flowChanged()
}

func (g *Gate) flowChanged() {
	g.throttle.discardCohorts()
	for _, p := range g.joined {
		g.nudge(p)
	}
}

// Poll hands out what has become possible. The caller owns the slice.
func (g *Gate) Poll(now time.Time) []Notice {
	g.advance(now)
	g.dispatch()
	notices := g.notices
	g.notices = nil
	for _, notice := range notices {
		if p := g.pools[notice.Shard]; p != nil {
			p.nudged = false
		}
	}
	return notices
}

// Deadline is when to call Poll and NeedsHealthCheck even if nothing else happens. Zero means never.
func (g *Gate) Deadline() time.Time {
	if len(g.notices) > 0 {
		return g.now
	}
	var deadline time.Time
	consider := func(at time.Time) {
		if at.After(g.now) && (deadline.IsZero() || at.Before(deadline)) {
			deadline = at
		}
	}
	if len(g.timers) > 0 {
		consider(g.timers[0].at)
	}
	if g.waiting > 0 {
		consider(g.pace.next)
		consider(g.gathering.dueAt)
	}
	for _, b := range g.gathering.boarding {
		consider(b.leaveBy)
	}
	if !g.Flowing() {
		consider(g.breaker.cooling.until)
		consider(g.breaker.loneLapse())
		if g.config.HealthCheck {
			consider(g.breaker.healthDueAt)
		}
	}
	return deadline
}

// Flowing reports whether the breaker is closed.
func (g *Gate) Flowing() bool { return !g.breaker.open }

// NeedsHealthCheck reports whether to ask the health URL now. It says so once for each check; if Health
// is then never called, it says so again after the cooling period.
func (g *Gate) NeedsHealthCheck(now time.Time) bool {
	g.advance(now)
	return g.breaker.startHealthCheck(g.now)
}

// Health records what the health URL said. Up lets a probe through; only a call's answer closes the breaker.
func (g *Gate) Health(now time.Time, ok bool) {
	g.advance(now)
	g.breaker.recordHealth(g.now, ok)
}

// Status describes the gate.
func (g *Gate) Status(now time.Time) Status {
	g.advance(now)
	status := Status{
		InFlight: g.running, Lingering: g.lingering, Waiting: g.waiting, Slots: g.slots,
		Breaker: g.breaker.state(g.now), Cause: g.breaker.cause, Reason: g.breaker.reason, Since: g.breaker.since,
	}
	if g.Flowing() {
		status.Limit = min(g.slots, g.ceiling())
	}
	return status
}

// ceiling bounds the running calls. Lingering slots do not count against it, or the timeouts of an outage
// would use it all up just when the target is back.
func (g *Gate) ceiling() int {
	return min(g.breaker.ramp, g.throttle.ceiling())
}

func (g *Gate) nudge(p *pool) {
	if p.member && !p.nudged {
		p.nudged = true
		g.notices = append(g.notices, Notice{Shard: p.shard})
	}
}
