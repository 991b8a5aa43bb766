package processor

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/inquiry"
	"github.com/eoio/eoio/internal/core/spelling"
	"github.com/eoio/eoio/internal/format/wire"
)

const (
	maxWitnesses = 4
	// witnessSpan is how many offsets at an end of each outcome partition are searched first.
	witnessSpan = 256
	reloadAfter = 2 * time.Second
)

// witnesses are confirmed events, with which a lookup shows that it works. Those of removed orders would not be found.
type witnesses struct {
	mu sync.Mutex
	// latest holds this process's latest confirmations, newest first, one for each order.
	latest []*event.Request
	// aged holds latest as it was at two moments, showsWithin apart. In a busy pipeline the latest are always too new
	// for a lookup that lags.
	aged        [2]dated
	showsWithin func() time.Duration
	samples     spelling.Samples

	// loading is a lock that a shard can stop waiting for, so that its hand-over does not wait for another's search.
	loading chan struct{}
	// loaded holds what the outcome topic had at its end and at its start.
	loaded [2]dated
}

type dated struct {
	at       time.Time
	requests []event.Request
}

// note takes a call that is known to have taken effect.
func (w *witnesses) note(call inquiry.Call, document string) {
	request := call.Request
	request.Event.Body, request.Record, request.Document = nil, nil, cmp.Or(document, request.Document)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest = slices.DeleteFunc(w.latest, func(other *event.Request) bool { return other.Event.OrderKey == request.Event.OrderKey })
	if call.Effect != event.Removes {
		w.latest = slices.Insert(w.latest[:min(len(w.latest), maxWitnesses-1)], 0, &request)
		w.samples.Add(&request)
	}
	if time.Since(w.aged[0].at) >= w.showsWithin() {
		w.aged = [2]dated{{time.Now(), w.copyLatest()}, w.aged[0]}
	}
}

func (w *witnesses) copyLatest() (requests []event.Request) {
	for _, request := range w.latest {
		requests = append(requests, *request)
	}
	return requests
}

// spellings returns confirmed events with ids of different kinds.
func (w *witnesses) spellings() []event.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.samples.All()
}

// all yields the witnesses that cost least first. For a replay it goes on to the oldest ones.
func (w *witnesses) all(ctx context.Context, s *session, inReplay bool) iter.Seq[event.Request] {
	return func(yield func(event.Request) bool) {
		each := func(requests []event.Request) bool {
			return !slices.ContainsFunc(requests, func(request event.Request) bool { return !yield(request) })
		}
		w.mu.Lock()
		latest := w.copyLatest()
		// A copy of the target that has stopped following it would find older ones too.
		if time.Since(w.aged[1].at) < 3*w.showsWithin() {
			latest = append(latest, w.aged[1].requests...)
		}
		w.mu.Unlock()
		if each(latest) && each(w.stored(ctx, s, false)) && inReplay {
			each(w.stored(ctx, s, true))
		}
	}
}

// stored returns the group's latest confirmations. With oldest it returns the first ones instead, because a target
// restored from a backup has lost just the latest.
func (w *witnesses) stored(ctx context.Context, s *session, oldest bool) []event.Request {
	select {
	case w.loading <- struct{}{}:
		defer func() { <-w.loading }()
	case <-ctx.Done():
		return nil
	}
	loaded := &w.loaded[0]
	if oldest {
		loaded = &w.loaded[1]
	}
	if time.Since(loaded.at) < reloadAfter {
		return loaded.requests
	}
	outcomes, err := confirmedOutcomes(ctx, s, oldest)
	if err != nil {
		s.log.Debug("looking for a confirmed event failed", "error", err)
	}
	loaded.at, loaded.requests = time.Now(), nil
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, outcome := range outcomes {
		request := event.Request{
			Event: event.Event{
				CustomerID: outcome.CustomerID, OrderID: outcome.OrderID, Version: outcome.Version,
				OrderKey: s.settings.OrderScope.OrderKey(outcome.CustomerID, outcome.OrderID),
				Status:   outcome.Status, Amount: outcome.Amount, Currency: outcome.Currency,
			},
			Resubmits: outcome.Resubmits, Document: outcome.Document, Basis: outcome.Basis,
		}
		if w.samples.Add(&request); len(loaded.requests) < maxWitnesses {
			loaded.requests = append(loaded.requests, request)
		}
	}
	return loaded.requests
}

// confirmedOutcomes returns one for each order, the best witness first.
// It widens its search until it has found some, because a crash leaves a run of unknown ones at the end.
func confirmedOutcomes(ctx context.Context, s *session, oldest bool) ([]event.Outcome, error) {
	topic := s.names.Outcomes()
	starts, err := s.cluster.StartOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	ends, err := s.cluster.EndOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	byOrder := map[string]event.Outcome{}
	keep := func(record *kgo.Record) error {
		outcome, err := wire.DecodeOutcome(record)
		if err != nil || outcome.State != event.Confirmed || s.erasures.Current().Hides(outcome.CustomerID, outcome.Key, outcome.At) {
			return nil //nolint:nilerr // Any other outcome will do as well.
		}
		key := s.settings.OrderScope.OrderKey(outcome.CustomerID, outcome.OrderID)
		_, listed := byOrder[key]
		switch {
		case outcome.Removes:
			delete(byOrder, key)
		case (outcome.By == "" || outcome.By == event.ByLookup) && (!listed || !oldest):
			byOrder[key] = outcome
		}
		return nil
	}
	for span, whole := int64(witnessSpan), false; len(byOrder) == 0 && !whole; span *= 16 {
		whole = true
		for partition, end := range ends {
			start := starts[partition]
			from, to := max(start, end-span), end
			if oldest {
				from, to = start, min(end, start+span)
			}
			whole = whole && end-start <= span
			if err := s.cluster.ReadRange(ctx, topic, partition, from, to, keep); err != nil {
				return nil, err
			}
		}
	}
	best := slices.SortedFunc(maps.Values(byOrder), func(a, b event.Outcome) int { return a.At.Compare(b.At) })
	if !oldest {
		slices.Reverse(best)
	}
	return best, nil
}
