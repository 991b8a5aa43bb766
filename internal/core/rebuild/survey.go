// Package rebuild makes a pipeline's ledger from what is left of it. It has no I/O, so the simulator runs it too.
//
// Any piece of evidence may be missing or behind, but none is wrong: what it shows as closed is closed. So the pieces
// are added up, and every record that they do not explain is read again, and checked before it is sent.
//
// Give a [Survey] the sources, then copies of the ledger, letters, outcomes and records, in that order. It sorts them
// into facts for each shard, so that only one shard has to be in memory. Then take [Survey.Entries] of every shard,
// and only then their [Survey.Progress].
package rebuild

import (
	"cmp"
	"hash/fnv"
	"iter"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
)

// Config describes the pipeline and the recovery.
type Config struct {
	Now time.Time
	// From is a time up to which the operator knows the evidence to be complete, or the events to be dealt with.
	From   time.Time
	Shards int32
	// Machine is the configuration that the shards will run with.
	Machine     shard.Config
	RememberFor time.Duration
	// FromStart says that the pipeline was set to read its lanes from their start.
	FromStart bool
	// Moved says that the pipeline may have run on another cluster, whose lanes had records that these lack.
	Moved bool
	// HasRemovals says that some of the target's operations remove an order.
	HasRemovals bool
	// Seed must be random: the claims of unknown events derive from it.
	Seed uint64
}

// Ledger is a copy of one shard's ledger. What was read cannot be trusted if Err is set afterwards.
type Ledger interface {
	Progress() (shard.Progress, bool)
	Orders() iter.Seq2[string, shard.Order]
	Opens() iter.Seq[shard.Open]
	Record(id string) (event.Record, bool)
	Err() error
}

// Fact is one piece of evidence about a shard's customers. One of its pointers is set.
type Fact struct {
	Key   string
	Order *shard.Order
	// Letter is an open event. InLedger says that it comes from a copy of the ledger.
	Letter   *shard.Letter
	InLedger bool
	// Removes says that the event of a letter or a sighting removes its order.
	Removes bool
	// Outcome has no state if Key was retracted.
	Outcome  *event.Outcome
	Sighting *Sighting
}

// Sighting is a record that is still in a lane.
type Sighting struct {
	Source shard.Source
	Offset int64
	// After is where the home partition ended when a forwarded record was passed on.
	After   int64
	Origin  event.Origin
	Content Content
	// Event has no body.
	Event event.Event
	Valid bool
}

// Content tells a record from others on any cluster.
type Content struct {
	WrittenMillis int64
	Sum           uint64
}

func contentOf(record *event.Record) Content {
	sum := fnv.New64a()
	sum.Write(record.Value)
	return Content{record.Timestamp.UnixMilli(), sum.Sum64()}
}

// Survey gathers the evidence. It is not safe for concurrent use.
type Survey struct {
	config Config
	keep   func(number int32, fact Fact)

	sources  []*source
	bySource map[shard.Source]*source
	// born is the earliest sign of the pipeline's work, or zero if none is left.
	born time.Time
	// hasOutcomes says that the outcomes can speak for the events before From.
	hasOutcomes  bool
	claims       []shard.Claim
	pause        shard.Pause
	effectWithin time.Duration
	jobWithin    time.Duration
	samples      []shard.Import
	lastClaim    uint64
}

// NewSurvey returns a survey that hands each fact to keep, with the number of its shard.
func NewSurvey(config Config, sources []Source, keep func(number int32, fact Fact)) *Survey {
	s := &Survey{config: config, keep: keep, bySource: map[shard.Source]*source{}, effectWithin: config.Machine.EffectWithin, jobWithin: config.Machine.JobWithin, lastClaim: config.Seed >> 2}
	for _, given := range sources {
		added := &source{Source: given, firstKnown: -1, lastKnown: -1, firstFrom: given.End}
		s.sources, s.bySource[given.Feed.Source] = append(s.sources, added), added
	}
	return s
}

func (s *Survey) noteWork(at time.Time) {
	if !at.IsZero() && (s.born.IsZero() || at.Before(s.born)) {
		s.born = at
	}
}

// home is the shard of an event. One without ids stays with the shard that read it.
func (s *Survey) home(e event.Event, partition int32) int32 {
	if e.CustomerID == "" && e.OrderKey == "" {
		return partition % s.config.Shards
	}
	return s.config.Machine.Home(e, s.config.Shards)
}

// TakeLedger takes the latest copy that there is of one shard's ledger.
func (s *Survey) TakeLedger(number int32, copied Ledger) {
	progress, _ := copied.Progress()
	s.noteWork(s.config.Now)
	s.effectWithin, s.jobWithin = max(s.effectWithin, progress.EffectWithin), max(s.jobWithin, progress.Notes.JobWithin)
	if !progress.Pause.Since.IsZero() {
		s.pause = shard.Pause{Since: progress.Pause.Since, Until: progress.Pause.Until}
	}
	for _, position := range progress.Positions {
		source := s.bySource[position.Source]
		if source != nil && position.TopicID == source.Feed.TopicID && (source.kept == nil || source.kept.Offset < position.Offset) {
			source.kept = &position
		}
	}
	// A copy from before an erasure must not bring the customer back.
	claimed, erased := map[string]shard.Claim{}, s.config.Machine.Register()
	for _, claim := range progress.Claims {
		if erased.Hides(claim.CustomerID, event.Key(s.config.Machine.Scope.OrderKey(claim.CustomerID, claim.OrderID), claim.Version), claim.At) {
			continue
		}
		if claim.OpenID != "" {
			claimed[claim.OpenID] = claim
		} else if source := s.bySource[claim.Source]; source != nil && source.kept != nil {
			s.claims = append(s.claims, claim)
		}
	}
	for key, order := range copied.Orders() {
		s.noteWork(order.Updated)
		if erased.Predates(order.CustomerID, order.Updated) {
			continue
		}
		s.keep(s.home(event.Event{CustomerID: order.CustomerID}, number), Fact{Key: key, Order: &order})
	}
	for open := range copied.Opens() {
		if erased.Hides(open.Event.CustomerID, open.ID, open.Since) {
			continue
		}
		record, _ := copied.Record(open.ID)
		if claim, found := claimed[open.ID]; found {
			since := cmp.Or(open.Doubt.Since, claim.At)
			open.State, open.Class, open.Since, open.Reason = event.Unknown, event.ClassOwnerLost, claim.At, "it was claimed when the ledger was lost"
			open.Doubt.Claim, open.Doubt.Since = claim.ID, since
		}
		s.keep(s.home(open.Event, number), Fact{Letter: &shard.Letter{Open: open, Record: &record}, InLedger: true, Removes: s.openRemoves(&record)})
	}
}

// TakeLetter takes a letter that has not been withdrawn.
func (s *Survey) TakeLetter(partition int32, letter shard.Letter) {
	s.noteWork(letter.Open.Since)
	if open := &letter.Open; s.config.Machine.Register().Hides(open.Event.CustomerID, open.ID, open.Since) {
		return
	}
	s.keep(s.home(letter.Open.Event, partition), Fact{Letter: &letter, Removes: s.openRemoves(letter.Record)})
}

// TakeOutcome takes the next record of the outcomes. A tombstone is an outcome with only a key.
func (s *Survey) TakeOutcome(partition int32, outcome event.Outcome) {
	if outcome.State == event.Received {
		return
	}
	s.noteWork(outcome.At)
	s.hasOutcomes = s.hasOutcomes || outcome.State != ""
	if s.config.Machine.Register().Hides(outcome.CustomerID, outcome.Key, outcome.At) {
		return
	}
	s.keep(s.home(s.eventOf(outcome), partition), Fact{Key: outcome.Key, Outcome: &outcome})
}

func (s *Survey) eventOf(outcome event.Outcome) event.Event {
	e := event.Event{
		CustomerID: outcome.CustomerID, OrderID: outcome.OrderID, Version: outcome.Version,
		Status: outcome.Status, Amount: outcome.Amount, Currency: outcome.Currency,
	}
	if e.OrderID != "" {
		e.OrderKey = s.config.Machine.Scope.OrderKey(e.CustomerID, e.OrderID)
	}
	return e
}

// ReadFrom returns the first offset of a source that TakeRecord needs.
func (s *Survey) ReadFrom(source shard.Source) int64 {
	found := s.bySource[source]
	if found.kept == nil {
		return found.Start
	}
	return min(max(found.kept.Offset, found.Start), found.End)
}

// TakeRecord takes a source's next record with what it was parsed as. Tombstones and ignored records are left out.
func (s *Survey) TakeRecord(from shard.Source, input shard.Input, e event.Event, valid bool) {
	source, offset, record := s.bySource[from], input.Offset, input.Record
	if source.kept != nil && slices.ContainsFunc(source.kept.Done, func(done shard.Span) bool { return done.From <= offset && offset < done.To }) {
		source.know(offset)
		return
	}
	if erased := s.config.Machine.Register(); erased.Covers(e) || erased.Predates(e.CustomerID, record.Timestamp) {
		source.know(offset)
		return
	}
	sighting := &Sighting{Source: from, Offset: offset, After: input.After, Origin: record.Origin, Content: contentOf(record), Valid: valid}
	removes := valid && s.removes(e, record)
	sighting.Event = e
	sighting.Event.Body, sighting.Event.XML = nil, false
	if !record.Timestamp.Before(s.config.From) {
		source.firstFrom = min(source.firstFrom, offset)
	} else if valid {
		s.sample(e, removes)
	}
	s.keep(s.home(e, from.Partition), Fact{Sighting: sighting, Removes: removes})
}

func (s *Survey) removes(e event.Event, record *event.Record) bool {
	// An operation that removes an order may be chosen only once the order has a document.
	effect := s.config.Machine.Effect
	return effect != nil && effect(event.Request{Event: e, Record: record, HasEarlier: true, Document: "0"}) == event.Removes
}

func (s *Survey) openRemoves(record *event.Record) bool {
	e, err := s.config.Machine.Parse(record)
	return err == nil && s.removes(e, record)
}

// sample keeps a few of the latest events from before From, one of which a working lookup will probably find.
func (s *Survey) sample(e event.Event, removes bool) {
	const maxSamples = 8
	s.samples = slices.DeleteFunc(s.samples, func(other shard.Import) bool { return other.OrderID == e.OrderID })
	if !removes {
		sample := shard.Import{CustomerID: e.CustomerID, OrderID: e.OrderID, Version: e.Version, Status: e.Status, Amount: e.Amount, Currency: e.Currency}
		s.samples = slices.Insert(s.samples[:min(len(s.samples), maxSamples-1)], 0, sample)
	}
}

// Checking says which events the shards have to check.
func (s *Survey) Checking() *shard.Checking {
	checking, machine := &shard.Checking{From: s.config.From}, s.config.Machine
	for _, source := range s.sources {
		if source.Feed.Kind != shard.CommandSource && source.End > 0 {
			checking.Ends = append(checking.Ends, shard.End{Source: source.Feed.Source, Offset: source.End})
		}
	}
	// Without a lookup a check costs a person's time, so later records get one only if they can be forgotten events.
	mayForget := (s.config.Moved || !s.hasOutcomes) && machine.IdempotentFor == 0
	if machine.HasLookup || mayForget {
		checking.Until = s.config.Now.Add(s.config.RememberFor)
	}
	if machine.HasLookup && !s.hasOutcomes {
		checking.Samples = s.samples
	}
	return checking
}

// Progress returns the entry from which a shard starts.
func (s *Survey) Progress(number int32) shard.Progress {
	// Lent makes the first owner wait out the old instances' calls, as after a crash.
	progress := shard.Progress{Partitions: s.config.Shards, EffectWithin: s.effectWithin, Lent: true, Pause: s.pause}
	progress.Notes.Rebuilt, progress.Notes.JobWithin = true, s.jobWithin
	for _, source := range s.sources {
		if source.Feed.Source.Partition%s.config.Shards == number {
			progress.Positions = append(progress.Positions, s.place(source).Position)
		}
	}
	for _, claim := range s.claims {
		source := s.bySource[claim.Source]
		if claim.Source.Partition == number && source.isPending(claim.Offset) {
			progress.Claims = append(progress.Claims, claim)
		}
	}
	return progress
}
