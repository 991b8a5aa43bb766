package shard

import (
	"math/rand/v2"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
)

// Machine is one shard's state. It is not safe for concurrent use.
type Machine struct {
	*env
	// Each part uses only those above it.
	life       *lifecycle
	scheduler  *scheduler
	draft      *draft
	books      *books
	retries    *retries
	claims     *claims
	tuner      *tuner
	sources    *sources
	lookups    *lookups
	queues     *queues
	recorder   *recorder
	screener   *screener
	checker    *checker
	findings   *findings
	jobs       *jobs
	growth     *growth
	dispatcher *dispatcher
	takeover   *takeover
	intake     *intake
	operator   *operator
	committer  *committer
}

// New returns a machine for a shard whose ledger has been restored after fencing.
func New(now time.Time, config Config, ledger Ledger, gate Gate, start Start) *Machine {
	random := rand.New(rand.NewPCG(start.Seed, uint64(config.Shard)))
	m := assemble(&env{config: config, gate: gate, random: random, now: now, started: now}, ledger)
	m.tuner.retune(config)
	stored, found := ledger.Progress()
	if !found {
		stored.Partitions = start.Partitions
	}
	if !found && config.StartPaused {
		stored.Pause.Since = now
	}
	m.life.partitions, m.life.growing, m.life.pause = stored.Partitions, stored.Growing, stored.Pause
	m.life.stage = stored.Notes.Growth.Stage
	m.sources.open(start.Feeds, stored)
	m.books.renumbered = start.Checking != nil
	m.takeover.inherit(stored, start)
	m.checker.begin(start.Checking, stored, m.takeover.inheritance.safeAt)
	m.committer.recorded = m.committer.summarise()
	gate.Join(config.Shard, stored.Partitions, m.takeover.usableFrom)
	// The first commit fixes the starting positions.
	m.draft.commitNow()
	return m
}

// assemble gives each part the others that it uses.
func assemble(shared *env, ledger Ledger) *Machine {
	life := &lifecycle{env: shared, ledger: ledger}
	scheduler := &scheduler{env: shared, dirty: line{kind: lineDirty}, awaiting: map[string][]*sequence{}}
	draft := &draft{env: shared, life: life}
	books := &books{
		env: shared, scheduler: scheduler, draft: draft,
		view:      view{ledger: ledger, pending: newChanges(0), orders: map[string]*Order{}},
		openCount: map[event.State]int{}, safeTimes: map[uint64]time.Time{}, lettered: map[string]*Open{}, byOrigin: map[event.Origin]string{},
	}
	retries := &retries{shared, life}
	claims := &claims{
		env: shared, scheduler: scheduler, draft: draft, lastID: shared.random.Uint64() >> 1,
		byOrder: map[string]*claim{}, calling: map[uint64]*claim{}, results: map[uint64]result{},
		flowing: shared.gate.Flowing(), ahead: minAhead,
	}
	tuner := &tuner{env: shared, life: life, scheduler: scheduler, draft: draft, claims: claims}
	sources := &sources{env: shared, scheduler: scheduler, books: books, bySource: map[Source]*cursor{}}
	lookups := &lookups{env: shared, scheduler: scheduler, books: books, running: map[uint64]*item{}}
	queues := &queues{shared, scheduler, draft, books, claims}
	recorder := &recorder{shared, scheduler, draft, books, retries, claims, lookups, queues}
	screener := &screener{shared, scheduler, draft, books, claims, queues, recorder}
	checker := &checker{
		env: shared, scheduler: scheduler, draft: draft, books: books, claims: claims,
		sources: sources, lookups: lookups, queues: queues, recorder: recorder, screener: screener,
	}
	findings := &findings{shared, draft, books, retries, claims, lookups, recorder, screener, checker}
	jobs := &jobs{shared, scheduler, books, retries, lookups, queues, recorder}
	growth := &growth{env: shared, life: life, scheduler: scheduler, draft: draft, books: books, claims: claims, sources: sources, queues: queues}
	dispatcher := &dispatcher{shared, life, scheduler, draft, books, claims, tuner, lookups, queues, screener, jobs, checker, growth}
	takeover := &takeover{
		env: shared, life: life, scheduler: scheduler, draft: draft, books: books, claims: claims,
		sources: sources, lookups: lookups, queues: queues, recorder: recorder,
	}
	intake := &intake{shared, life, scheduler, draft, books, claims, sources, queues, checker, takeover}
	operator := &operator{
		env: shared, life: life, scheduler: scheduler, draft: draft, books: books, claims: claims,
		sources: sources, lookups: lookups, queues: queues, recorder: recorder, checker: checker, intake: intake,
	}
	committer := &committer{
		env: shared, life: life, scheduler: scheduler, draft: draft, books: books, claims: claims,
		sources: sources, checker: checker, takeover: takeover, operator: operator, growth: growth,
	}
	return &Machine{
		shared, life, scheduler, draft, books, retries, claims, tuner, sources, lookups, queues,
		recorder, screener, checker, findings, jobs, growth, dispatcher, takeover, intake, operator, committer,
	}
}

// Step does whatever the inputs so far and the time allow, and returns the work that follows.
func (m *Machine) Step(now time.Time) Output {
	m.now = now
	if m.life.mode != abandoned {
		m.tuner.observe()
		m.takeover.finish()
		m.operator.observe()
		m.claims.observeGate()
		m.scheduler.fireTimers()
		for m.dispatcher.work() {
		}
		if m.growth.advance() {
			m.operator.stop()
		}
		m.committer.consider()
	}
	m.out.Stopped = m.life.mode == stopped || m.life.mode == abandoned && len(m.claims.calling) == 0
	out := m.out
	m.out = Output{}
	return out
}

// Recycle takes back a step's output once its work has been handed on, so that the next step need not allocate.
func (m *Machine) Recycle(used *Output) {
	noted := &m.out.Journal
	m.out.Calls = recycled(m.out.Calls, used.Calls)
	noted.Calls, noted.Holds = recycled(noted.Calls, used.Journal.Calls), recycled(noted.Holds, used.Journal.Holds)
}

func recycled[T any](gathered, used []T) []T {
	clear(used)
	return append(used[:0], gathered...)
}

// Offer gives the machine a source's next input. If it returns false, offer the same input again after a later step.
func (m *Machine) Offer(now time.Time, source Source, input Input) bool {
	m.now = now
	c := m.sources.bySource[source]
	if m.life.ending() || m.life.hasGap(source) {
		return false
	}
	if c.alreadyDone(input.Offset) {
		m.intake.reread(c, input)
		return true
	}
	switch {
	case m.draft.full():
		return false
	case input.Command != nil:
		if m.takeover.inheritance != nil && len(m.life.gaps) == 0 {
			return false
		}
		m.operator.execute(*input.Command)
	case input.Record != nil:
		if !m.intake.canTake(c, input) {
			return false
		}
		m.intake.admit(c, input)
	}
	c.passTo(input.Offset + 1)
	if input.Offset >= c.read.Offset {
		c.read.Offset, c.read.Epoch = input.Offset+1, input.Epoch
	}
	if input.Record == nil || input.Record.Value == nil {
		m.draft.commitSoon()
	}
	return true
}

// Grant hands the machine a permit that it was waiting for.
func (m *Machine) Grant(now time.Time, permit gate.Permit) {
	m.now = now
	m.dispatcher.grant(permit)
}

// Answer reports the end of a call that passed its last claim check at began.
func (m *Machine) Answer(now time.Time, claimID uint64, began time.Time, answer event.Answer) {
	m.now = now
	c := m.claims.calling[claimID]
	delete(m.claims.calling, claimID)
	it := c.item
	it.sequence.busy = nil
	outcome := m.dispatcher.finishCall(c, began, answer)
	m.noteAnswer(c, outcome)
	m.claims.end(it, outcome)
	if m.life.mode == abandoned {
		return
	}
	m.recorder.record(it, Doubt{Claim: claimID, Since: c.started, EffectWithin: m.doubtWithin()}, outcome)
	if !m.recoverable() || answer.Verdict == event.VerdictStarted {
		// Until this is committed, a crash would cost a person's time or a long wait.
		m.draft.commitNow()
	}
	deferred := it.deferred
	it.deferred = nil
	for _, command := range deferred {
		m.draft.answer(command, m.operator.operate(command))
	}
}

// Finding reports the end of a lookup.
func (m *Machine) Finding(now time.Time, lookupID uint64, finding event.Finding) {
	m.now = now
	it := m.lookups.running[lookupID]
	if it != nil && !m.life.ending() {
		m.findings.take(it, finding)
	}
}

// Committed reports that the running commit has landed and that the ledger shows it.
func (m *Machine) Committed(now time.Time) {
	m.now = now
	m.committer.committed()
}

// Stop begins a clean hand-over: calls in flight are recorded, and unused claims released.
func (m *Machine) Stop(now time.Time) {
	m.now = now
	m.operator.stop()
}

// Abandon ends a machine that may no longer commit. It starts nothing more, and stops when its calls are answered.
func (m *Machine) Abandon(now time.Time) {
	m.now = now
	if m.life.mode == abandoned {
		return
	}
	m.life.mode = abandoned
	m.claims.releaseAllUnused()
	for !m.scheduler.dirty.empty() {
		m.dispatcher.advance(m.scheduler.dirty.pop(), false)
	}
	m.out = Output{Journal: m.out.Journal, Calls: m.out.Calls}
	m.gate.Leave(m.config.Shard)
}

// Memory returns what the next machine of this shard may rely on. Call it once the machine has stopped.
func (m *Machine) Memory() Memory {
	return Memory{
		owner: m.takeover.owner, usableFrom: m.takeover.usableFrom, results: m.claims.results, safeAt: m.books.safeTimes,
		aloneSince: m.lookups.aloneSince, partitions: m.life.partitions,
	}
}

// Expire forgets those of the given orders that have nothing open and have not changed since before.
func (m *Machine) Expire(now, before time.Time, orderKeys []string) {
	m.now = now
	if m.life.mode != running {
		return
	}
	for _, key := range orderKeys {
		if order := m.books.order(key); order.Expirable() && order.Updated.Before(before) && m.claims.byOrder[key] == nil && !m.checker.needs(order) {
			m.books.deleteOrder(key)
			m.draft.addEntry(0)
		}
	}
}
