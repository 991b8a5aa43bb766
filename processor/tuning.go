package processor

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/commands"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/maintenance"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/heartbeat"
	"github.com/eoio/eoio/internal/target"
)

const (
	// maxMappings bounds the mappings that are kept for the events in doubt.
	maxMappings = 256
	// maxUnaudited bounds the audit entries that wait for Kafka.
	maxUnaudited = 256
	// maxReads bounds an instance's lookups at once, and its polls. They are reads, and do not count as calls.
	maxReads = 16
)

// tuning is all that can change while the processor runs. It is never changed, only replaced.
type tuning struct {
	settings *config.Config
	terms    heartbeat.Terms
	// calendar has the windows of all instances.
	calendar maintenance.Calendar
	former   shard.Former

	target  caller
	mapping string
	// mappings has every one that this process has had, beginning with its first.
	mappings []mapping

	// These say which ids the lookup asks by. They are worked out once, since that compiles the target section.
	asksByOrder, asksByCustomer bool

	lookups turns
	polls   chan struct{}
}

// mapping is the target section as it last was under one name.
type mapping struct {
	name    string
	section *config.Target
	// client repeats its calls with the present credentials.
	client func() (*target.Client, error)
}

func (p *Processor) tuning() *tuning { return p.tuned.Load() }

// retune replaces the tuning with an edited copy. Each owner passes that on to its machine before it does anything else.
func (p *Processor) retune(edit func(*tuning)) {
	p.retuning.Lock()
	defer p.retuning.Unlock()
	next := *p.tuning()
	edit(&next)
	p.tuned.Store(&next)
	if s := p.session.Load(); s != nil {
		owners, _ := s.group.current()
		for _, o := range owners {
			o.mailbox.wake()
		}
	}
}

func effectWithin(settings *config.Config) time.Duration {
	return (settings.Target.Timeout + settings.Target.Settle).Std()
}

// adopt takes on new settings, and a client that was made for them.
func (t *tuning) adopt(settings *config.Config, client caller) {
	if t.settings != nil && effectWithin(settings) < effectWithin(t.settings) {
		t.former = t.former.After(time.Now(), effectWithin(t.settings))
	}
	section := &settings.Target
	if reads := min(section.MaxInFlight, maxReads); reads != cap(t.polls) {
		t.lookups, t.polls = newTurns(reads), make(chan struct{}, reads)
	}
	t.terms = heartbeat.Terms{MaxInFlight: section.MaxInFlight, RateLimit: section.RateLimit, Maintenance: heartbeat.RulesOf(settings.Maintenance.Rules())}
	t.settings, t.target, t.mapping = settings, client, section.Mapping()
	t.asksByOrder, t.asksByCustomer = section.LookupUsesOrder(), section.LookupUsesCustomer()
	if t.mapping == "" {
		return
	}
	t.mappings = slices.Clone(t.mappings)
	if i := slices.IndexFunc(t.mappings, func(m mapping) bool { return m.name == t.mapping }); i >= 0 {
		t.mappings[i].section = section
	} else if t.mappings = append(t.mappings, mapping{name: t.mapping, section: section}); len(t.mappings) > maxMappings {
		t.mappings = slices.Delete(t.mappings, 1, 2)
	}
	for i, earlier := range t.mappings {
		t.mappings[i].client = clientOf(settings, earlier.section)
	}
}

func clientOf(present *config.Config, earlier *config.Target) func() (*target.Client, error) {
	return sync.OnceValues(func() (*target.Client, error) {
		if client, err := target.New(present.Name, present.Target.WithMappingOf(earlier)); err == nil {
			return client, nil
		}
		// The present credentials do not go with the earlier address.
		return target.New(present.Name, *earlier)
	})
}

// clientFor returns the client that makes a request with its own mapping, or nil if there is none.
func (p *Processor) clientFor(request event.Request) caller {
	t := p.tuning()
	if request.Mapping == t.mapping {
		return t.target
	}
	if i := slices.IndexFunc(t.mappings, func(m mapping) bool { return m.name == request.Mapping }); i >= 0 {
		if client, err := t.mappings[i].client(); err == nil {
			return client
		}
	}
	return nil
}

var mappingUnusable = event.Answer{
	Verdict: event.VerdictRetry, Class: event.ClassMisconfigured, TurnedAway: true,
	Reason: "nothing was sent, because the settings with which the event was sent before cannot be used any more",
}

// configure gives a machine's settings the part that a reload can change.
func (t *tuning) configure(machine shard.Config) shard.Config {
	retry := t.settings.Retry
	machine.Timeout, machine.EffectWithin, machine.Former = t.settings.Target.Timeout.Std(), effectWithin(t.settings), t.former
	machine.Attempts, machine.Backoff, machine.MaxBackoff, machine.Deadline = retry.Attempts, retry.Backoff.Std(), retry.MaxBackoff.Std(), retry.Deadline.Std()
	machine.Mapping, machine.Maintenance = t.mapping, t.calendar
	for _, m := range t.mappings {
		machine.Mappings = append(machine.Mappings, m.name)
	}
	return machine
}

// PrepareReload is for "eoio run", which has checked that the changed keys need no restart. Nothing changes until apply.
func (p *Processor) PrepareReload(next *config.Config, changed []string) (apply func(), err error) {
	before := p.tuning()
	useSchema, err := p.parser.PrepareSchema(next.Schema)
	if err != nil {
		return nil, err
	}
	// A new client loses the connections, the token and the session, which a lower cap or rate has no need of.
	lowered := next.Target.MaxInFlight < before.terms.MaxInFlight
	concernsClient := func(key string) bool {
		return strings.HasPrefix(key, "target.") && key != "target.rate_limit" && (key != "target.max_in_flight" || !lowered)
	}
	client := before.target
	if old, overHTTP := client.(*target.Client); overHTTP && slices.ContainsFunc(changed, concernsClient) {
		if client, err = old.Successor(next.Target); err != nil {
			return nil, err
		}
	}
	return func() {
		useSchema()
		if client != before.target {
			p.warnOfTarget(next)
			defer before.target.Close()
		}
		p.peers.change(func() { p.retune(func(t *tuning) { t.adopt(next, client) }) })
		p.gate.setBreaker(next.Breaker)
	}, nil
}

// ReportReload tells the other instances how reloading stands, and adds any deeds to the audit topic.
func (p *Processor) ReportReload(reloads heartbeat.Reloads, deeds ...commands.Deed) {
	p.reloads.Store(&reloads)
	select {
	case p.beatNow <- struct{}{}:
	default:
	}
	for _, deed := range deeds {
		select {
		case p.unaudited <- deed:
		default:
			p.log.Error("a reload is not audited, because too many are waiting for Kafka")
		}
	}
}

// auditReloads outlasts an outage of Kafka, since that is no reason to put off a lower cap.
func (s *session) auditReloads(ctx context.Context) {
	sender := commands.Sender{Cluster: s.cluster, Config: s.settings, Actor: s.instance}
	for {
		select {
		case <-ctx.Done():
			return
		case deed := <-s.unaudited:
			for err := sender.AuditDeed(ctx, deed); err != nil; err = sender.AuditDeed(ctx, deed) {
				if s.log.Warn("auditing a reload failed", "error", err); !duration.Wait(ctx, watchEvery) {
					return
				}
			}
		}
	}
}
