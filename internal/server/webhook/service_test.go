package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/format/wire"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/testing/kafkatest"
	"github.com/eoio/eoio/topics"
)

// pipeline has an outcome topic that the test writes, and one endpoint.
type pipeline struct {
	Operator
	t     *testing.T
	names topics.Names
	// status is what the receiver answers for the customer "picky".
	status atomic.Int32

	mutex sync.Mutex
	keys  []string
}

func newPipeline(t *testing.T) *pipeline {
	t.Parallel()
	settings := config.Named(kafkatest.Name(t))
	settings.Kafka.Brokers, settings.Partitions = kafkatest.Brokers(t), 1
	cluster, err := kafka.Connect(t.Context(), settings.Kafka, nil)
	must(t, err)
	t.Cleanup(cluster.Close)
	_, err = topics.Create(t.Context(), cluster, &settings)
	must(t, err)
	p := &pipeline{Operator: Operator{Cluster: cluster, Config: &settings, Actor: "ops", Reason: "test"}, t: t, names: topics.Names(settings.Name)}
	p.status.Store(http.StatusOK)
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	settings.Webhooks = []config.Webhook{*testSettings()}
	settings.Webhooks[0].URL = server.URL
	return p
}

func (p *pipeline) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct{ Data event.Outcome }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		p.t.Error(err)
	}
	if status := int(p.status.Load()); body.Data.CustomerID == "picky" && status != http.StatusOK {
		w.WriteHeader(status)
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.keys = append(p.keys, body.Data.Key)
}

func (p *pipeline) start(started time.Time) (metrics *prometheus.Registry, stop func()) {
	ctx, cancel := context.WithCancel(p.t.Context())
	metrics = prometheus.NewRegistry()
	endpoints, err := New(p.Config, Options{slog.New(slog.NewTextHandler(p.t.Output(), nil)), metrics, started})
	if err != nil {
		p.t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { endpoints.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	p.t.Cleanup(stop)
	return metrics, stop
}

func (p *pipeline) record(partition int32, customer, key string, at time.Time) *kgo.Record {
	record := wire.EncodeOutcome(event.Outcome{Key: key, CustomerID: customer, OrderID: key, State: event.Confirmed, At: at})
	record.Topic, record.Partition, record.Timestamp = p.names.Outcomes(), partition, at
	return record
}

func (p *pipeline) transact(end kgo.TransactionEndTry, records ...*kgo.Record) {
	client, err := p.Cluster.NewClient(kgo.TransactionalID(p.Config.Name))
	must(p.t, err)
	defer client.Close()
	must(p.t, client.BeginTransaction())
	must(p.t, kafka.Produce(p.t.Context(), client, records...))
	must(p.t, kafka.EndTransaction(p.t.Context(), client, end, records[0].Topic, records[0].Partition))
}

func (p *pipeline) confirm(customer, key string) {
	p.transact(kgo.TryCommit, p.record(0, customer, key, time.Now()))
}

func (p *pipeline) await(check func() (state string, ok bool)) {
	p.t.Helper()
	deadline := time.Now().Add(45 * time.Second)
	for state, ok := check(); !ok; state, ok = check() {
		if time.Now().After(deadline) {
			p.t.Fatal("still " + state)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// expect waits for a state, and for exactly these deliveries since the last call.
func (p *pipeline) expect(state State, keys ...string) (status Status) {
	p.t.Helper()
	p.await(func() (string, bool) {
		all, err := ReadStatus(p.t.Context(), p.Cluster, p.Config)
		must(p.t, err)
		status = all[0]
		p.mutex.Lock()
		defer p.mutex.Unlock()
		got := p.keys
		ok := status.State == state && (state != StateActive || status.LagRecords == 0) && slices.Equal(got, keys)
		if ok {
			p.keys = nil
		}
		return fmt.Sprintf("%+v after %q, want %s after %q", status, got, state, keys), ok
	})
	return status
}

// gauge is negative for a series that is not exported.
func (p *pipeline) gauge(metrics *prometheus.Registry, name string) float64 {
	families, err := metrics.Gather()
	must(p.t, err)
	for _, family := range families {
		if family.GetName() == name {
			return family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	return -1
}

func (p *pipeline) awaitGauge(metrics *prometheus.Registry, name string, want float64) {
	p.t.Helper()
	p.await(func() (string, bool) { got := p.gauge(metrics, name); return fmt.Sprint(name, " ", got), got == want })
}

func TestANewEndpointGetsWhatWasCommittedSinceTheServiceStarted(t *testing.T) {
	p := newPipeline(t)
	started := time.Now().Add(-time.Minute)
	p.transact(kgo.TryCommit, p.record(0, "a", "history", started.Add(-time.Second)), p.record(0, "a", "first", started))
	p.expect(StateNew)
	metrics, _ := p.start(started)
	junk, tombstone := &kgo.Record{Topic: p.names.Outcomes(), Key: []byte("k"), Value: []byte("junk")}, &kgo.Record{Topic: p.names.Outcomes(), Key: []byte("k")}
	p.transact(kgo.TryCommit, junk, tombstone, p.record(0, "a", "second", time.Now()))
	p.transact(kgo.TryAbort, p.record(0, "a", "aborted", time.Now()))
	p.expect(StateActive, "first", "second")
	p.awaitGauge(metrics, "eoio_webhook_lag_records", 0)
}

func TestThePlaceOutlastsARestartAndTheGroupsOffsets(t *testing.T) {
	p := newPipeline(t)
	p.status.Store(http.StatusInternalServerError)
	metrics, stop := p.start(time.Now().Add(-5 * 24 * time.Hour))
	p.transact(kgo.TryCommit, p.record(0, "picky", "p1", time.Now().Add(-4*24*time.Hour)))
	p.confirm("a", "a1")
	if status := p.expect(StateFailing, "a1"); status.OldestKey != "p1" || !status.CompactionRisk || status.Failure != "answered 500 Internal Server Error" {
		t.Errorf("the status is %+v", status)
	}
	p.awaitGauge(metrics, "eoio_webhook_compaction_risk", 1)
	stop()
	p.awaitGauge(metrics, "eoio_webhook_lag_seconds", -1)
	p.status.Store(http.StatusOK)
	_, stop = p.start(time.Now())
	p.expect(StateActive, "p1")
	stop()

	p.confirm("a", "a2")
	deleted, err := p.Cluster.Admin.DeleteGroup(t.Context(), p.names.WebhookGroup("shop"))
	must(t, err)
	must(t, deleted.Err)
	p.start(time.Now().Add(time.Second))
	p.expect(StateActive, "a2")
}

func TestGoneTurnsTheEndpointOffUntilAnOperatorActs(t *testing.T) {
	p := newPipeline(t)
	p.status.Store(http.StatusGone)
	_, stop := p.start(time.Now())
	p.confirm("picky", "p1")
	p.expect(StateDisabled)
	stop()
	p.status.Store(http.StatusOK)
	p.confirm("picky", "p2")
	metrics, stop := p.start(time.Now())
	p.awaitGauge(metrics, "eoio_webhook_disabled", 1)
	p.expect(StateDisabled)
	_, err := p.Enable(t.Context(), "shop")
	must(t, err)
	p.expect(StateActive, "p1", "p2")

	_, err = p.Disable(t.Context(), "shop")
	must(t, err)
	stop()
	// A second request must not undo the first.
	for _, from := range []time.Time{{}, time.Now()} {
		result, err := p.Redeliver(t.Context(), "shop", Period{From: from})
		if must(t, err); result.Running {
			t.Errorf("on a stopped service: %+v", result)
		}
	}
	p.start(time.Now())
	p.expect(StateActive, "p1", "p2")

	var audited []string
	_, err = p.Cluster.Read(t.Context(), p.names.Audit(), nil, func(record *kgo.Record) error {
		entry, err := wire.DecodeAudit(record)
		audited = append(audited, fmt.Sprint(entry.Actor, " ", entry.Action))
		return err
	})
	want := []string{"eoio webhook-disable", "ops webhook-enable", "ops webhook-disable", "ops webhook-redeliver", "ops webhook-redeliver"}
	if must(t, err); !slices.Equal(audited, want) {
		t.Errorf("audited %q, want %q", audited, want)
	}
}

func TestOneInstanceSendsAndFollowsACustomerToAnAddedPartition(t *testing.T) {
	p := newPipeline(t)
	p.status.Store(http.StatusInternalServerError)
	first, stopFirst := p.start(time.Now())
	p.confirm("picky", "in the parent")
	p.expect(StateFailing)
	second, stopSecond := p.start(time.Now())
	p.await(func() (string, bool) {
		groups, err := p.Cluster.Admin.DescribeGroups(t.Context(), p.names.WebhookGroup("shop"))
		group := groups[p.names.WebhookGroup("shop")]
		return fmt.Sprint(group, err), group.State == "Stable" && len(group.Members) == 2
	})
	_, err := p.Cluster.Admin.UpdatePartitions(t.Context(), 2, p.names.Outcomes())
	must(t, err)
	_, err = p.Cluster.EndOffsets(t.Context(), p.names.Outcomes(), 1)
	must(t, err)
	p.transact(kgo.TryCommit, p.record(1, "picky", "in the child", time.Now()), p.record(1, "a", "a1", time.Now()))
	if status := p.expect(StateFailing, "a1"); status.FailingCustomers != 1 {
		t.Errorf("the child's message was tried before the parent's was delivered: %+v", status)
	}
	const lag = "eoio_webhook_lag_records"
	p.await(func() (string, bool) { return "not one owner", (p.gauge(first, lag) < 0) != (p.gauge(second, lag) < 0) })
	if p.gauge(first, lag) >= 0 {
		stopFirst()
	} else {
		stopSecond()
	}
	p.status.Store(http.StatusOK)
	p.expect(StateActive, "in the parent", "in the child")
}

func TestARedeliveryWithAnEndSendsAndCountsOnlyItsPeriod(t *testing.T) {
	p := newPipeline(t)
	hoursAgo := func(hours time.Duration) time.Time { return time.Now().Add(-hours * time.Hour) }
	unwanted := wire.EncodeOutcome(event.Outcome{Key: "stale", CustomerID: "a", OrderID: "stale", State: event.Stale})
	unwanted.Topic, unwanted.Timestamp = p.names.Outcomes(), hoursAgo(5)
	must(t, kafka.Produce(t.Context(), p.Cluster.Client,
		p.record(0, "a", "before", hoursAgo(7)), p.record(0, "a", "within", hoursAgo(5)), unwanted, p.record(0, "a", "after", hoursAgo(3))))
	_, stop := p.start(hoursAgo(8))
	p.expect(StateActive, "before", "within", "after")
	stop()
	p.confirm("a", "owed")
	if _, err := p.Redeliver(t.Context(), "shop", Period{hoursAgo(4), hoursAgo(6)}); !errors.Is(err, ErrEmptyPeriod) {
		t.Errorf("a period that runs backwards: %v", err)
	}
	result, err := p.Redeliver(t.Context(), "shop", Period{hoursAgo(6), hoursAgo(4)})
	if must(t, err); result.Notifications != (Count{Count: 1}) {
		t.Errorf("the result is %+v", result)
	}
	if status := p.expect(StateStopped); status.Owed != (Count{Count: 2}) {
		t.Errorf("the status is %+v", status)
	}
	p.start(time.Now())
	p.expect(StateActive, "within", "owed")
}
