package main

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
)

// queue holds the faults that are still to come. A pipeline takes one when it is ready, so that all end at about the same time.
type queue struct {
	site *site

	mu     sync.Mutex
	faults []fault
}

// next returns the first fault that the state of the brokers allows, with the locks that it needs held until release.
func (q *queue) next(ctx context.Context) (f fault, release func(), found bool) {
	for {
		q.mu.Lock()
		left := len(q.faults)
		first := slices.IndexFunc(q.faults, func(f fault) bool {
			release = q.site.tryLock(f.needs)
			return release != nil
		})
		if first >= 0 {
			f, q.faults = q.faults[first], slices.Concat(q.faults[:first], q.faults[first+1:])
		}
		q.mu.Unlock()
		if first >= 0 || left == 0 || duration.Sleep(ctx, 200*time.Millisecond) != nil {
			return f, release, first >= 0
		}
	}
}

// tryLock returns how to unlock, or nil.
func (s *site) tryLock(needs need) func() {
	switch {
	case needs == takesOneBroker || needs == takesEveryBroker:
		if s.everyBroker.TryLock() {
			return s.everyBroker.Unlock
		}
	case needs == needsEveryBroker:
		if s.everyBroker.TryRLock() {
			return s.everyBroker.RUnlock
		}
	case s.anyBroker.TryRLock():
		return s.anyBroker.RUnlock
	}
	return nil
}
