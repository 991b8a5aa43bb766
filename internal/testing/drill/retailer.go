package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/demo/traffic"
	"github.com/eoio/eoio/internal/testing/rig"
)

type retailer struct {
	Outage time.Duration `default:"3m" help:"How long the target answers 503. The goals scale with it."`
	Window bool          `help:"Declare the outage as a maintenance window, and demand no failed call and no alert. Needs promtool."`
}

const (
	retailerRate    = 200
	retailerLatency = 120 * time.Millisecond
	retailerCalls   = 64
	// retailerLead is the normal running before the outage.
	retailerLead = 10 * time.Second
	// backEarly lets the drill, which wakes at the same moment as a window ends, be the first.
	backEarly = 250 * time.Millisecond
)

// Run drills both set-ups at once, since each mostly waits for the target.
func (r *retailer) Run(ctx context.Context, s *site) error {
	var drills errgroup.Group
	drills.Go(func() error { return r.drill(ctx, s, "partition", 64, r.Outage*10/3) })
	drills.Go(func() error { return r.drill(ctx, s, "customer", 32, r.Outage*5/6) })
	return drills.Wait()
}

func (r *retailer) drill(ctx context.Context, s *site, ordering string, partitions int, goal time.Duration) (err error) {
	const window = 24 * time.Hour
	erp, err := simerp.Listen("127.0.0.1:0", simerp.Options{Faults: simerp.Faults{Latency: retailerLatency}, IdempotentFor: window})
	if err != nil {
		return err
	}
	defer erp.Close()
	stream := traffic.Options{Seed: 1, Endless: true, Customers: 5000, Versions: 4, BodyBytes: 8 << 10}
	p, err := s.newPipeline(ctx, rig.Config{
		Name: "retailer-" + ordering, Partitions: partitions, Ordering: ordering,
		Target: rig.Target{Method: http.MethodPatch, MaxInFlight: retailerCalls, IdempotentFor: window},
	}, erp, stream)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	instance, err := p.startReady(ctx)
	if err != nil {
		return err
	}
	if err := p.AwaitVerdict(ctx, "ok"); err != nil {
		return err
	}
	run := r.live
	if r.Window {
		run = func(ctx context.Context, p *pipeline, down time.Time) (time.Duration, error) {
			return r.liveWithWindow(ctx, p, instance, down, filepath.Join(s.dir, p.Config.Name))
		}
	}
	caughtUp, err := run(ctx, p, time.Now().Add(retailerLead).Truncate(time.Second))
	if err != nil {
		return err
	}
	p.stream.Endless, p.stream.Events = false, int(p.produced.Load())
	if err := p.verdict(ctx); err != nil {
		return err
	}
	parked, err := p.ReadTopic(ctx, p.Config.Name+".dlt")
	if err != nil {
		return err
	}
	fmt.Printf("%s: %d partitions caught up %.0f s after the outage (goal %.0f s), with %d dead letters\n",
		p.Config.Name, partitions, caughtUp.Seconds(), goal.Seconds(), len(parked))
	if caughtUp > goal || len(parked) > 0 {
		return fmt.Errorf("%s missed its goal", p.Config.Name)
	}
	return nil
}

func (r *retailer) liveWithWindow(ctx context.Context, p *pipeline, instance *rig.Instance, down time.Time, dir string) (time.Duration, error) {
	p.Config.More += rig.Window(down, r.Outage, time.UTC)
	if err := errors.Join(instance.Deliver(nil), instance.AwaitReloads(ctx, "applied", 1)); err != nil {
		return 0, err
	}
	recording := p.Record(ctx)
	caughtUp, err := r.live(ctx, p, down)
	if err = errors.Join(err, recording.CheckQuiet(ctx, dir)); err != nil {
		return 0, err
	}
	if failed := p.erp.Stats().Failed; failed > 0 {
		return 0, fmt.Errorf("%d calls of %s failed in spite of the window", failed, p.Config.Name)
	}
	fmt.Printf("%s: no call failed, and no alert was pending or firing\n", p.Config.Name)
	return caughtUp, nil
}

// live returns how long after the outage the backlog was below one second of traffic, which flows all the while.
func (r *retailer) live(ctx context.Context, p *pipeline, down time.Time) (caughtUp time.Duration, err error) {
	began := time.Now()
	work, working := errgroup.WithContext(ctx)
	work.Go(func() error {
		return p.produce(working, func(number int) bool { return float64(number) < time.Since(began).Seconds()*retailerRate })
	})
	work.Go(func() error {
		defer p.ended.Store(true)
		if err := duration.Sleep(working, time.Until(down)); err != nil {
			return err
		}
		p.erp.ChangeFaults(func(faults *simerp.Faults) { faults.Down = true })
		if err := duration.Sleep(working, time.Until(down.Add(r.Outage-backEarly))); err != nil {
			return err
		}
		p.erp.ChangeFaults(func(faults *simerp.Faults) { faults.Down = false })
		log.Printf("%s: the target is back, with %d events waiting", p.Config.Name, p.waiting())
		back := time.Now()
		err := p.until(working, "the backlog to clear", func() bool { return p.waiting() < retailerRate })
		caughtUp = time.Since(back)
		return err
	})
	err = work.Wait()
	return caughtUp, err
}
