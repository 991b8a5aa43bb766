package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/ledger"
	"github.com/eoio/eoio/internal/testing/rig"
	"github.com/eoio/eoio/topics"
)

const fewOrders, manyOrders = 50_000, 5_000_000

var (
	lossRow = row{
		"loss", "A machine lost, with a standby, until its shards call again", "70 s, the same at 5 million orders as at 50,000", measureLoss,
	}
	scaleOutRow = row{"scale-out", "Adding an instance at 5 million orders: longest silence of a shard", "2 s", measureScaleOut}
)

// relief is what one run measures: a second instance is added, and then the first is lost.
type relief struct{ warming, silence, takeover time.Duration }

// reliefs keeps the runs by their number of orders, because both rows need the large one.
var reliefs = map[int]relief{}

func measureLoss(ctx context.Context, s *site) (figure, error) {
	const goal, same = 70 * time.Second, 3 * time.Second
	small, err := s.relieve(ctx, fewOrders)
	if err != nil {
		return figure{}, err
	}
	large, err := s.relieve(ctx, manyOrders)
	text := fmt.Sprintf("%.1f s at 50,000 orders, %.1f s at 5 million", small.takeover.Seconds(), large.takeover.Seconds())
	return figure{text, max(small.takeover, large.takeover) <= goal && large.takeover-small.takeover <= same}, err
}

func measureScaleOut(ctx context.Context, s *site) (figure, error) {
	large, err := s.relieve(ctx, manyOrders)
	return figure{fmt.Sprintf("%.1f s, after %.0f s of warming", large.silence.Seconds(), large.warming.Seconds()), large.silence <= 2*time.Second}, err
}

func (s *site) relieve(ctx context.Context, orders int) (measured relief, err error) {
	if known, done := reliefs[orders]; done {
		return known, nil
	}
	p, err := s.busyPipeline(ctx, "standby", func(settings *rig.Config) { settings.More = "standbys: 1\n" })
	if err != nil {
		return measured, err
	}
	defer p.closeWithERP(&err)
	if err := p.remember(ctx, orders); err != nil {
		return measured, fmt.Errorf("seeding the ledger: %w", err)
	}
	first, err := p.startReady(ctx)
	if err != nil {
		return measured, err
	}
	log.Printf("one instance has restored %d orders", orders)
	err = p.underLoad(ctx, p.backlogged, func(ctx context.Context) (err error) {
		if measured.warming, measured.silence, err = p.addInstance(ctx); err != nil {
			return err
		}
		log.Printf("a second one has its shards after %.1f s, with a silence of %.2f s", measured.warming.Seconds(), measured.silence.Seconds())
		lost := time.Now()
		first.Kill()
		if measured.takeover, err = p.callingAgain(ctx, lost, busyPartitions); err != nil {
			return err
		}
		log.Printf("the lost instance's shards call again after %.1f s", measured.takeover.Seconds())
		// The verdict wants every instance running.
		return first.Restart()
	})
	if err == nil {
		reliefs[orders] = measured
	}
	return measured, err
}

// remember writes confirmed orders straight into the ledger, as a pipeline that has run for long would have them.
func (p *pipeline) remember(ctx context.Context, orders int) error {
	const customers, atOnce = 100_000, 10_000
	writer, err := kgo.NewClient(kgo.SeedBrokers(p.Config.Kafka.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.DefaultProduceTopic(topics.Names(p.Config.Name).Ledger()), kgo.MaxBufferedRecords(10*atOnce))
	if err != nil {
		return err
	}
	defer writer.Close()
	var written kgo.FirstErrPromise
	for first := 0; first < orders; first += atOnce {
		byShard := map[int32]map[string]*shard.Order{}
		for number := first; number < min(first+atOnce, orders); number++ {
			order := shard.NewOrder("C" + strconv.Itoa(number%customers))
			order.Applied, order.Document, order.Updated = 1, strconv.Itoa(4_500_000_000+number), time.Now()
			order.Closed = []shard.Version{{Number: 1, State: event.Confirmed, Digest: rand.Uint64()}}
			home := topics.Home(config.Murmur2, order.CustomerID, int32(p.Config.Partitions))
			if byShard[home] == nil {
				byShard[home] = map[string]*shard.Order{}
			}
			byShard[home]["earlier-"+strconv.Itoa(number)] = order
		}
		for home, remembered := range byShard {
			for _, entry := range ledger.Entries(shard.Changes{Orders: remembered}) {
				writer.Produce(ctx, &kgo.Record{Partition: home, Key: entry.Key, Value: entry.Value}, written.Promise())
			}
		}
	}
	return written.Err()
}

// addInstance returns how long a second instance took to get its half, and the longest gap between two documents of a shard meanwhile.
func (p *pipeline) addInstance(ctx context.Context) (warming, silence time.Duration, err error) {
	const calm = 2 * time.Second
	if _, err := p.callingAgain(ctx, time.Now().Add(calm), busyPartitions); err != nil {
		return 0, 0, err
	}
	added := time.Now()
	if _, err := p.Start(); err != nil {
		return 0, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !p.isEven(ctx) {
		if err := duration.Sleep(ctx, 500*time.Millisecond); err != nil {
			return 0, 0, fmt.Errorf("waiting for the shards to move: %w", err)
		}
	}
	warming = time.Since(added)
	if _, err := p.callingAgain(ctx, time.Now().Add(calm), busyPartitions); err != nil {
		return 0, 0, err
	}
	latest := map[int32]time.Time{}
	for document := range p.erp.Books().All() {
		home := topics.Home(config.Murmur2, document.Customer, int32(p.Config.Partitions))
		if document.At.After(added) {
			silence = max(silence, document.At.Sub(latest[home]))
		}
		latest[home] = document.At
	}
	return warming, silence, nil
}

// isEven reports whether each of two instances runs half of the shards, and follows the rest closely.
func (p *pipeline) isEven(ctx context.Context) bool {
	const half = busyPartitions / 2
	for _, instance := range p.Instances() {
		// An instance that does not answer yet has no series.
		metrics, _ := instance.Metrics(ctx)
		running, _ := metrics.Sum("eoio_shards_owned", rig.Label{Name: "phase", Value: "running"})
		if behind, followed := metrics.Sum("eoio_standby_lag_seconds"); running != half || followed != half || behind > half {
			return false
		}
	}
	return true
}
