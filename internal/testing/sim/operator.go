package sim

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/inquiry"
	"github.com/eoio/eoio/internal/core/shard"
)

const (
	roundEvery = 2 * time.Second
	// drainLimit is more than a healthy run needs, unless it resends many slow jobs. It then has effectsEvery for each.
	drainLimit   = 15 * time.Minute
	effectsEvery = 2 * time.Minute
)

// operator is a person who has bad timing but never lies about what the target's books showed.
type operator struct {
	sent    []*request
	imports []*content
	// replays holds the resending replay that each shard has yet to accept.
	replays [maxShards]*shard.Command
	// stages are the steps of that replay which are still to come.
	stages []func()
	runs   uint64
	// resumed is set once a command has been sent that can end a pause.
	resumed bool
}

// request is a command with what its sender knew.
type request struct {
	command shard.Command
	at      time.Duration
	// denied is the fact of which the command says that it had no effect.
	denied  *fact
	replied bool
}

func (w *world) send(number int32, command shard.Command) *request {
	command.ID = strconv.Itoa(len(w.operator.sent))
	r := &request{command: command, at: w.now}
	w.operator.sent = append(w.operator.sent, r)
	w.operator.resumed = w.operator.resumed || command.Action == shard.ActionResume || command.Action == shard.ActionPause && !command.Until.IsZero()
	if w.trace != nil {
		w.tracef("command %s to s%d: %s %s %v %v", command.ID, number, command.Action, command.Key, command.Moves, command.Resend)
	}
	delay := w.lag()
	if w.faults.active && command.Key != "" && w.percent(20) {
		delay = w.within(20 * time.Second)
	}
	w.traffic.unwritten++
	w.after(delay, func() {
		w.traffic.unwritten--
		w.append(w.kafka.log(shard.Source{Topic: commandTopic, Partition: number}), shard.Input{Command: &r.command})
	})
	return r
}

func (w *world) request(id string) *request {
	index, _ := strconv.Atoi(id)
	return w.operator.sent[index]
}

// overtaken reports whether a call that was running when the operator looked, or a former owner's, has taken effect
// since. A real command carries the time of its issue for this, which clocks that are an hour apart cannot use.
func (w *world) overtaken(command *shard.Command) bool {
	r := w.request(command.ID)
	if r.denied == nil || r.denied.appliedBy == nil {
		return false
	}
	return r.denied.appliedBy.began <= r.at || r.denied.appliedBy.fenced
}

func (w *world) delivered(command *shard.Command) {
	if f := w.request(command.ID).denied; f != nil && f.lastCall != nil && w.now >= f.safeAt {
		f.inDoubt, f.unaskedBy, f.askedAt = false, nil, w.now
	}
}

// operatorRound looks at every shard, and ends the run once nothing is left.
func (w *world) operatorRound() {
	if !w.faults.active && w.drained() {
		w.checkEnd()
		if w.settings.restores && !w.target.restored {
			w.restoreAndReplay()
		} else if w.finished = !w.beginErasure(); w.finished {
			return
		}
	}
	if w.now > max(w.faults.healedAt+limit(w, drainLimit), w.target.lastEffectAt+effectsEvery) {
		w.fail(Drains, "%s", w.describeLeft())
	}
	w.remindOwners()
	w.erasureRound()
	w.nextStage()
	if !w.faults.active || w.percent(40) {
		w.attend()
	}
	w.expire()
	w.after(roundEvery, w.operatorRound)
}

func (w *world) attend() {
	for _, c := range w.operator.imports {
		e := c.event
		posted := shard.Import{CustomerID: e.CustomerID, OrderID: e.OrderID, Version: e.Version, Document: e.OrderID}
		w.send(home(e, w.kafka.layout.partitions), shard.Command{Action: shard.ActionImport, Imports: []shard.Import{posted}})
	}
	for index, d := range w.kafka.shards {
		number := int32(index)
		t := w.group.assigned[number].owners[number].tenure
		if t == nil || d.store.progress == nil || d.store.progress.Moving || w.backlog(number) > 8 && !t.hasGap() {
			continue
		}
		if t.hasGap() {
			w.send(number, shard.Command{Action: shard.ActionAcceptGap})
			continue
		}
		if !d.store.progress.Pause.Since.IsZero() {
			w.send(number, shard.Command{Action: shard.ActionResume})
		}
		if replay := w.operator.replays[number]; replay != nil {
			w.send(number, *replay)
		}
		for open := range d.store.Opens() {
			if w.needsPerson(d, &open) && (!w.growth.unattended || w.kafka.layout.previous == 0) {
				w.decide(number, d, &open)
			}
		}
	}
}

func (w *world) backlog(number int32) int64 {
	source := shard.Source{Topic: commandTopic, Partition: number}
	position, _ := w.kafka.position(source)
	return w.kafka.log(source).end() - position.Offset
}

// needsPerson is strict, so that an operator never hides that the machine is stuck.
func (w *world) needsPerson(d *durable, open *shard.Open) bool {
	config := &w.settings.machine
	switch open.State {
	case event.Unknown:
		if isBuried(d.store, open) {
			return true
		}
		windowOver := epoch.Add(w.now + maxDrift).After(open.Doubt.Since.Add(config.IdempotentFor - w.settings.doubtWithin()))
		if config.IdempotentFor > 0 && windowOver {
			w.saw(sawWindowOver, open.ID)
		}
		// A removal leaves nothing for the lookup to go by if no version went before it.
		f, order := w.traffic.byKey[open.ID], d.store.orders[open.Event.OrderKey]
		untold := f.removes && (order.Applied == event.NoVersion || w.target.restored)
		untold = untold || open.Notes.Unchecked && f.order.facts[len(f.order.facts)-1].removes
		// So does a later event that cannot be read, since its forgotten correction may have been a removal.
		untold = untold || open.Notes.Unchecked && w.settings.removes && slices.ContainsFunc(order.Notes.Unverified, func(later inquiry.Unverified) bool {
			return later.MayRemove && later.Number > open.Event.Version
		})
		if j := w.jobOf(open); j != nil {
			return open.Class == event.ClassJobLost && j.gone && (!f.applied || !config.HasLookup || untold)
		}
		return (!config.HasLookup || untold) && (config.IdempotentFor == 0 || windowOver || open.Doubt.Refused || w.lacksMapping(d, open) || w.mayBePassedOver(open, order))
	case event.Parked:
		// A change to a document that nothing is going to create.
		order := d.store.orders[open.Event.OrderKey]
		return w.settings.needsDocument && open.Class == event.ClassHeld && order.Document == "" && order.Open == len(order.Held)
	default:
		return open.State == event.Rejected
	}
}

// meddle acts on open events whether they need it or not.
func (w *world) meddle() {
	for index, d := range w.kafka.shards {
		for open := range d.store.Opens() {
			if w.percent(60) {
				w.decide(int32(index), d, &open)
			}
		}
	}
	if w.faults.active && w.percent(75) {
		w.after(w.within(2*time.Second), w.meddle)
	}
}

// isBuried reports an unknown event that a recovery has left behind a head which waits for an unknown event itself.
func isBuried(ledger *store, open *shard.Open) bool {
	if !open.Notes.Unchecked {
		return false
	}
	sequence := open.Place.Sequence
	id, _ := ledger.Place(shard.Place{Sequence: sequence, Index: ledger.queues[sequence].Head})
	head, _ := ledger.Open(id)
	order, _ := ledger.Order(head.Event.OrderKey)
	return order.Unknown > 0 && head.State != event.Unknown && head.State != event.Rejected
}

func (w *world) decide(number int32, d *durable, open *shard.Open) {
	command := shard.Command{Action: shard.ActionSkip, Key: open.ID, State: open.State, Resubmits: open.Resubmits, Claim: open.Doubt.Claim}
	f := w.traffic.byKey[open.Event.Key()]
	var denied *fact
	switch {
	case open.State == event.Parked:
		command.Action = pick(w, shard.ActionSkip, shard.ActionRetry, shard.ActionReject)
	case open.State == event.Rejected && w.mayResubmit(d, open) && w.percent(70):
		command.Action = shard.ActionResubmit
		if f == nil {
			f = w.traffic.content(d.store.records[open.ID].Value).fact
		}
		f.order.rejected = true
		if w.percent(70) {
			command.Body = w.traffic.newContent(f, flawless).event.Body
		}
	case open.State == event.Unknown && (f.lastCall != nil && f.lastCall.answer.Accepted() && !f.applied || f.job != nil && !f.job.ended):
		// A person can see that the job is still waiting.
		return
	case open.State == event.Unknown && open.Notes.Unchecked && w.importInstead(number, f):
		return
	case open.State == event.Unknown && f.denied && f.applied && f.appliedBy.content.event.Status != open.Event.Status:
		// The target has the event as it was before a correction, so this one is skipped.
	case open.State == event.Unknown && f.applied:
		command.Action, command.Document = shard.ActionApplied, f.order.id
	case open.State == event.Unknown && open.Notes.Unchecked && f.laterApplied() != nil:
		// The target has a later version, so this one is skipped.
	case open.State == event.Unknown:
		command.Action, denied = pick(w, shard.ActionNotApplied, shard.ActionNotApplied, shard.ActionSkip), f
	}
	w.send(number, command).denied = denied
}

func (w *world) pause() {
	command := shard.Command{Action: shard.ActionPause, Drain: w.percent(50)}
	if w.percent(50) {
		command.Until = epoch.Add(w.now + w.within(8*time.Second))
	}
	w.send(w.random.Int32N(w.kafka.layout.partitions), command)
}

func (w *world) readReply(reply shard.Reply) {
	r := w.request(reply.ID)
	if w.trace != nil {
		w.tracef("reply %s (done %t): %s", reply.ID, reply.Done, reply.Message)
	}
	if r.replied {
		w.fail(SoundLedger, "command %s (%s) was read twice", reply.ID, r.command.Action)
	}
	r.replied = true
	switch action := r.command.Action; {
	case !reply.Done:
		w.saw(sawRefusal, reply.ID)
	case action == shard.ActionPause:
		w.saw(sawPause, reply.ID)
	case action == shard.ActionNotApplied:
		w.saw(sawNotApplied, reply.Key)
	case action == shard.ActionReplay, action == shard.ActionWait:
		w.saw(sawReplay, reply.ID)
		// The reply may be to a second copy of an earlier stage's command.
		pending, sent := w.operator.replays[reply.Shard], r.command
		if pending != nil && pending.Resend.Run == sent.Resend.Run && pending.Pass == sent.Pass && slices.Equal(pending.Moves, sent.Moves) {
			w.operator.replays[reply.Shard] = nil
		}
	}
}

// readAudit excuses the records that an operator has knowingly passed over.
func (w *world) readAudit(entry shard.AuditEntry) {
	switch entry.Action {
	case shard.ActionAcceptGap:
		w.saw(sawGap, entry.Detail)
	case shard.ActionJump:
		w.saw(sawJump, entry.Detail)
	default:
		return
	}
	var passed event.Origin
	if _, err := fmt.Sscanf(entry.Detail+" "+entry.After, "%s partition %d offset %d", &passed.Topic, &passed.Partition, &passed.Offset); err != nil {
		w.fail(NothingLost, "the audit entry %+v does not say what was passed over: %v", entry, err)
	}
	for _, record := range w.traffic.written {
		origin := record.origin
		if record.lost && origin.Topic == passed.Topic && origin.Partition == passed.Partition && (origin.Offset < passed.Offset || w.settings.recreates) {
			record.excused = true
		}
	}
}
