package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/dlt"
	"github.com/eoio/eoio/internal/control/agreement"
	"github.com/eoio/eoio/internal/control/erasures"
	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/core/erasure"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/rebuild"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/ledger"
	"github.com/eoio/eoio/internal/format/wire"
	"github.com/eoio/eoio/internal/input"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/ops"
	"github.com/eoio/eoio/internal/target"
	"github.com/eoio/eoio/topics"
)

func (r *recovery) topicNames() []string {
	names := r.Names()
	all := append(names.Letters(), names.Control(), names.Ledger(), names.Outcomes(), names.Commands())
	for _, lane := range r.Config.LaneTopics() {
		all = append(all, lane, names.Forward(lane))
	}
	return all
}

func (r *recovery) has(topic string) bool { return r.topics[topic].Partitions() > 0 }

// look finds out which topics are left, and how many shards the pipeline has.
func (r *recovery) look(ctx context.Context) (err error) {
	names, lane := r.Names(), r.Config.LaneTopics()[0]
	if r.topics, err = r.Cluster.Describe(ctx, r.topicNames()...); err != nil {
		return err
	}
	if r.has(names.Control()) {
		if r.notes, err = keeper(r.Operator).Read(ctx); err != nil {
			return err
		}
		if err := r.checkIdentity(ctx); err != nil {
			return err
		}
		if r.layout, err = topics.ReadLayout(ctx, r.Cluster, names); err != nil && !errors.Is(err, topics.ErrNoLayout) {
			return err
		}
	}
	switch {
	case r.layout.Previous != 0 && !r.layout.Cut:
		// The growth had moved nothing yet, and can be begun again.
		r.shards = r.layout.Previous
	case r.layout.Revision != 0:
		r.shards = r.layout.Partitions
	case r.has(names.Ledger()) && r.has(lane):
		r.shards = min(r.topics[names.Ledger()].Partitions(), r.topics[lane].Partitions())
	case r.has(lane):
		r.shards = r.topics[lane].Partitions()
	case r.has(names.Ledger()) || r.has(names.Outcomes()) || len(r.locals.kept) > 0:
		r.shards = max(r.topics[names.Ledger()].Partitions(), r.Config.Partitions)
	default:
		return ops.Impossible("nothing of pipeline %s is on this cluster, not even its lane %s: check name and kafka.brokers", names, lane)
	}
	return nil
}

// checkIdentity keeps the lanes from being read as other events than those that the evidence speaks of.
func (r *recovery) checkIdentity(ctx context.Context) error {
	stored, err := agreement.Keeper{Cluster: r.Cluster, Control: r.Names().Control()}.Read(ctx)
	if err != nil {
		return err
	}
	return stored.Check(r.Config)
}

// checkScope keeps a lost layout from being replaced by one under which the stored keys would hide no duplicate.
// It looks before anything is written. The other settings of the layout may change, since all state is sorted anew.
func (r *recovery) checkScope(ctx context.Context) error {
	stored := r.layout.OrderScope
	for _, kept := range r.locals.kept {
		for key := range kept.Orders() {
			stored = cmp.Or(stored, scopeOf(key))
			break
		}
	}
	found := errors.New("found")
	probe := func(topic string, orderKey func(*kgo.Record) string) error {
		if stored != "" || !r.has(topic) {
			return nil
		}
		_, err := r.Cluster.Read(ctx, topic, nil, func(record *kgo.Record) error {
			if key := orderKey(record); key != "" {
				stored = scopeOf(key)
				return found
			}
			return nil
		})
		if errors.Is(err, found) {
			return nil
		}
		return err
	}
	err := errors.Join(
		probe(r.Names().Ledger(), func(record *kgo.Record) string {
			if entry := (ledger.Entry{Key: record.Key, Value: record.Value}); entry.Is(ledger.KindOrder) && entry.Value != nil && ledger.Check(entry) == nil {
				return string(entry.Key[1:])
			}
			return ""
		}),
		probe(r.Names().Outcomes(), func(record *kgo.Record) string {
			if outcome, err := wire.DecodeOutcome(record); err == nil && outcome.State == event.Confirmed {
				return outcome.Key[:max(0, strings.LastIndexByte(outcome.Key, ':'))]
			}
			return ""
		}))
	if err == nil && stored != "" && stored != r.Config.OrderScope {
		return ops.Impossible(`this configuration has order_scope: %s, but what is left of the pipeline was stored with %s: set "order_scope: %[2]s"`,
			r.Config.OrderScope, stored)
	}
	return err
}

func scopeOf(orderKey string) event.Scope {
	if strings.Contains(orderKey, ":") {
		return event.ScopeCustomer
	}
	return event.ScopeGlobal
}

// gather gives a new survey all the evidence.
func (r *recovery) gather(ctx context.Context, facts *spool) error {
	sources, err := r.sources(ctx)
	if err != nil {
		return err
	}
	parser, err := input.New(r.Config)
	if err != nil {
		return err
	}
	defer parser.Close()
	settings, err := r.surveyConfig(ctx)
	if err != nil {
		return err
	}
	settings.Machine.Parse = parser.Parse
	if r.has(r.Names().Control()) {
		erased, err := erasures.Read(ctx, r.Cluster, r.Names().Control())
		if err != nil {
			return err
		}
		settings.Machine.Erasures = func() *erasure.Register { return erased }
	}
	r.survey = rebuild.NewSurvey(settings, sources, facts.add)
	for _, step := range []func(context.Context) error{r.takeLedgers, r.takeLetters, r.takeOutcomes} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return r.takeRecords(ctx, parser, sources)
}

func (r *recovery) surveyConfig(ctx context.Context) (rebuild.Config, error) {
	settings := r.Config
	own, noted := r.notes.Ledger()
	survey := rebuild.Config{
		Now: time.Now(), From: r.request.From, Shards: r.shards, RememberFor: settings.RememberFor.Std(), Seed: rand.Uint64(),
		FromStart: !settings.Start.Latest && settings.Start.At.IsZero(), Moved: !noted || own.Cluster != r.Cluster.ID,
		Machine: shard.Config{
			Ordering: shard.Ordering(settings.Ordering), Scope: settings.OrderScope, OnReject: shard.RejectPolicy(settings.OnReject),
			Home: func(e event.Event, partitions int32) int32 {
				return topics.Home(settings.Partitioner, topics.Route(e), partitions)
			},
			EffectWithin:  (settings.Target.Timeout + settings.Target.Settle).Std(),
			IdempotentFor: settings.Target.IdempotentFor.Std(), HasLookup: settings.Target.HasLookup(),
			JobWithin: settings.Target.JobWithin(), ByArrival: settings.Fields.ByArrival(),
		},
	}
	if own.Checking != nil && survey.Now.Before(own.Checking.Until) {
		// What the last recovery could not know, this one cannot either.
		survey.Moved = true
	}
	if settings.Target.URL == "" {
		// The target is a Go function, whose events remove nothing.
		return survey, nil
	}
	operations, err := target.NewPreviewer(settings.Name, settings.Target)
	if err == nil && operations.HasRemovals() {
		survey.HasRemovals = true
		survey.Machine.Effect = func(request event.Request) event.Effect { return operations.Effect(ctx, request) }
	}
	return survey, err
}

// sources lists what the shards will read.
func (r *recovery) sources(ctx context.Context) ([]rebuild.Source, error) {
	described := func(name string) driver.Topic { return driver.Topic{Name: name, ID: r.topics[name].ID} }
	topology := driver.Topology{Shards: r.shards, Commands: described(r.Names().Commands())}
	for _, lane := range r.Config.LaneTopics() {
		topology.Lanes = append(topology.Lanes, driver.Lane{Topic: described(lane), Forward: described(r.Names().Forward(lane)), Partitions: r.topics[lane].Partitions()})
	}
	starts, ends := map[string]kafka.Offsets{}, map[string]kafka.Offsets{}
	var sources []rebuild.Source
	for number := range r.shards {
		for _, feed := range topology.Feeds(number) {
			topic, partition := feed.Source.Topic, feed.Source.Partition
			if ends[topic] == nil && r.has(topic) {
				var startErr, endErr error
				starts[topic], startErr = r.Cluster.StartOffsets(ctx, topic)
				ends[topic], endErr = r.Cluster.EndOffsets(ctx, topic)
				if err := cmp.Or(startErr, endErr); err != nil {
					return nil, err
				}
			}
			sources = append(sources, rebuild.Source{Feed: feed, Start: starts[topic][partition], End: ends[topic][partition]})
		}
	}
	return sources, nil
}

func (r *recovery) passOver(err error) {
	r.say("warning: " + err.Error())
}

func (r *recovery) takeLetters(ctx context.Context) error {
	for _, topic := range slices.DeleteFunc(r.Names().Letters(), func(topic string) bool { return !r.has(topic) }) {
		letters, err := dlt.Read(ctx, r.Cluster, topic, dlt.Query{Bodies: true, Foreign: r.passOver})
		if err != nil {
			return err
		}
		for _, letter := range letters {
			r.survey.TakeLetter(letter.Shard, letter.Letter)
		}
		r.report.Letters += len(letters)
	}
	return nil
}

func (r *recovery) takeOutcomes(ctx context.Context) error {
	topic := r.Names().Outcomes()
	if !r.has(topic) {
		return nil
	}
	r.say("reading " + topic)
	_, err := r.Cluster.Read(ctx, topic, nil, func(record *kgo.Record) error {
		if record.Value == nil {
			r.survey.TakeOutcome(record.Partition, event.Outcome{Key: string(record.Key)})
			return nil
		}
		outcome, err := wire.DecodeOutcome(record)
		if err == nil && outcome.State != event.Received {
			r.report.Outcomes++
			r.survey.TakeOutcome(record.Partition, outcome)
		}
		return r.PassOverForeign(err)
	})
	return err
}

func (r *recovery) takeRecords(ctx context.Context, parser *input.Parser, sources []rebuild.Source) error {
	r.say("reading " + strings.Join(r.Config.LaneTopics(), ", "))
	for _, source := range sources {
		feed := source.Feed
		if feed.Kind == shard.CommandSource {
			continue
		}
		visit := func(read *kgo.Record) error {
			record := wire.FromKafka(read)
			input := shard.Input{Offset: read.Offset, Record: &record}
			if feed.Kind == shard.ForwardSource {
				forwarded, err := wire.DecodeForwarded(read)
				if err != nil {
					return r.PassOverForeign(err)
				}
				record, input.After = forwarded.Record, forwarded.After
			}
			if record.Value == nil {
				return nil
			}
			reading, err := parser.Read(ctx, &record)
			if err == nil && !reading.Ignored() {
				r.survey.TakeRecord(feed.Source, input, reading.Event, reading.Fault == nil)
			}
			return err
		}
		if err := r.Cluster.ReadRange(ctx, feed.Source.Topic, feed.Source.Partition, r.survey.ReadFrom(feed.Source), source.End, visit); err != nil {
			return fmt.Errorf("looking for events without an outcome: %w", err)
		}
	}
	return nil
}
