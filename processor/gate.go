package processor

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/core/gate"
	"github.com/eoio/eoio/internal/kafka/balance"
)

// sharedGate lets all shards use one gate, and passes its notices on to them.
type sharedGate struct {
	log     *slog.Logger
	flowing atomic.Bool
	// rescheduled wakes run when the deadline has moved forward or a health check is due.
	rescheduled chan struct{}

	mu        sync.Mutex
	gate      *gate.Gate
	gatherer  *driver.Gatherer[*tenure]
	listeners map[int32]func(gate.Notice)
	deadline  time.Time
	healthDue bool
}

func newSharedGate(settings *config.Config, log *slog.Logger) *sharedGate {
	reserves := map[string]float64{}
	for _, lane := range settings.Lanes {
		reserves[lane.Topic] = float64(lane.Reserve)
	}
	g := &sharedGate{log: log, rescheduled: make(chan struct{}, 1), listeners: map[int32]func(gate.Notice){}}
	g.gate = gate.New(gate.Config{
		MaxInFlight: settings.Target.MaxInFlight,
		RateLimit:   settings.Target.RateLimit,
		Reserves:    reserves,
		Failures:    settings.Breaker.Failures,
		Cooldown:    time.Duration(settings.Breaker.Cooldown),
		HealthCheck: settings.Breaker.HealthURL != "",
		Batching:    batching(settings),
	})
	g.gatherer = driver.NewGatherer[*tenure](g.gate)
	g.flowing.Store(true)
	return g
}

// lock returns the time for the gate, which must not run backwards as the callers' own readings may.
func (g *sharedGate) lock() time.Time {
	g.mu.Lock()
	return time.Now()
}

func (g *sharedGate) unlock(now time.Time) {
	defer g.mu.Unlock()
	notices := g.gate.Poll(now)
	if flowing := g.gate.Flowing(); flowing != g.flowing.Swap(flowing) {
		g.logBreaker(g.gate.Status(now))
	}
	for _, notice := range notices {
		if listener := g.listeners[notice.Shard]; listener != nil {
			listener(notice)
		}
	}
	for _, batch := range g.gatherer.Due(now) {
		depart(batch)
	}
	healthDue := g.gate.NeedsHealthCheck(now)
	g.healthDue = g.healthDue || healthDue
	if deadline := g.gate.Deadline(); healthDue || !deadline.IsZero() && (g.deadline.IsZero() || deadline.Before(g.deadline)) {
		g.deadline = deadline
		nudge(g.rescheduled)
	}
}

func (g *sharedGate) logBreaker(status gate.Status) {
	switch {
	case status.Breaker == gate.Closed:
		g.log.Info("the breaker has closed: the target answers again")
	case status.Cause == gate.CauseMisconfigured:
		g.log.Error("the breaker has opened: check the target's address and credentials")
	default:
		g.log.Warn("the breaker has opened: the target is failing")
	}
}

func (g *sharedGate) run(ctx context.Context, healthy func(context.Context) bool) {
	var checks sync.WaitGroup
	defer checks.Wait()
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		g.unlock(g.lock())
		g.mu.Lock()
		g.deadline = g.gate.Deadline()
		deadline, healthDue := g.deadline, g.healthDue
		g.healthDue = false
		g.mu.Unlock()
		if healthDue {
			checks.Go(func() {
				ok := healthy(ctx)
				now := g.lock()
				defer g.unlock(now)
				g.gate.Health(now, ok)
			})
		}
		resetTimer(timer, deadline)
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-g.rescheduled:
		}
	}
}

func resetTimer(timer *time.Timer, deadline time.Time) {
	if deadline.IsZero() {
		timer.Stop()
	} else {
		timer.Reset(time.Until(deadline))
	}
}

// listen sets who hears a shard's notices. The listener must not block.
func (g *sharedGate) listen(shard int32, listener func(gate.Notice)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listeners[shard] = listener
}

func (g *sharedGate) setLimits(limits balance.Limits) {
	now := g.lock()
	defer g.unlock(now)
	g.gate.SetLimits(now, limits.MaxInFlight, limits.RateLimit)
}

func (g *sharedGate) setBreaker(settings config.Breaker) {
	now := g.lock()
	defer g.unlock(now)
	g.gate.SetBreaker(now, settings.Failures, settings.Cooldown.Std(), settings.HealthURL != "")
}

func (g *sharedGate) status() gate.Status {
	now := g.lock()
	defer g.unlock(now)
	return g.gate.Status(now)
}

func (g *sharedGate) Flowing() bool { return g.flowing.Load() }

func (g *sharedGate) Join(shard, partitions int32, usableFrom time.Time) {
	defer g.unlock(g.lock())
	g.gate.Join(shard, partitions, usableFrom)
}

func (g *sharedGate) Lease(shard int32, until time.Time) {
	defer g.unlock(g.lock())
	g.gate.Lease(shard, until)
}

func (g *sharedGate) Withdraw(shard int32) {
	defer g.unlock(g.lock())
	g.gate.Withdraw(shard)
}

func (g *sharedGate) Leave(shard int32) {
	defer g.unlock(g.lock())
	g.gate.Leave(shard)
}

func (g *sharedGate) Cancel(shard int32, lane string) {
	defer g.unlock(g.lock())
	g.gate.Cancel(shard, lane)
}

func (g *sharedGate) Lending(_ time.Time, shard int32) bool {
	now := g.lock()
	defer g.unlock(now)
	return g.gate.Lending(now, shard)
}

func (g *sharedGate) Idle(_ time.Time, shard int32) (running, held int) {
	now := g.lock()
	defer g.unlock(now)
	return g.gate.Idle(now, shard)
}

func (g *sharedGate) Acquire(_ time.Time, request gate.Request) (gate.Permit, bool) {
	now := g.lock()
	defer g.unlock(now)
	return g.gate.Acquire(now, request)
}

func (g *sharedGate) Accept(_ time.Time, id uint64, seats int) {
	now := g.lock()
	defer g.unlock(now)
	g.gate.Accept(now, id, seats)
}

func (g *sharedGate) Revoked(id uint64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.gate.Revoked(id)
}

func (g *sharedGate) Return(_ time.Time, id uint64) {
	now := g.lock()
	defer g.unlock(now)
	g.gate.Return(now, id)
}

func (g *sharedGate) Hold(_ time.Time, shard int32, until time.Time, sharers int) []uint64 {
	now := g.lock()
	defer g.unlock(now)
	return g.gate.Hold(now, shard, until, sharers)
}

func (g *sharedGate) BlockedUntil(time.Time) time.Time {
	now := g.lock()
	defer g.unlock(now)
	return g.gate.BlockedUntil(now)
}

func (g *sharedGate) Stall(_ time.Time, last gate.Result) {
	now := g.lock()
	defer g.unlock(now)
	g.gate.Stall(now, last)
}

func (g *sharedGate) Finish(_ time.Time, id uint64, result gate.Result) gate.Judgement {
	now := g.lock()
	defer g.unlock(now)
	return g.gate.Finish(now, id, result)
}
