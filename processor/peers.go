package processor

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/windowend"
	"github.com/eoio/eoio/internal/format/heartbeat"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/kafka/balance"
)

// heardFor is how long the terms of an instance that is no member count after its heartbeat.
const heardFor = 2*heartbeat.Every + time.Second

// peers works out the terms that hold for the whole group: the lowest cap and rate, and everyone's maintenance windows.
// A rebalance says who the members are and what their limits were then. Heartbeats bring what a reload has changed since.
type peers struct {
	processor *Processor

	mu     sync.Mutex
	others map[string]*peer
	// ended is when an operator last ended a window.
	ended time.Time
	// lowest and rules are in force. inWindow is what was last logged.
	lowest   balance.Limits
	rules    heartbeat.Rules
	inWindow bool
	// planned is the cap for which the shards were last handed out, or zero once another plan has been asked for.
	planned int
}

type peer struct {
	member bool
	// joined is what it told in the last rebalance. That may be older or newer than terms, so both count until it is heard again.
	joined balance.Limits
	terms  heartbeat.Terms
	heard  time.Time
}

func (p *Processor) ownLimits() balance.Limits { return limitsOf(p.tuning().terms) }

func limitsOf(terms heartbeat.Terms) balance.Limits {
	return balance.Limits{MaxInFlight: terms.MaxInFlight, RateLimit: terms.RateLimit}
}

// change edits what is known, and puts into force what follows from it.
func (ps *peers) change(edit func()) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p, now := ps.processor, time.Now()
	edit()
	lowest, rules := p.ownLimits(), slices.Clone(p.tuning().terms.Maintenance)
	for _, name := range slices.Sorted(maps.Keys(ps.others)) {
		other := ps.others[name]
		if !other.member && now.Sub(other.heard) > heardFor {
			delete(ps.others, name)
			continue
		}
		lowest = lowest.Lowest(other.joined).Lowest(limitsOf(other.terms))
		for _, rule := range other.terms.Maintenance {
			if !slices.ContainsFunc(rules, func(known heartbeat.Rule) bool { return reflect.DeepEqual(known, rule) }) {
				rules = append(rules, rule)
			}
		}
	}
	if lowest != ps.lowest {
		if ps.lowest != (balance.Limits{}) {
			p.log.Info("the group's lowest limits hold", "max_in_flight", lowest.MaxInFlight, "rate_limit", lowest.RateLimit)
		}
		ps.lowest = lowest
		p.gate.setLimits(lowest)
	}
	if !reflect.DeepEqual(rules, ps.rules) || !ps.ended.Equal(p.tuning().calendar.Ended) {
		ps.rules = rules
		p.retune(func(t *tuning) { t.calendar = t.calendar.Change(time.Now(), rules.Load(), ps.ended) })
	}
	ps.logWindow(time.Now())
}

func (ps *peers) logWindow(now time.Time) {
	window, log := ps.processor.tuning().calendar.Next(now), ps.processor.log
	switch inWindow := window.Covers(now); {
	case inWindow && !ps.inWindow:
		log.Info("a maintenance window has begun, so no call starts", "until", window.Until.UTC())
	case !inWindow && ps.inWindow:
		log.Info("the maintenance window has ended")
	}
	ps.inWindow = window.Covers(now)
}

func (ps *peers) named(name string) *peer {
	if ps.others[name] == nil {
		ps.others[name] = &peer{}
	}
	return ps.others[name]
}

// agree takes the limits that the members told in a rebalance.
func (s *session) agree(members map[string]balance.Limits) {
	ps := s.peers
	ps.change(func() {
		for _, other := range ps.others {
			other.member, other.joined = false, balance.Limits{}
		}
		planned, known := members[s.instance]
		if !known {
			planned = s.ownLimits()
		}
		for name, told := range members {
			if planned = planned.Lowest(told); name != s.instance {
				other := ps.named(name)
				other.member, other.joined = true, told
			}
		}
		ps.planned = planned.MaxInFlight
	})
}

// hear takes a heartbeat. A clean exit deletes its instance's, whose terms then count only until it has left the group.
func (s *session) hear(record *kgo.Record, at time.Time) {
	var beat struct {
		Terms heartbeat.Terms `json:"terms"`
	}
	name, err := string(record.Key), json.Unmarshal(record.Value, &beat)
	s.peers.change(func() {
		if name == s.instance {
			return
		}
		other := s.peers.named(name)
		if other.heard = (time.Time{}); err == nil {
			other.joined, other.terms, other.heard = balance.Limits{}, beat.Terms, at
		}
	})
}

func (s *session) windowEnded(at time.Time) { s.peers.change(func() { s.peers.ended = at }) }

// meetPeers reads the latest heartbeats, so that the group's terms hold from the first call. It returns where to go on.
func (s *session) meetPeers(ctx context.Context) (kafka.Offsets, error) {
	const latest = 256
	ended, err := windowend.Read(ctx, s.cluster, s.names.Control())
	if err != nil {
		return nil, err
	}
	s.windowEnded(ended)
	ends, err := s.cluster.EndOffsets(ctx, s.names.Status())
	if err != nil {
		return nil, err
	}
	beats := map[string]*kgo.Record{}
	err = s.cluster.ReadLatest(ctx, s.names.Status(), latest, func(record *kgo.Record) error {
		beats[string(record.Key)] = record
		return nil
	})
	if err != nil {
		// The topic's start moves while it is read. Each member's next heartbeat makes up for that.
		s.log.Warn("reading the latest heartbeats failed", "error", err)
	}
	for _, record := range beats {
		s.hear(record, soonestOf(record.Timestamp, time.Now()))
	}
	return ends, nil
}

func soonestOf(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func (s *session) followPeers(ctx context.Context, from kafka.Offsets) {
	for ok := true; ok; ok = duration.Wait(ctx, watchEvery) {
		err := s.cluster.Tail(ctx, s.names.Status(), from, func(record *kgo.Record) error {
			from[record.Partition] = record.Offset + 1
			s.hear(record, time.Now())
			if s.needsAnotherPlan() {
				s.log.Info("asking for a rebalance, because the new cap changes which instances have a slot")
				s.group.client.ForceRebalance()
			}
			return nil
		})
		if ctx.Err() == nil {
			s.log.Warn("following the other instances' heartbeats failed", "error", err)
		}
	}
}

// needsAnotherPlan reports, once, that a new cap has left this instance's shards without a slot, so that they would
// starve, or that it has none only because the old cap was too low.
func (s *session) needsAnotherPlan() bool {
	owners, joined := s.group.current()
	ps := s.peers
	ps.mu.Lock()
	defer ps.mu.Unlock()
	limit, members := ps.lowest.MaxInFlight, 1
	if !joined || ps.planned == 0 || ps.planned == limit {
		return false
	}
	for _, other := range ps.others {
		if other.member {
			members++
		}
	}
	starves := len(owners) > 0 && int(owners[0].number) >= limit
	spare := len(owners) == 0 && ps.planned < min(limit, members, int(s.topology.Load().layout.Partitions))
	if starves || spare {
		ps.planned = 0
	}
	return starves || spare
}
