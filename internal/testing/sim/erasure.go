package sim

import (
	"slices"
	"time"

	"github.com/eoio/eoio/internal/core/erasure"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/rebuild"
	"github.com/eoio/eoio/internal/core/shard"
)

// StaysErased fails when an erased event leaves a trace again, or a later one is sent before a person has seen it.
const StaysErased Check = "stays erased"

var (
	sawErasure        = newSituation("erased customer")
	sawErasureRaced   = newSituation("new version during an erasure")
	sawErasedRepeat   = newSituation("repeat of an erased event")
	sawErasedRejected = newSituation("later version of an erased order rejected")
	sawErasedRevived  = newSituation("later version of an erased order resubmitted")
)

// erasing is the second part of some runs. It takes the steps of "eoio erase" under new faults, and then publishes the
// customer's events again.
type erasing struct {
	customer string
	// register is what the control topic has. An instance has what it last read.
	register *erasure.Register
	// step is the next thing to do in an operator's round, or nil.
	step func()
	// before holds the ledgers from before the erasure, as a stopped instance does.
	before []*store
	// gone are the events that were closed when their orders were deleted, and later those written afterwards.
	gone, later []*fact
	// knownAt is when every instance had read the whole erasure.
	knownAt time.Duration
}

// beginErasure reports whether the run, which has drained, goes on to erase a customer.
func (w *world) beginErasure() bool {
	s, e := &w.settings, &w.erasing
	if w.seed%3 != 0 || e.customer != "" || w.isLong() || s.restores || s.expires || s.losesLedger {
		return false
	}
	e.customer = pick(w, w.traffic.facts...).order.customer
	e.register = e.register.With(erasure.Note{Key: []byte("key")})
	for _, d := range w.kafka.shards {
		e.before = append(e.before, d.store.clone())
	}
	if w.percent(50) && w.writeLater(w.within(3*roundEvery)) != nil {
		w.saw(sawErasureRaced, e.customer)
	}
	e.step = w.eraseOrders
	w.beginFaults()
	return true
}

// erasureRound lets some instances read the register, and takes the erasure's next step.
func (w *world) erasureRound() {
	if w.erasing.step == nil {
		return
	}
	for _, in := range w.group.instances {
		if w.percent(40) {
			in.erasures = w.erasing.register
		}
	}
	w.erasing.step()
}

func (t *tenure) ReadErasures(done func(error)) {
	t.later(0, func() {
		t.erasures = t.world.erasing.register
		done(t.mishap())
	})
}

func (w *world) erasedHome() int32 {
	return home(event.Event{CustomerID: w.erasing.customer}, w.kafka.layout.partitions)
}

// eraseOrders notes the orders as they are, and asks for their deletion whatever has become of them by then.
func (w *world) eraseOrders() {
	e, number := &w.erasing, w.erasedHome()
	note := erasure.Note{Customer: e.register.CustomerHash(e.customer), Orders: map[erasure.Hash]erasure.Versions{}}
	var keys []string
	for _, o := range w.traffic.orders {
		if stored := w.kafka.shards[number].store.orders[o.id]; stored != nil && o.customer == e.customer {
			if keys = append(keys, o.id); stored.Highest().Closed != event.NoVersion && stored.Open == 0 {
				note.Orders[e.register.OrderHash(o.id)] = stored.Highest()
			}
		}
	}
	if len(keys) > 0 {
		if e.register = e.register.With(note); w.backlog(number) < 3 {
			// The key only lets the command be delayed like others.
			w.send(number, shard.Command{Action: shard.ActionErase, Key: e.customer, Erase: shard.Erase{Orders: keys}})
		}
		return
	}
	if w.traffic.unwritten > 0 || !w.kafka.caughtUp() {
		return
	}
	w.saw(sawErasure, e.customer)
	e.register = e.register.With(erasure.Note{Customer: note.Customer, At: epoch.Add(w.now + w.settings.skew)})
	for _, f := range w.traffic.facts {
		kept, _ := e.register.Order(f.order.id)
		if f.order.customer == e.customer && w.kafka.outcomes[f.key].Closed() && (f.version <= kept.Applied || f.version == kept.Closed) {
			e.gone = append(e.gone, f)
		}
	}
	w.checkRecoveryForgets()
	w.repeatErased()
	if f := w.writeLater(w.within(time.Second)); f != nil {
		e.later = append(e.later, f)
	}
	w.beginFaults()
	e.step = w.replayErased
}

// replayErased waits until no instance can have a reason to forward an erased event.
func (w *world) replayErased() {
	e := &w.erasing
	if slices.ContainsFunc(w.group.instances, func(in *instance) bool { return in.erasures != e.register }) {
		return
	}
	for _, in := range w.group.born {
		// One that has been replaced in the group may still run, and then follows the register too.
		in.erasures = e.register
	}
	e.knownAt, e.step = w.now, nil
	w.repeatErased()
	w.replayAny()
}

// repeatErased publishes copies, from any producer. By arrival a copy is a new event.
func (w *world) repeatErased() {
	s := &w.settings
	for _, f := range w.erasing.gone {
		if !s.machine.ByArrival && w.percent(70) {
			by := stream{lane: pick(w, s.lanes...)}
			if !s.recreates && !s.cuts {
				by.producer = pick(w, currentProducer, foreignProducer)
			}
			w.saw(sawErasedRepeat, f.key)
			w.planRecord(w.traffic.newContent(f, flawless), by, time.Millisecond+w.within(time.Second))
		}
	}
}

// writeLater gives one of the customer's orders a further version, unless the one that it picks cannot have any.
func (w *world) writeLater(delay time.Duration) *fact {
	o := pick(w, w.traffic.orders...)
	if o.customer != w.erasing.customer || len(o.facts) == 0 {
		return nil
	}
	last := o.facts[len(o.facts)-1]
	if last.removes || !w.kafka.outcomes[last.key].Closed() {
		return nil
	}
	f := w.traffic.newFact(o)
	f.stream = stream{lane: last.stream.lane}
	w.planRecord(w.traffic.newContent(f, pick(w, flawless, flawless, refusable)), f.stream, delay)
	return f
}

// checkErased runs before a commit's outcomes are counted.
func (w *world) checkErased(commit *shard.Commit) {
	e := &w.erasing
	for _, outcome := range commit.Outcomes {
		switch f := w.traffic.byKey[outcome.Key]; {
		case slices.Contains(e.gone, f):
			w.fail(StaysErased, "%s was erased, and is now %s", f.key, outcome.State)
		case !slices.Contains(e.later, f):
		case outcome.Class == event.ClassErased:
			w.saw(sawErasedRejected, f.key)
		case !f.rejected:
			w.fail(StaysErased, "%s is a later version of an erased order, and is %s before a person has seen it", f.key, outcome.State)
		}
	}
	for _, forward := range commit.Forwards {
		fresh := forward.Resend.Mode != "" && forward.Resend.Run == w.operator.runs || forward.Record.Timestamp.After(epoch.Add(e.knownAt))
		if c := w.traffic.content(forward.Record.Value); e.knownAt != 0 && fresh && c.flaw != garbled && slices.Contains(e.gone, c.fact) {
			w.fail(StaysErased, "%s was erased, and is forwarded", c.fact.key)
		}
	}
}

// checkRevived fails a resubmitted event that is sent as the first of an order which the target has.
func (w *world) checkRevived(request event.Request) {
	e := &w.erasing
	if kept, _ := e.register.Order(request.Event.OrderKey); slices.Contains(e.later, w.traffic.byKey[request.Event.Key()]) && kept.Applied > 0 {
		if w.saw(sawErasedRevived, request.Event.Key()); !request.HasEarlier && !w.target.restored {
			w.fail(NoSecondEffect, "%s is sent as the first event of an order that was booked before it was erased", request.Event.Key())
		}
	}
}

// checkRecoveryForgets rebuilds the ledger, aside, from the copies from before the erasure and from the lanes.
func (w *world) checkRecoveryForgets() {
	e := &w.erasing
	config := rebuild.Config{
		Now: epoch.Add(w.now), From: epoch.Add(-time.Second), Shards: w.kafka.layout.partitions, Machine: w.settings.machine,
		RememberFor: 1000 * time.Hour, FromStart: true,
	}
	config.Machine.Erasures = func() *erasure.Register { return e.register }
	var sources []rebuild.Source
	for number := range config.Shards {
		for _, feed := range w.kafka.topology.Feeds(number) {
			l := w.kafka.log(feed.Source)
			sources = append(sources, rebuild.Source{Feed: feed, Start: l.start, End: l.end()})
		}
	}
	survey := rebuild.NewSurvey(config, sources, func(_ int32, fact rebuild.Fact) {
		if fact.Order != nil && fact.Order.CustomerID == e.customer || fact.Sighting != nil && fact.Sighting.Event.CustomerID == e.customer {
			w.fail(StaysErased, "a recovery would bring back %+v", fact)
		}
	})
	for number, copied := range e.before {
		survey.TakeLedger(int32(number), copiedStore{copied})
	}
	for _, source := range sources {
		for _, input := range w.kafka.log(source.Feed.Source).inputs {
			if input.Record != nil && input.Record.Value != nil {
				parsed, err := config.Machine.Parse(input.Record)
				survey.TakeRecord(source.Feed.Source, input, parsed, err == nil)
			}
		}
	}
}
