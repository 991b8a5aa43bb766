package shard

import (
	"maps"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/core/event"
)

// committer decides when to commit. At most one transaction is running.
type committer struct {
	*env
	life      *lifecycle
	scheduler *scheduler
	draft     *draft
	books     *books
	claims    *claims
	sources   *sources
	checker   *checker
	takeover  *takeover
	operator  *operator
	growth    *growth

	running *runningCommit
	// lent says that the last commit had claims or a lease, and renewAt when its claims and its lease are half spent.
	lent    bool
	renewAt time.Time
	// recorded is the summary of the last commit that has landed.
	recorded summary
}

type runningCommit struct {
	began  time.Time
	claims []*claim
	// ended lists the claims that this commit takes out of the ledger.
	ended   []uint64
	counts  Counts
	summary summary
	last    bool
	// effectWithin is what the commit tells a successor.
	effectWithin time.Duration
}

// summary is what a report takes from the last finished commit, so that whoever reads it also finds the letters.
type summary struct {
	parked, rejected, unknown, due, jobs int
	pause                                Pause
}

func (cm *committer) consider() {
	if len(cm.scheduler.timers) > 0 {
		cm.wakeBy(cm.scheduler.timers[0].at)
	}
	if cm.running != nil || cm.life.mode == stopped {
		return
	}
	if cm.life.ending() {
		cm.considerLast()
		return
	}
	lending := cm.gate.Lending(cm.now, cm.config.Shard)
	due := cm.draft.due
	spare, neededAt := cm.claims.supply()
	if !due.IsZero() && spare && cm.onlyBacklogResults() {
		due = due.Add(backlogDelay - commitDelay)
	}
	switch {
	case cm.draft.full() || lending && !cm.lent:
		due = cm.now
	case spare || cm.lent:
		due = soonest(soonest(due, neededAt), cm.renewAt)
	}
	switch {
	case due.IsZero():
	case due.After(cm.now):
		cm.wakeBy(due)
	default:
		cm.begin(lending, false)
	}
}

// considerLast waits until no call of this shard, and no other shard's call in its slots, is running.
func (cm *committer) considerLast() {
	calls, lingering := cm.gate.Idle(cm.now, cm.config.Shard)
	switch {
	case len(cm.claims.calling) == 0 && calls == 0:
		cm.begin(lingering > 0 || cm.now.Before(cm.takeover.usableFrom), true)
	case cm.draft.due.IsZero():
		cm.wakeBy(cm.now.Add(commitDelay))
	case cm.draft.due.After(cm.now):
		cm.wakeBy(cm.draft.due)
	default:
		cm.begin(true, false)
	}
}

// onlyBacklogResults reports that the next commit holds only answers to a backlog, which nobody is waiting for.
func (cm *committer) onlyBacklogResults() bool {
	next := &cm.draft.next
	return len(next.Outcomes) > 0 && len(next.Replies) == 0 && !cm.draft.awaited && len(cm.books.letterOrder) == 0
}

func (cm *committer) begin(lending, last bool) {
	cm.claims.all = slices.DeleteFunc(cm.claims.all, func(c *claim) bool { return c.ended })
	progress := cm.snapshot()
	progress.Lent = lending || len(progress.Claims) > 0
	cm.growth.note(&progress, last && cm.growth.mayMove() && cm.takeover.inheritance == nil && cm.operator.repositioning == nil)
	if last {
		cm.operator.movePositions(&progress)
	}
	begun := &runningCommit{began: cm.now, claims: slices.Clone(cm.claims.all), counts: cm.draft.counts, summary: cm.summarise(), last: last}
	if begun.effectWithin = progress.EffectWithin; cm.takeover.inheritance == nil {
		begun.ended = slices.Collect(maps.Keys(cm.claims.results))
	}
	commit := cm.draft.take()
	commit.Letters, commit.Changes = cm.books.takeChanges()
	commit.Changes.Progress = &progress
	cm.stamp(&progress)
	cm.claims.adjustSupply()
	cm.running, cm.lent, cm.renewAt = begun, progress.Lent, cm.now.Add(ClaimLifetime/2)
	// A lower cap may have left the shard no slot to lend, but a former owner's calls can still run in the ones that it had.
	progress.Lent = progress.Lent || cm.now.Before(cm.takeover.usableFrom)
	cm.out.Commit = &commit
}

func (cm *committer) snapshot() Progress {
	if cm.takeover.inheritance == nil && !cm.now.Before(later(cm.takeover.usableFrom, cm.takeover.heldUntil)) {
		cm.takeover.formerEffectWithin = 0
	}
	progress := Progress{
		Owner: cm.takeover.owner, Partitions: cm.life.partitions, Pause: cm.life.pause,
		EffectWithin: max(cm.takeover.formerEffectWithin, cm.config.EffectWithin), Retries: cm.takeover.unreadRetries(),
	}
	progress.Notes.Rebuilt = cm.checker.waitsOut()
	cm.sources.addPositions(&progress)
	trimRetries(progress.Retries)
	progress.Notes.JobWithin = cm.config.JobWithin
	if cm.takeover.inheritance != nil {
		progress.Claims = cm.takeover.inheritance.claims
		progress.Notes.JobWithin = cm.takeover.inheritance.jobWithin
		progress.Notes.Mapping, progress.Notes.Mappings = cm.takeover.inheritance.mapping, cm.takeover.inheritance.mappings
		return progress
	}
	cm.claims.noteMappings(&progress.Notes)
	progress.Claims = make([]Claim, len(cm.claims.all))
	for i, c := range cm.claims.all {
		progress.Claims[i] = c.entry(cm.now)
	}
	return progress
}

func (cm *committer) summarise() summary {
	count, jobs := cm.books.openCount, cm.books.runningJobs
	return summary{count[event.Parked], count[event.Rejected], count[event.Unknown] - jobs, count[event.Received], jobs, cm.life.pause}
}

func (cm *committer) committed() {
	landed := cm.running
	cm.running, cm.books.committing, cm.recorded = nil, Changes{}, landed.summary
	cm.out.Counts.add(landed.counts)
	cm.claims.timings.commit.add(cm.now.Sub(landed.began))
	cm.noteLanded(landed.ended)
	for _, id := range landed.ended {
		delete(cm.claims.results, id)
	}
	switch until := landed.began.Add(ClaimLifetime); {
	case cm.life.mode == abandoned:
	case landed.last:
		cm.life.mode = stopped
		cm.gate.Leave(cm.config.Shard)
	default:
		if cm.lent && !cm.life.ending() && landed.effectWithin >= cm.config.EffectWithin {
			cm.gate.Lease(cm.config.Shard, until)
		}
		cm.claims.renew(landed.claims, until)
	}
}

// trimRetries drops the histories, never the counts, of more retries than fit comfortably in one record.
func trimRetries(retries []Retry) {
	const withHistory = 32
	for i := withHistory; i < len(retries); i++ {
		retries[i].Tries.History = nil
	}
}
