package rebuild

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/inquiry"
	"github.com/eoio/eoio/internal/core/shard"
)

// draft is one shard's ledger in the making.
type draft struct {
	*Survey
	number   int32
	orders   map[string]*shard.Order
	opens    map[string]*draftOpen
	outcomes map[string]event.Outcome
	// byContent finds the open event of a record that has no key of its own.
	byContent map[Content]*draftOpen
	// interrupted holds the sequences in which an unexplained record has been sighted.
	interrupted map[shard.SequenceID]bool
	histories   map[string]*history
	// These are for the letters of forwarded records.
	copies, originals []lettered
	homes             map[shard.SequenceID]homeRun
}

type draftOpen struct {
	shard.Letter
	inLedger, removes, sighted bool
}

// Entries returns all of a shard's ledger but its progress. facts are those that were kept for it, in their order.
func (s *Survey) Entries(number int32, facts iter.Seq[Fact]) shard.Changes {
	d := &draft{
		Survey: s, number: number, orders: map[string]*shard.Order{}, opens: map[string]*draftOpen{},
		outcomes: map[string]event.Outcome{}, byContent: map[Content]*draftOpen{}, interrupted: map[shard.SequenceID]bool{},
		histories: map[string]*history{}, homes: map[shard.SequenceID]homeRun{},
	}
	applyOutcomes := sync.OnceFunc(func() {
		d.learnArrivals()
		d.applyOutcomes()
	})
	for fact := range facts {
		switch {
		case fact.Order != nil:
			d.takeOrder(fact.Key, fact.Order)
		case fact.Letter != nil:
			d.takeOpen(draftOpen{Letter: *fact.Letter, inLedger: fact.InLedger, removes: fact.Removes})
		case fact.Outcome != nil:
			d.takeOutcome(fact.Key, *fact.Outcome)
		default:
			applyOutcomes()
			d.sight(fact.Sighting, fact.Removes)
		}
	}
	applyOutcomes()
	d.rereadForwarded()
	for _, key := range slices.Sorted(maps.Keys(d.outcomes)) {
		d.openWithoutRecord(d.outcomes[key])
	}
	for _, open := range d.opens {
		d.noteVersion(open.Open.Event, inquiry.Unverified{Removes: open.removes, MayRemove: d.config.HasRemovals && d.cannotRead(open.Record)})
	}
	d.finishHistories()
	d.dropAnsweredClaims()
	changes := shard.Assemble(d.orders, d.letters(), s.config.Machine.OnReject, s.config.Now)
	d.dropOvertakingClaims(changes.Queues)
	return changes
}

func (d *draft) order(e event.Event) *shard.Order {
	if d.orders[e.OrderKey] == nil {
		d.orders[e.OrderKey] = shard.NewOrder(e.CustomerID)
	}
	return d.orders[e.OrderKey]
}

// takeOrder can meet an order twice, in the copies of two shards from before and after a growth.
func (d *draft) takeOrder(key string, order *shard.Order) {
	if other := d.orders[key]; other == nil || other.Updated.Before(order.Updated) {
		order.Notes.Unverified = slices.Clone(order.Notes.Unverified)
		d.orders[key] = order
	}
}

func (d *draft) takeOpen(next draftOpen) {
	if earlier := d.opens[next.Open.ID]; earlier != nil {
		a, b := &earlier.Open, &next.Open
		if cmp.Or(cmp.Compare(b.Resubmits, a.Resubmits), cmp.Compare(b.Tries.Failures, a.Tries.Failures), b.Since.Compare(a.Since)) <= 0 {
			return
		}
		// Letters carry no notes.
		next.inLedger, b.Notes = next.inLedger || earlier.inLedger, a.Notes
	}
	d.opens[next.Open.ID] = &next
}

func (d *draft) takeOutcome(key string, outcome event.Outcome) {
	if earlier, found := d.outcomes[key]; outcome.State == "" {
		delete(d.outcomes, key)
	} else if !found || outcome.Compare(earlier) >= 0 {
		d.outcomes[key] = outcome
	}
}

// applyOutcomes closes what the outcomes show as closed. It leaves in d.outcomes those that a record has yet to explain.
func (d *draft) applyOutcomes() {
	ascending := slices.SortedFunc(maps.Values(d.outcomes), func(a, b event.Outcome) int {
		return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.Key, b.Key))
	})
	for _, outcome := range ascending {
		e, open := d.eventOf(outcome), d.opens[outcome.Key]
		switch hasKey := e.CustomerID != "" && outcome.Key == e.Key(); {
		case outcome.State.Closed() && hasKey:
			d.close(e, outcome)
			delete(d.outcomes, outcome.Key)
		case outcome.State.Closed() && open != nil && !outcome.At.Before(open.Open.Since):
			delete(d.opens, outcome.Key)
		case open != nil:
			open.Open.Resubmits = max(open.Open.Resubmits, outcome.Resubmits)
		case outcome.Resubmits > 0:
			// The lane has only the content from before a correction.
			d.openWithoutRecord(outcome)
		}
	}
	for id, open := range d.opens {
		if id == open.Open.Event.Key() && d.isClosed(open.Open.Event) {
			delete(d.opens, id)
		} else if id != open.Open.Event.Key() || open.Open.Event.CustomerID == "" {
			d.byContent[contentOf(open.Record)] = open
		}
	}
}

func (d *draft) isClosed(e event.Event) bool {
	order := d.orders[e.OrderKey]
	return order != nil && order.IsClosed(e.Version)
}

func (d *draft) close(e event.Event, outcome event.Outcome) {
	order := d.order(e)
	if order.IsClosed(e.Version) {
		return
	}
	if outcome.State == event.Confirmed && e.Version > order.Applied {
		order.Document, order.ETag = cmp.Or(outcome.Document, order.Document), ""
	}
	if outcome.Removes {
		order.Notes.RemovedBy = max(order.Notes.RemovedBy, e.Version)
	}
	order.Close(shard.Version{Number: e.Version, State: outcome.State, Resubmits: outcome.Resubmits})
	if outcome.At.After(order.Updated) {
		order.Updated = outcome.At
	}
}

// openWithoutRecord keeps an open event in sight of which only its outcome is left.
func (d *draft) openWithoutRecord(outcome event.Outcome) {
	e := d.eventOf(outcome)
	if outcome.State.Closed() || e.CustomerID == "" || outcome.Key != e.Key() || d.opens[outcome.Key] != nil || d.isClosed(e) {
		return
	}
	lane := d.sources[slices.IndexFunc(d.sources, func(s *source) bool { return s.Feed.Kind == shard.LaneSource })].Feed.Lane
	d.lastClaim++
	claim := d.lastClaim
	open := shard.Open{
		ID: outcome.Key, Event: e, Origin: event.Origin{Topic: lane, Partition: d.number, Offset: -int64(claim)}, Written: outcome.At,
		State: event.Rejected, Class: outcome.Class, Reason: outcome.Reason, Since: outcome.At, Resubmits: outcome.Resubmits,
		Place: shard.Place{Sequence: shard.SequenceID{Lane: lane}},
	}
	if outcome.Origin.Topic != "" {
		// Its next outcome must name the same record, or a later recovery would give that record a new number.
		open.Origin, open.Written, open.Notes.EventID = outcome.Origin, outcome.Written, outcome.EventID
	}
	if outcome.State != event.Rejected {
		// It goes first: only the head of a queue is looked up, and its order's other events wait for that.
		open.State, open.Class, open.Queued, open.Place.Index = event.Unknown, event.ClassUnverified, true, math.MinInt64
		open.Reason, open.Doubt = "only its outcome was left when the ledger was rebuilt", shard.Doubt{Claim: claim, Since: outcome.At, Refused: true}
	}
	d.opens[open.ID] = &draftOpen{Letter: shard.Letter{Open: open, Record: &event.Record{Origin: open.Origin, Timestamp: open.Written}}, inLedger: true}
}

func (d *draft) sequenceOf(lane string, e event.Event) shard.SequenceID {
	return d.config.Machine.Ordering.SequenceOf(lane, e)
}

func (d *draft) sequenceAt(s *Sighting) shard.SequenceID {
	return d.sequenceOf(d.bySource[s.Source].Feed.Lane, s.Event)
}

// sight decides whether the evidence explains a record.
func (d *draft) sight(s *Sighting, removes bool) {
	source := d.bySource[s.Source]
	if d.trace(s, removes) {
		source.know(s.Offset)
		return
	}
	switch open := d.openOf(s); {
	case open != nil && !open.sighted && d.overtakes(open, s):
		delete(d.opens, open.Open.ID)
		d.reread(s, removes, true)
		return
	case open != nil && source.Feed.Kind == shard.ForwardSource:
		d.copies = append(d.copies, lettered{s, open})
		open.sighted = open.sighted || open.Open.Origin == s.Origin
	case open != nil:
		if !open.sighted {
			d.noteInTurn(s, open)
		}
		open.sighted = true
	case !d.closes(s):
		_, wasOpen := d.outcomes[s.Event.Key()]
		d.reread(s, removes, wasOpen)
		return
	}
	source.know(s.Offset)
}

// reread leaves a record to be read again and checked.
func (d *draft) reread(s *Sighting, removes, wasOpen bool) {
	source, age := d.bySource[s.Source], d.ageOf(s.Content.WrittenMillis)
	delete(d.outcomes, s.Event.Key())
	if wasOpen {
		age = min(age, beforeFrom)
	}
	source.unexplained = append(source.unexplained, unexplained{s.Offset, age})
	if age == expired {
		return
	}
	d.noteVersion(s.Event, inquiry.Unverified{Removes: removes, MayRemove: !s.Valid})
	if s.Valid {
		d.interrupted[d.sequenceAt(s)] = true
		d.noteUnexplained(s)
	}
}

func (d *draft) openOf(s *Sighting) *draftOpen {
	if open := d.opens[s.Event.Key()]; open != nil && s.Event.CustomerID != "" && slices.Contains([]uint64{0, s.Event.Digest}, open.Open.Published) {
		return open
	}
	return d.byContent[s.Content]
}

// overtakes reports whether a letter would go before an earlier event of its sequence whose own letter is missing.
// Its record is then read again in its turn.
func (d *draft) overtakes(open *draftOpen, s *Sighting) bool {
	o, sequence := &open.Open, d.sequenceAt(s)
	return d.interrupted[sequence] && !open.inLedger && o.State != event.Rejected && o.Resubmits == 0 && !accepted(o)
}

func accepted(open *shard.Open) bool {
	const statusAccepted = 202
	history := open.Tries.History
	return open.State == event.Unknown && (open.Class == event.ClassJobLost || len(history) > 0 && history[len(history)-1].Status == statusAccepted)
}

// isSkipped reports whether a record without a key of its own was closed.
func (d *draft) isSkipped(s *Sighting) bool {
	return d.outcomes[s.Origin.String()].State.Closed() && !d.config.Moved
}

// closes reports whether a record is of a closed event. Outcomes have no digest, so the first valid record gives it.
func (d *draft) closes(s *Sighting) bool {
	if d.isSkipped(s) {
		return true
	}
	if s.Event.CustomerID == "" || !d.isClosed(s.Event) {
		return false
	}
	order := d.orders[s.Event.OrderKey]
	index := slices.IndexFunc(order.Closed, func(v shard.Version) bool { return v.Number == s.Event.Version })
	if index < 0 {
		return true
	}
	version := order.Closed[index]
	if version.Digest == 0 && s.Valid {
		order.Closed = slices.Clone(order.Closed)
		order.Closed[index].Digest = s.Event.Digest
	}
	return slices.Contains([]uint64{0, s.Event.Digest}, version.Digest) || version.Corrected == s.Event.Digest
}

// noteVersion tells the order of a version that the target may have, so that its versions can be asked about newest first.
// The event gives the version its number and values.
func (d *draft) noteVersion(e event.Event, version inquiry.Unverified) {
	// An invalid event counts too, since a correction of it may have been sent.
	if e.CustomerID == "" || e.OrderKey == "" || e.Version == event.NoVersion || d.isClosed(e) {
		return
	}
	order := d.order(e)
	versions := order.Notes.Unverified
	index, noted := slices.BinarySearchFunc(versions, e.Version, func(v inquiry.Unverified, number int64) int { return cmp.Compare(v.Number, number) })
	version.MayRemove = version.MayRemove && d.config.HasRemovals
	if noted {
		// Any of a version's records may be the one that was sent.
		first := &versions[index]
		first.MayRemove = first.MayRemove || version.MayRemove || version.Removes && !first.Removes
	}
	if noted || e.Version <= order.Applied {
		return
	}
	version.Number, version.Status, version.Amount, version.Currency = e.Version, e.Status, string(e.Amount), e.Currency
	versions = slices.Insert(versions, index, version)
	order.Notes.Unverified, order.Updated = versions[max(0, len(versions)-inquiry.MaxUnverified):], d.config.Now
}

func (d *draft) cannotRead(record *event.Record) bool {
	_, err := d.config.Machine.Parse(record)
	return err != nil
}

// dropOvertakingClaims forgets the claims in sequences that have a queue. An inherited claim goes to the head of its queue,
// but the queue may be from later evidence, and hold an earlier event. The claimed record is checked in its turn instead.
func (d *draft) dropOvertakingClaims(queues map[shard.SequenceID]*shard.Queue) {
	d.claims = slices.DeleteFunc(d.claims, func(claim shard.Claim) bool {
		sequence := d.sequenceOf(d.bySource[claim.Source].Feed.Lane, event.Event{CustomerID: claim.CustomerID, OrderID: claim.OrderID})
		return claim.Source.Partition == d.number && queues[sequence] != nil
	})
}

// letters returns the open events in the order of their queues.
func (d *draft) letters() []shard.Letter {
	letters := make([]shard.Letter, 0, len(d.opens))
	for _, open := range d.opens {
		letters = append(letters, open.Letter)
	}
	d.bringDoubtsForward(letters)
	// Events that were set aside go last. What they waited for may have closed, and if not they are set aside again.
	last := map[bool]int{false: 1}
	slices.SortFunc(letters, func(first, second shard.Letter) int {
		a, b := &first.Open, &second.Open
		return cmp.Or(last[a.Queued]-last[b.Queued], cmp.Compare(a.Place.Index, b.Place.Index), a.Written.Compare(b.Written), cmp.Compare(a.ID, b.ID))
	})
	for i := range letters {
		open := &letters[i].Open
		open.Queued = open.Queued || open.State != event.Rejected
		open.Place.Sequence = d.sequenceOf(open.Place.Sequence.Lane, open.Event)
		open.Resend, open.Tries.PausedBefore = shard.Resend{}, 0
		open.Notes.Unchecked, open.Notes.Accepted = true, open.State == event.Unknown && open.Notes.Accepted || accepted(open)
		if open.State == event.Unknown {
			open.Doubt.EffectWithin = max(open.Doubt.EffectWithin, d.effectWithin)
		}
	}
	return letters
}

// bringDoubtsForward mends what copies of different ages can do: put an unknown event behind one of its order, which waits for it.
func (d *draft) bringDoubtsForward(letters []shard.Letter) {
	type orderInSequence struct {
		sequence shard.SequenceID
		orderKey string
	}
	keyOf := func(open *shard.Open) orderInSequence {
		return orderInSequence{d.sequenceOf(open.Place.Sequence.Lane, open.Event), open.Event.OrderKey}
	}
	firstWaiting := map[orderInSequence]int64{}
	for i := range letters {
		open := &letters[i].Open
		if first, found := firstWaiting[keyOf(open)]; open.Queued && open.State != event.Unknown && (!found || open.Place.Index < first) {
			firstWaiting[keyOf(open)] = open.Place.Index
		}
	}
	for i := range letters {
		open := &letters[i].Open
		if first, found := firstWaiting[keyOf(open)]; found && open.State == event.Unknown {
			open.Place.Index = min(open.Place.Index, first-1)
		}
	}
}
