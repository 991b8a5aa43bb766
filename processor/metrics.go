package processor

import (
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
	"github.com/eoio/eoio/internal/core/maintenance"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/heartbeat"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("eoio_"+name, help, labels, nil)
}

var (
	eventsTotal     = describe("events_total", "Events that this process has dealt with.", "result")
	forwardedTotal  = describe("forwarded_records_total", "Records passed to their home partition.")
	tombstonesTotal = describe("tombstones_total", "Records without a value, which were passed over.")
	lagRecords      = describe("lag_records", "Offsets not yet dealt with, forwarded records included.", "lane", "partition")
	lagSeconds      = describe("lag_seconds", "Age of the oldest record not yet dealt with.", "lane", "partition")
	parkedEvents    = describe("parked_events", "Events in the dead-letter topic, in this instance's shards.")
	parkedOldest    = describe("parked_oldest_seconds", "How long the oldest parked event has been parked.")
	rejectedEvents  = describe("rejected_events", "Events in the business-error topic, in this instance's shards.")
	rejectedOldest  = describe("rejected_oldest_seconds", "How long the oldest rejected event has waited.")
	unknownEvents   = describe("unknown_events", "Events that may or may not have taken effect, in this instance's shards.")
	unknownOldest   = describe("unknown_oldest_seconds", "How long the oldest unknown event has been unknown.")
	jobsRunning     = describe("jobs_running", "Events that the target has accepted and is working on, in this instance's shards.")
	breakerOpen     = describe("breaker_open", "1 while the circuit breaker is open or probing.")
	misconfigured   = describe("target_misconfigured", "1 while the target's answers say that its address or credentials are wrong.")
	registryDown    = describe("registry_unavailable", "1 while records wait for the schema registry.")
	pausedGauge     = describe("paused", "1 while an operator's pause holds any of this instance's shards.")
	inMaintenance   = describe("maintenance", "1 during a maintenance window.")
	lagInWindows    = describe("lag_maintenance_seconds", "The part of eoio_lag_seconds that lies in maintenance windows.", "lane", "partition")
	inFlight        = describe("target_in_flight", "Calls running, and calls without an answer that may still be running.")
	callLimit       = describe("target_call_limit", "Calls that this instance allows itself at once.")
	shardsTotal     = describe("shards", "Shards in the pipeline's layout.")
	shardsOwned     = describe("shards_owned", "This instance's shards by phase.", "phase")
	shardsStopped   = describe("shards_stopped", "Shards stopped because records vanished unread.")
	standbyRecords  = describe("standby_lag_records", "Ledger offsets that this instance's copy of another's shard lacks.", "shard")
	standbySeconds  = describe("standby_lag_seconds", "How long ago that copy was last up to date.", "shard")
	restoreLeft     = describe("restore_remaining_records", "Ledger offsets that restores have yet to read.")
)

var results = [...]string{"confirmed", "duplicate", "stale", "rejected", "skipped", "ignored"}

var verdictNames = map[event.Verdict]string{
	event.VerdictUnknown: "unknown", event.VerdictConfirmed: "confirmed", event.VerdictRetry: "retry",
	event.VerdictRejected: "rejected", event.VerdictMisconfigured: "misconfigured", event.VerdictStarted: "accepted",
}

var presenceNames = map[event.Presence]string{event.LookupFailed: "failed", event.Found: "found", event.Absent: "absent"}

// metrics reads gauges from the current owners at each scrape, so that a former owner exports nothing stale.
type metrics struct {
	processor             *Processor
	events                [len(results)]atomic.Int64
	forwarded, tombstones atomic.Int64
	commitSeconds         prometheus.Histogram
	callSeconds           prometheus.Histogram
	calls, lookups        *prometheus.CounterVec
	callsByVerdict        map[event.Verdict]prometheus.Counter
	repeatedDocuments     prometheus.Counter
	batches               batchMetrics
}

func newMetrics(p *Processor) *metrics {
	m := &metrics{
		processor: p, batches: newBatchMetrics(),
		commitSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "eoio_commit_seconds", Help: "Length of Kafka transactions.", Buckets: prometheus.ExponentialBuckets(0.001, 2, 14),
		}),
		callSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "eoio_target_call_seconds", Help: "Length of calls to the target.", Buckets: prometheus.ExponentialBuckets(0.005, 2, 15),
		}),
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "eoio_target_calls_total", Help: "Calls to the target, by what their answer meant.",
		}, []string{"result"}),
		lookups: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "eoio_lookups_total", Help: "Questions to the target about an event.",
		}, []string{"result"}),
		repeatedDocuments: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "eoio_lookup_duplicates_total", Help: "Lookups that found an event more than once.",
		}),
		callsByVerdict: map[event.Verdict]prometheus.Counter{},
	}
	for verdict, name := range verdictNames {
		m.callsByVerdict[verdict] = m.calls.WithLabelValues(name)
	}
	for _, name := range presenceNames {
		m.lookups.WithLabelValues(name)
	}
	return m
}

func (m *metrics) count(counts shard.Counts) {
	for i, count := range [len(results)]int{counts.Confirmed, counts.Duplicate, counts.Stale, counts.Rejected, counts.Skipped, counts.Ignored} {
		m.events[i].Add(int64(count))
	}
	m.forwarded.Add(int64(counts.Forwarded))
	m.tombstones.Add(int64(counts.Tombstones))
}

func (m *metrics) totals() map[string]int64 {
	totals := map[string]int64{}
	for i, result := range results {
		totals[result] = m.events[i].Load()
	}
	return totals
}

func (m *metrics) observeCall(answer event.Answer, took time.Duration) {
	if counter, sent := m.callsByVerdict[answer.Verdict]; sent {
		counter.Inc()
		m.callSeconds.Observe(took.Seconds())
	}
}

func (m *metrics) observeLookup(finding event.Finding) {
	m.lookups.WithLabelValues(presenceNames[finding.Presence]).Inc()
	if finding.Hits > 1 {
		m.repeatedDocuments.Inc()
	}
}

// Describe sends nothing, because the lag series come and go with the shards.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, collector := range []prometheus.Collector{m.commitSeconds, m.callSeconds, m.calls, m.lookups, m.repeatedDocuments, m.batches.sizes, m.batches.items} {
		collector.Collect(out)
	}
	for result, total := range m.totals() {
		out <- prometheus.MustNewConstMetric(eventsTotal, prometheus.CounterValue, float64(total), result)
	}
	out <- prometheus.MustNewConstMetric(forwardedTotal, prometheus.CounterValue, float64(m.forwarded.Load()))
	out <- prometheus.MustNewConstMetric(tombstonesTotal, prometheus.CounterValue, float64(m.tombstones.Load()))

	gauges := gaugeWriter(out)
	calls := m.processor.gate.status()
	gauges.set(breakerOpen, oneIf(calls.Breaker != gate.Closed))
	gauges.set(misconfigured, oneIf(calls.Cause == gate.CauseMisconfigured))
	gauges.set(inFlight, float64(calls.InFlight+calls.Lingering))
	gauges.set(registryDown, oneIf(m.processor.registryOutage().Reason != ""))
	gauges.set(callLimit, float64(calls.Limit))
	calendar := m.processor.tuning().calendar
	gauges.set(inMaintenance, oneIf(calendar.Covers(time.Now())))
	var shards []heartbeat.Shard
	if s := m.processor.session.Load(); s != nil {
		gauges.set(shardsTotal, float64(s.topology.Load().layout.Partitions))
		for _, standby := range s.standbys.report() {
			gauges.set(standbyRecords, float64(standby.Lag), strconv.Itoa(int(standby.Shard)))
			gauges.set(standbySeconds, float64(standby.LagSeconds), strconv.Itoa(int(standby.Shard)))
		}
		owners, _ := s.group.current()
		for _, o := range owners {
			shards = append(shards, o.status())
		}
	}
	gauges.setShards(shards)
	for _, lane := range m.processor.settings.Lanes {
		gauges.setLag(lane.Name, lane.Topic, shards, calendar)
	}
}

type gaugeWriter chan<- prometheus.Metric

func (g gaugeWriter) set(desc *prometheus.Desc, value float64, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (g gaugeWriter) setShards(shards []heartbeat.Shard) {
	sums, highest := map[*prometheus.Desc]float64{}, map[*prometheus.Desc]float64{}
	phases := map[driver.Phase]float64{}
	for _, s := range shards {
		phases[s.Phase]++
		sums[parkedEvents] += float64(s.Parked)
		sums[rejectedEvents] += float64(s.Rejected)
		sums[unknownEvents] += float64(s.Unknown)
		sums[jobsRunning] += float64(s.Jobs)
		sums[shardsStopped] += oneIf(len(s.Gaps) > 0)
		sums[restoreLeft] += float64(s.RestoreTotal - s.Restored)
		highest[parkedOldest] = max(highest[parkedOldest], oneIf(s.Parked > 0)*age(s.OldestParked))
		highest[rejectedOldest] = max(highest[rejectedOldest], oneIf(s.Rejected > 0)*age(s.OldestRejected))
		highest[unknownOldest] = max(highest[unknownOldest], oneIf(s.Unknown > 0)*age(s.OldestUnknown))
		highest[pausedGauge] = max(highest[pausedGauge], oneIf(s.Paused))
	}
	for _, desc := range []*prometheus.Desc{parkedEvents, rejectedEvents, unknownEvents, jobsRunning, shardsStopped, restoreLeft} {
		g.set(desc, sums[desc])
	}
	for _, desc := range []*prometheus.Desc{parkedOldest, rejectedOldest, unknownOldest, pausedGauge} {
		g.set(desc, highest[desc])
	}
	for _, phase := range []driver.Phase{driver.Restoring, driver.Waiting, driver.Moving, driver.Running, driver.Failing} {
		g.set(shardsOwned, phases[phase], string(phase))
	}
}

func (g gaugeWriter) setLag(name, topic string, shards []heartbeat.Shard, calendar maintenance.Calendar) {
	records, seconds := map[int32]float64{}, map[int32]float64{}
	for _, s := range shards {
		for _, source := range s.Sources {
			if source.Lane == topic {
				records[source.Partition] += float64(source.Lag)
				seconds[source.Partition] = max(seconds[source.Partition], age(source.Oldest))
			}
		}
	}
	for partition, lag := range records {
		label := strconv.Itoa(int(partition))
		g.set(lagRecords, lag, name, label)
		g.set(lagSeconds, seconds[partition], name, label)
		now := time.Now()
		oldest := now.Add(-time.Duration(seconds[partition] * float64(time.Second)))
		g.set(lagInWindows, calendar.Within(oldest, now).Seconds(), name, label)
	}
}

func age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(time.Since(since).Seconds(), 0)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
