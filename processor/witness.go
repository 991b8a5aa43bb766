package processor

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/wire"
)

const (
	maxWitnesses = 4
	// witnessSpan is how many offsets at an end of each outcome partition are searched first.
	witnessSpan = 256
	reloadAfter = 2 * time.Second
)

// witnesses are confirmed events, with which a lookup shows that it works.
type witnesses struct {
	mu     sync.Mutex
	latest [maxWitnesses]event.Request
	added  int

	// loading is a lock that a shard can stop waiting for, so that its hand-over does not wait for another's search.
	loading chan struct{}
	// loaded holds what the outcome topic had at its end and at its start.
	loaded [2]struct {
		at       time.Time
		requests []event.Request
	}
}

func (w *witnesses) add(request event.Request, document string) {
	request.Event.Body = nil
	if document != "" {
		request.Document = document
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest[w.added%maxWitnesses] = request
	w.added++
}

// recent returns this process's latest confirmations, newest first.
func (w *witnesses) recent() []event.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	var requests []event.Request
	for i := w.added - 1; i >= max(w.added-maxWitnesses, 0); i-- {
		requests = append(requests, w.latest[i%maxWitnesses])
	}
	return requests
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
	for _, outcome := range outcomes {
		loaded.requests = append(loaded.requests, event.Request{
			Event: event.Event{
				CustomerID: outcome.CustomerID, OrderID: outcome.OrderID, Version: outcome.Version,
				OrderKey: s.settings.OrderScope.OrderKey(outcome.CustomerID, outcome.OrderID),
				Status:   outcome.Status, Amount: outcome.Amount, Currency: outcome.Currency,
			},
			Resubmits: outcome.Resubmits, Document: outcome.Document,
		})
	}
	return loaded.requests
}

// confirmedOutcomes widens its search until it has found some, because a crash leaves a run of unknown ones at the end.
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
	var best []event.Outcome
	keep := func(record *kgo.Record) error {
		outcome, err := wire.DecodeOutcome(record)
		if err == nil && outcome.State == event.Confirmed && (outcome.By == "" || outcome.By == event.ByLookup) {
			best = append(best, outcome)
			slices.SortFunc(best, func(a, b event.Outcome) int {
				if oldest {
					return a.At.Compare(b.At)
				}
				return b.At.Compare(a.At)
			})
			best = best[:min(len(best), maxWitnesses)]
		}
		return nil
	}
	for span, whole := int64(witnessSpan), false; len(best) == 0 && !whole; span *= 16 {
		whole = true
		for partition, end := range ends {
			start := starts[partition]
			from, to := max(start, end-span), end
			if oldest {
				from, to = start, min(end, start+span)
			}
			whole = whole && end-start <= span
			if err := s.cluster.ReadRange(ctx, topic, partition, from, to, keep); err != nil {
				return best, err
			}
		}
	}
	return best, nil
}
