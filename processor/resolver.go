package processor

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/shard"
)

// resolver asks the target about events, and checks that the lookup can be believed. A wrong URL answers everything alike.
type resolver struct {
	session *session
	// turns bounds the lookups at once, which are reads and do not count as calls.
	turns     chan struct{}
	witnesses witnesses
	log       *sparingLog
}

func newResolver(s *session) *resolver {
	const maxLookups = 16
	return &resolver{
		session: s, turns: make(chan struct{}, min(s.settings.Target.MaxInFlight, maxLookups)),
		witnesses: witnesses{loading: make(chan struct{}, 1)}, log: newSparingLog(s.log, 1),
	}
}

func (r *resolver) find(ctx context.Context, lookup shard.Lookup) event.Finding {
	select {
	case r.turns <- struct{}{}:
		defer func() { <-r.turns }()
	case <-ctx.Done():
		return event.Finding{}
	}
	request := lookup.Request
	finding := r.ask(ctx, request)
	for _, version := range lookup.Later {
		if finding.Presence != event.Absent {
			break
		}
		request.Event.Version = version
		finding = r.ask(ctx, request)
	}
	switch {
	case finding.Presence == event.Found:
		finding = r.checkFound(ctx, lookup, request, finding)
	case finding.Presence == event.Absent && lookup.Decisive:
		finding = r.checkAbsent(ctx, lookup)
	}
	if ctx.Err() != nil {
		return event.Finding{}
	}
	if finding.Presence == event.LookupFailed {
		// The reason can quote the target.
		r.log.warn(`a lookup failed or cannot be believed: "eoio status" says why`, "key", lookup.Request.Event.Key())
	}
	r.session.metrics.observeLookup(finding)
	return finding
}

func (r *resolver) ask(ctx context.Context, request event.Request) event.Finding {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(r.session.settings.Target.Timeout))
	defer cancel()
	return r.session.target.Lookup(ctx, request)
}

func (r *resolver) checkFound(ctx context.Context, lookup shard.Lookup, found event.Request, finding event.Finding) event.Finding {
	if control := r.ask(ctx, r.madeUp(found)); control.Presence != event.Absent {
		return distrust(control, "the lookup also finds an order that does not exist: check target.lookup")
	}
	if lookup.HasEarlier {
		next := found
		next.Event.Version++
		if n := len(lookup.Later); n > 0 {
			next.Event.Version = lookup.Later[n-1] + 1
		}
		if control := r.ask(ctx, next); control.Presence != event.Absent {
			return distrust(control, "the lookup also finds a version that was never sent: make target.lookup match on the version")
		}
	}
	if finding.Hits > 1 {
		r.session.log.Error("the target holds an event more than once", "key", found.Event.Key(), "documents", finding.Hits)
	}
	r.witnesses.add(found, finding.Document)
	return finding
}

func distrust(control event.Finding, reason string) event.Finding {
	if control.Presence == event.LookupFailed {
		reason = "asking about a made-up key failed: " + control.Reason
	}
	return event.Finding{Reason: reason}
}

// madeUp keeps the look of the real ids, so that a target which checks their form answers "absent" rather than "invalid".
func (r *resolver) madeUp(request event.Request) event.Request {
	e := &request.Event
	e.OrderID = scramble(e.OrderID)
	e.OrderKey = r.session.settings.OrderScope.OrderKey(e.CustomerID, e.OrderID)
	if request.Document != "" {
		request.Document = scramble(request.Document)
	}
	return request
}

// scramble replaces an id's digits, and adds more until it is too unlikely to be another real one.
func scramble(id string) string {
	const minDigits = 9
	random := rand.Text()
	digits := 0
	digit := func() rune {
		digits++
		if digits == 1 {
			return '9'
		}
		return '0' + rune(random[digits%len(random)]%10)
	}
	made := strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return digit()
		}
		return r
	}, id)
	for digits < minDigits {
		made += string(digit())
	}
	return made
}

// checkAbsent believes "absent" only if the lookup then finds an event that is known to be confirmed.
func (r *resolver) checkAbsent(ctx context.Context, lookup shard.Lookup) event.Finding {
	failure := ""
	finds := func(candidates []event.Request) bool {
		for _, witness := range candidates {
			if witness.Event.Key() == lookup.Request.Event.Key() {
				continue
			}
			finding := r.ask(ctx, witness)
			if finding.Presence == event.Found {
				if lookup.Replay {
					r.witnesses.add(witness, finding.Document)
				}
				return true
			}
			failure = cmp.Or(finding.Reason, "the lookup does not find confirmed events either: check target.lookup")
		}
		return false
	}
	if finds(r.witnesses.recent()) || finds(r.witnesses.stored(ctx, r.session, lookup.Replay)) {
		return event.Finding{Presence: event.Absent}
	}
	return event.Finding{Reason: cmp.Or(failure, `the lookup says "absent", but no event has been confirmed yet that could show that it works`)}
}
