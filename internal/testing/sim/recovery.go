package sim

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/inquiry"
	"github.com/eoio/eoio/internal/core/rebuild"
	"github.com/eoio/eoio/internal/core/shard"
)

// loss is the loss of the ledger, with its recovery.
type loss struct {
	// past holds each shard's ledger and outcomes after each of its commits, from which a lagging copy is taken.
	past        [maxShards][]moment
	over, moved bool
	checking    *shard.Checking
}

type moment struct {
	at       time.Duration
	store    *store
	outcomes []event.Outcome
}

// chooseLoss leaves out what makes a loss more than a recovery promises to cure: answers that deny an effect, jobs that
// outlast their limit, forgotten orders and lost records.
func (w *world) chooseLoss() {
	s := &w.settings
	if w.isLong() || s.grows || s.restores || s.recreates || s.cuts || s.deceives || s.machine.JobWithin > 0 || !w.percent(50) {
		return
	}
	s.losesLedger, s.expires, s.keepsLast = true, false, w.percent(50)
}

func (w *world) planLoss() {
	if w.settings.losesLedger {
		w.after(w.within(pick(w, time.Second, 5*time.Second, 20*time.Second)), w.loseLedger)
	}
}

// mayResubmit holds resubmissions back where one that is forgotten could not be found again, for want of its key.
// A nameless record's version is in no lane, so the check of an earlier version cannot ask about it either.
func (w *world) mayResubmit(d *durable, open *shard.Open) bool {
	s := &w.settings
	switch {
	case !s.losesLedger || w.loss.over:
		return true
	case s.machine.HasLookup && w.traffic.byKey[open.Event.Key()] == nil && w.traffic.content(d.store.records[open.ID].Value).fact.version > 1:
		return false
	}
	return s.machine.HasLookup && s.lookup == byVersion || !s.machine.HasLookup && s.machine.IdempotentFor == 0
}

func (w *world) keepEvidence(d *durable, commit *shard.Commit) {
	if !w.settings.losesLedger || w.loss.over {
		return
	}
	var outcomes []event.Outcome
	for _, key := range commit.Retracted {
		outcomes = append(outcomes, event.Outcome{Key: key})
	}
	past := &w.loss.past[slices.Index(w.kafka.shards, d)]
	*past = append(*past, moment{w.now, d.store.clone(), append(outcomes, commit.Outcomes...)})
}

// loseLedger kills every instance in the middle of its calls, and recovers at once from whatever it chooses to leave.
func (w *world) loseLedger() {
	// The checks take a fact's version for its number, so by arrival enough is left for every record to get that back.
	byArrival := w.settings.machine.ByArrival
	if byArrival && (len(w.kafka.outcomes) == 0 || w.isScattered(func(f *fact) bool { return w.kafka.outcomes[f.key] == "" })) {
		w.loss.over = true
		return
	}
	w.saw(sawLedgerLost, "")
	for _, in := range slices.Clone(w.group.instances) {
		w.crash(in)
	}
	moved, bare := w.percent(50), w.percent(20) && !byArrival
	if moved {
		w.saw(sawFailover, "")
		w.mirrorLogs()
	}
	if bare {
		w.saw(sawOnlyLanes, "")
	}
	config := rebuild.Config{
		Now: epoch.Add(w.now), From: epoch.Add(-time.Second), Shards: w.kafka.layout.partitions, Machine: w.settings.machine,
		RememberFor: 1000 * time.Hour, FromStart: true, Moved: moved, HasRemovals: w.settings.removes, Seed: w.random.Uint64(),
	}
	var sources []rebuild.Source
	for number := range config.Shards {
		for _, feed := range w.kafka.topology.Feeds(number) {
			sources = append(sources, rebuild.Source{Feed: feed, End: w.kafka.log(feed.Source).end()})
		}
	}
	var facts [maxShards][]rebuild.Fact
	survey := rebuild.NewSurvey(config, sources, func(number int32, fact rebuild.Fact) { facts[number] = append(facts[number], fact) })
	switch {
	case bare:
	case w.settings.machine.Ordering.Keyed() && !byArrival && w.hasUnknownBeforeParked() && w.percent(70):
		w.surveyDeadLetters(survey)
	default:
		w.surveyCopies(survey, moved)
	}
	for _, source := range sources {
		from := source.Feed.Source
		for _, input := range w.kafka.log(from).inputs[survey.ReadFrom(from):] {
			if input.Record != nil && input.Record.Value != nil {
				e, err := w.settings.machine.Parse(input.Record)
				survey.TakeRecord(from, input, e, !errors.Is(err, errInvalid))
			}
		}
	}
	for number, d := range w.kafka.shards {
		d.epoch, d.store, d.letters = d.epoch+1, newStore(), map[letterKey]string{}
		w.applyTo(d.store, survey.Entries(int32(number), slices.Values(facts[number])))
	}
	for number, d := range w.kafka.shards {
		w.applyTo(d.store, shard.Changes{Progress: new(survey.Progress(int32(number)))})
	}
	w.loss = loss{over: true, moved: moved, checking: survey.Checking()}
	w.forget()
	w.announceLayout()
}

// mirrorLogs copies the logs as a mirror does: without markers, so that offsets differ. Forwarded records may lag.
func (w *world) mirrorLogs() {
	for number := range w.kafka.layout.partitions {
		for _, feed := range w.kafka.topology.Feeds(number) {
			l := w.kafka.log(feed.Source)
			inputs := slices.DeleteFunc(slices.Clone(l.inputs), func(input shard.Input) bool { return input.Record == nil })
			if feed.Kind == shard.ForwardSource && w.settings.machine.ByArrival {
				inputs = nil
			} else if feed.Kind == shard.ForwardSource {
				inputs = inputs[:w.between(0, len(inputs))]
			}
			l.inputs, l.elections, l.topicID = nil, nil, [16]byte{3}
			for _, input := range inputs {
				if feed.Kind == shard.LaneSource && input.Record.Value != nil {
					input.Record = w.renumber(*input.Record, l.end())
				}
				w.append(l, input)
			}
		}
	}
	w.kafka.firstID = [16]byte{3}
	w.announceLayout()
}

// renumber leaves a nameless record its origin, by which the last check finds its outcome.
func (w *world) renumber(record event.Record, offset int64) *event.Record {
	if w.traffic.content(record.Value).flaw != garbled {
		record.Origin.Offset = offset
	}
	return &record
}

// hasUnknownBeforeParked reports whether a dead letter waits behind an unknown event. Chance alone would seldom lose
// every trace of just the first.
func (w *world) hasUnknownBeforeParked() bool {
	for _, d := range w.kafka.shards {
		states := map[event.State]bool{}
		for open := range d.store.Opens() {
			states[open.State] = true
		}
		if states[event.Unknown] && states[event.Parked] {
			return true
		}
	}
	return false
}

func (w *world) surveyDeadLetters(survey *rebuild.Survey) {
	for number, d := range w.kafka.shards {
		surveyLetters(survey, number, d.store, event.Parked)
	}
}

func surveyLetters(survey *rebuild.Survey, number int, copied *store, state event.State) {
	for open := range copied.Opens() {
		if open.Notes = (shard.OpenNotes{}); open.State == state {
			survey.TakeLetter(int32(number), shard.Letter{Open: open, Record: copied.records[open.ID]})
		}
	}
}

// surveyCopies gives the survey each topic of each shard as of some moment, or not at all. A mirror copies each partition at
// its own pace. On the same cluster only a local copy can be behind, and a topic is deleted whole.
func (w *world) surveyCopies(survey *rebuild.Survey, moved bool) {
	upTo := func(number int, mayLag bool) []moment {
		past := w.loss.past[number]
		if mayLag && w.percent(60) {
			return past[:w.between(0, len(past))]
		}
		return past
	}
	var ledgers, outcomes [maxShards][]moment
	for number := range w.kafka.shards {
		if past := upTo(number, true); len(past) > 0 && w.percent(50) {
			ledgers[number] = past
		}
	}
	var lettersUpTo [maxShards]int
	var letters []func()
	for _, state := range []event.State{event.Parked, event.Rejected, event.Unknown} {
		deleted := w.percent(20)
		for number := range w.kafka.shards {
			past := upTo(number, moved)
			if deleted || len(past) == 0 {
				continue
			}
			lettersUpTo[number] = max(lettersUpTo[number], len(past))
			letters = append(letters, func() { surveyLetters(survey, number, past[len(past)-1].store, state) })
		}
	}
	byArrival := w.settings.machine.ByArrival
	outcomesLeft := !w.percent(20) || byArrival
	for number := range w.kafka.shards {
		if outcomesLeft {
			outcomes[number] = upTo(number, moved && (!byArrival || !w.isScattered(func(*fact) bool { return true })))
		}
		if byArrival {
			// A letter that is ahead of the outcomes leaves its order's earlier records to a person, who can only give them new numbers.
			first := slices.IndexFunc(w.loss.past[number], func(m moment) bool { return len(m.outcomes) > 0 })
			outcomes[number] = w.loss.past[number][:max(len(outcomes[number]), first+1, lettersUpTo[number])]
			// So do outcomes that pass over an event, unless a copy of the ledger has its number.
			if len(ledgers[number]) < len(outcomes[number]) && w.passOverEvent(outcomes[number]) {
				ledgers[number] = outcomes[number]
			}
		}
		if past := ledgers[number]; len(past) > 0 {
			survey.TakeLedger(int32(number), copiedStore{past[len(past)-1].store})
		}
	}
	for _, take := range letters {
		take()
	}
	for number, past := range outcomes {
		for _, moment := range past {
			for _, outcome := range moment.outcomes {
				survey.TakeOutcome(int32(number), outcome)
			}
		}
	}
}

// passOverEvent reports whether the outcomes name an event but not the one before it, which has none while it is being tried.
func (w *world) passOverEvent(past []moment) bool {
	named := map[*fact]bool{}
	for _, moment := range past {
		for _, outcome := range moment.outcomes {
			if f := w.traffic.byKey[outcome.Key]; f != nil && outcome.State != event.Received {
				named[f] = true
			}
		}
	}
	return slices.ContainsFunc(w.traffic.facts, func(f *fact) bool { return named[f] && f.version > 1 && !named[f.order.facts[f.version-2]] })
}

type copiedStore struct{ *store }

func (copiedStore) Err() error { return nil }

// forget sets what the checks know of outcomes back to what the rebuilt ledger knows, and writes its letters as owners do.
func (w *world) forget() {
	before := maps.Clone(w.kafka.outcomes)
	for _, f := range w.traffic.facts {
		order := cmp.Or(w.kafka.shards[home(event.Event{CustomerID: f.order.customer}, w.kafka.layout.partitions)].store.orders[f.order.id], shard.NewOrder(""))
		if order.IsClosed(f.version) {
			continue
		}
		delete(w.kafka.outcomes, f.key)
		f.forgotten = f.applied || f.inDoubt
		// What was passed over for good reason comes up again, after the events that had gone past it.
		f.loose = f.loose || f.rejected || before[f.key] == event.Skipped || before[f.key] == event.Stale
	}
	for _, d := range w.kafka.shards {
		for open := range d.store.Opens() {
			if open.State != event.Received {
				d.letters[letterKey{open.State, open.Origin}], w.kafka.outcomes[open.ID] = open.ID, open.State
			}
		}
	}
}

// importInstead reports whether the operator answers with the target's export, which has an order's newest version.
func (w *world) importInstead(number int32, f *fact) bool {
	for _, newest := range slices.Backward(f.order.facts[f.version-1:]) {
		if newest.applied && !newest.removes && w.percent(30) {
			w.saw(sawExport, newest.key)
			posted := shard.Import{CustomerID: f.order.customer, OrderID: f.order.id, Version: newest.version, Document: f.order.id}
			w.send(number, shard.Command{Action: shard.ActionImport, Imports: []shard.Import{posted}})
			return true
		}
	}
	return false
}

// mayBePassedOver reports an event that an idempotent target is not sent again after a recovery.
func (w *world) mayBePassedOver(open *shard.Open, order *shard.Order) bool {
	later := func(v inquiry.Unverified) bool {
		skipped := w.kafka.outcomes[event.Key(open.Event.OrderKey, v.Number)] == event.Skipped
		return v.Number > open.Event.Version && (skipped || !order.IsClosed(v.Number))
	}
	return open.Notes.Unchecked && (w.settings.machine.HasLookup || open.Resubmits > 0 || slices.ContainsFunc(order.Notes.Unverified, later))
}
