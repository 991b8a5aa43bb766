package driver

import (
	"errors"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

// inheritingGrace is how long a hand-over waits for the records to which the last answers belong.
const inheritingGrace = 3 * time.Second

var (
	errLost      = errors.New("the shard was lost")
	errOvertaken = errors.New("another owner has finished the shard's growth")
)

// tenure lasts from a fence to a clean stop or the first failure.
type tenure struct {
	*Driver
	ports    Ports
	topology *Topology
	phase    Phase
	// began is before the fence, fenced after it, and started when the machine was made.
	began, fenced, started time.Time
	// quietSince is after the last commit of any former owner, and no later than fenced.
	quietSince time.Time
	// restoreAt is set while the shard waits for a growth to end.
	restoreAt time.Time
	// shards is the count under which the shard holds its customers, and stage the latest that the machine has committed.
	shards int32
	stage  shard.Stage

	local shard.WholeLedger
	// machine is nil unless the phase is Running.
	machine    *shard.Machine
	readers    []*reader
	stopGiving func()
	// committed is set by the machine's first commit, and cutting once its cut has been asked for.
	committed, cutting bool

	failure error
	over    bool
}

// then returns a done function that takes the next step, or fails the tenure.
func (t *tenure) then(next func()) func(error) {
	return func(err error) {
		if err != nil {
			t.fail(err)
		} else {
			next()
		}
	}
}

func thenWith[T any](t *tenure, next func(T)) func(T, error) {
	return func(value T, err error) { t.then(func() { next(value) })(err) }
}

// fail abandons the machine. The tenure goes on until its calls are answered, and keeps their answers.
func (t *tenure) fail(err error) {
	if t.failure != nil {
		return
	}
	t.failure = err
	if t.machine != nil {
		t.machine.Abandon(t.now())
	}
}

// copySound fails the tenure if a read has failed. Nothing that follows from a read may be done before this check.
func (t *tenure) copySound() bool {
	err := t.local.Err()
	if err != nil {
		t.fail(err)
	}
	return err == nil
}

func (t *tenure) step() (wake time.Time) {
	if t.machine == nil {
		return t.stepBeforeMachine()
	}
	deadline := t.obeyGroup()
	if t.failure == nil {
		t.followTopology()
	}
	t.offer()
	for {
		failure := t.failure
		out := t.machine.Step(t.now())
		t.copySound()
		t.writeJournal(&out)
		t.perform(&out)
		t.machine.Recycle(&out)
		if t.over = out.Stopped; t.over {
			return time.Time{}
		}
		// The step may have made room in the window.
		if !t.offer() && (failure == nil) == (t.failure == nil) {
			return soonest(out.Wake, deadline)
		}
	}
}

func (t *tenure) stepBeforeMachine() (wake time.Time) {
	if t.over = t.over || t.failure != nil || t.mustLeave(); t.over {
		return time.Time{}
	}
	if !t.restoreAt.IsZero() && !t.now().Before(t.restoreAt) {
		t.restoreAt = time.Time{}
		t.restore()
	}
	return soonest(t.restoreAt, t.giveUpAt)
}

// obeyGroup returns until when it has put a hand-over off, or zero.
func (t *tenure) obeyGroup() (until time.Time) {
	switch t.assignment {
	case lost:
		t.fail(errLost)
	case handingOver:
		now, graceEnds := t.now(), t.started.Add(inheritingGrace)
		if t.unrecorded && t.machine.Inheriting() && now.Before(graceEnds) {
			return graceEnds
		}
		t.machine.Stop(now)
	}
	return time.Time{}
}

func (t *tenure) perform(out *shard.Output) {
	if out.Counts != (shard.Counts{}) {
		t.host.Count(out.Counts)
	}
	for _, call := range out.Calls {
		if t.failure != nil {
			call.NotAfter = time.Time{}
		}
		t.ports.Call(&Call{tenure: t, call: call})
	}
	if t.failure != nil {
		return
	}
	for _, lookup := range out.Lookups {
		id := lookup.ID
		t.ports.Lookup(lookup, func(finding event.Finding) { t.machine.Finding(t.now(), id, finding) })
	}
	for _, poll := range out.Polls {
		id := poll.ID
		t.ports.Poll(poll, func(status event.JobStatus) { t.machine.Polled(t.now(), id, status) })
	}
	for _, seek := range out.Seeks {
		t.reader(seek.Source).seek(seek.Offset)
	}
	if commit := out.Commit; commit != nil {
		t.write(Transaction{t.config.Shard: commit}, func() { t.recorded(commit) })
	}
}

// write commits a transaction, and then applies it to the local copy.
func (t *tenure) write(transaction Transaction, next func()) {
	t.ports.Commit(transaction, t.then(func() { t.ports.Apply(t.then(next)) }))
}

func (t *tenure) recorded(commit *shard.Commit) {
	t.committed = true
	t.machine.Committed(t.now())
	t.followStage(*commit.Changes.Progress)
	for _, position := range commit.Changes.Progress.Positions {
		if r := t.reader(position.Source); r != nil {
			r.position = position.Offset
		}
	}
}

func (t *tenure) close() {
	t.ports.Close()
	for _, r := range t.readers {
		r.close()
	}
	if t.stopGiving != nil {
		t.stopGiving()
	}
}
