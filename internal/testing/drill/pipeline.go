package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/demo/checker"
	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/demo/traffic"
	"github.com/eoio/eoio/internal/testing/rig"
)

// patience is how long a drill waits for something that shows no progress.
const patience = 4 * time.Minute

// pipeline is one pipeline with its ERP and its producer.
type pipeline struct {
	*rig.Rig
	erp      *simerp.Server
	stream   traffic.Options
	producer *kgo.Client
	produced atomic.Int64
	// ended stops an endless stream.
	ended atomic.Bool
}

// newPipeline fills in the brokers and the target's address, and creates the topics.
func (s *site) newPipeline(ctx context.Context, config rig.Config, erp *simerp.Server, stream traffic.Options) (*pipeline, error) {
	config.Kafka.Brokers, config.Target.URL, config.Target.Document = s.brokers, cmp.Or(config.Target.URL, erp.OrderURL()), "documentNumber"
	r, err := rig.New(s.binary, filepath.Join(s.dir, config.Name), config)
	if err != nil {
		return nil, err
	}
	p := &pipeline{Rig: r, erp: erp, stream: stream}
	if result, err := r.Command(ctx, "topics", "create"); err != nil || result.ExitCode != 0 {
		return nil, errors.Join(err, fmt.Errorf("creating the topics: %s", result), r.Close())
	}
	// The producer must outlast every broker fault, or the checker would miss events that were never published.
	p.producer, err = kgo.NewClient(kgo.SeedBrokers(s.brokers...), kgo.UnknownTopicRetries(-1),
		kgo.MetadataMinAge(200*time.Millisecond), kgo.MetadataMaxAge(time.Second))
	return p, err
}

func (p *pipeline) close() error {
	p.producer.Close()
	return p.Close()
}

func (p *pipeline) startReady(ctx context.Context) (*rig.Instance, error) {
	instance, err := p.Start()
	if err != nil {
		return nil, err
	}
	return instance, awaitReady(ctx, instance)
}

func awaitReady(ctx context.Context, instance *rig.Instance) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return instance.AwaitReady(ctx)
}

// waiting counts the events produced and not booked, in a stream without duplicates or stale versions.
func (p *pipeline) waiting() int { return int(p.produced.Load()) - p.erp.Books().Len() }

// produce publishes the stream, holding each event back until allowed says that its number, from 0, is due.
func (p *pipeline) produce(ctx context.Context, allowed func(number int) bool) error {
	paced := func(yield func(traffic.Event) bool) {
		for e := range traffic.Generate(p.stream) {
			for !allowed(int(p.produced.Load())) {
				if duration.Sleep(ctx, 20*time.Millisecond) != nil {
					return
				}
			}
			if p.ended.Load() || !yield(e) {
				return
			}
			p.produced.Add(1)
		}
	}
	return traffic.Produce(ctx, p.producer, p.Config.Name, paced)
}

// until polls a condition, and fails when the books have stood still for too long.
func (p *pipeline) until(ctx context.Context, what string, done func() bool) error {
	for moved, before := time.Now(), -1; !done(); {
		if documents := p.erp.Books().Len(); documents != before {
			moved, before = time.Now(), documents
		}
		if time.Since(moved) > patience {
			status, _ := p.Command(ctx, "status")
			return fmt.Errorf("waiting for %s: the books have stayed at %d documents for %s\n%s", what, before, patience, status.Stdout)
		}
		if err := duration.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// verdict waits until nothing is unread or open, stops the instances, and judges the books.
func (p *pipeline) verdict(ctx context.Context) error {
	err := p.until(ctx, "everything to be dealt with", func() bool { return p.drained(ctx) || duration.Sleep(ctx, time.Second) != nil })
	if err != nil {
		return err
	}
	landing, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	checker.Await(landing, traffic.Sent(p.stream), p.erp.ERP, p.checks())
	for _, instance := range p.Instances() {
		if code, err := instance.Terminate(ctx); err != nil || code != 0 {
			return errors.Join(err, fmt.Errorf("%s exited with %d on SIGTERM", instance.Name, code))
		}
	}
	if err := p.erp.WaitIdle(ctx); err != nil {
		return err
	}
	report := p.judge()
	fmt.Printf("%s: %s\n", p.Config.Name, report)
	if !report.OK() {
		return fmt.Errorf("the books of %s break a promise", p.Config.Name)
	}
	return nil
}

func (p *pipeline) checks() checker.Options {
	return checker.Options{ByOrder: p.Config.Ordering == "order", Cap: p.Config.Target.MaxInFlight}
}

func (p *pipeline) judge() checker.Report {
	return checker.CheckERP(traffic.Sent(p.stream), p.erp.ERP, p.checks())
}

func (p *pipeline) drained(ctx context.Context) bool {
	if lag, err := p.Lag(ctx); err != nil || lag > 0 {
		return false
	}
	for _, instance := range p.Instances() {
		metrics, err := instance.Metrics(ctx)
		if err != nil {
			return false
		}
		for _, gauge := range []string{"eoio_parked_events", "eoio_unknown_events"} {
			if open, _ := metrics.Sum(gauge); open > 0 {
				return false
			}
		}
	}
	return true
}
