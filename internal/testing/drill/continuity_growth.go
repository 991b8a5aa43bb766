package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/demo/traffic"
	"github.com/eoio/eoio/internal/testing/rig"
)

const (
	growthRate = 200
	growthWait = 10 * time.Second
)

var growthRow = row{"growth", "32 to 48 at 200 events/s: longest silence of a customer, beyond `--wait`", "15 s", measureGrowth}

// measureGrowth grows the retailer's pipeline, with two instances and a producer that notices half-way through the wait.
func measureGrowth(ctx context.Context, s *site) (_ figure, err error) {
	const goal, latency, margin = 15 * time.Second, 120 * time.Millisecond, 5 * time.Second
	p, err := s.busyPipeline(ctx, "growth", func(settings *rig.Config) { settings.Target.MaxInFlight = 64 })
	if err != nil {
		return figure{}, err
	}
	defer p.closeWithERP(&err)
	p.erp.ChangeFaults(func(faults *simerp.Faults) { faults.Latency = latency })
	for range 2 {
		if _, err := p.startReady(ctx); err != nil {
			return figure{}, err
		}
	}
	began := time.Now()
	due := func(number int) time.Time { return began.Add(time.Duration(number) * time.Second / growthRate) }
	var took time.Duration
	err = p.underLoad(ctx, func(number int) bool { return !time.Now().Before(due(number)) }, func(ctx context.Context) error {
		if err := duration.Sleep(ctx, margin); err != nil {
			return err
		}
		asked := time.Now()
		if err := p.growTo(ctx, 48, growthWait); err != nil {
			return err
		}
		took = time.Since(asked)
		// The ERP keeps its latency until all that waited for the growth is booked.
		return p.until(ctx, "the backlog to clear", func() bool { return time.Since(asked) > took+margin && p.waiting() < growthRate })
	})
	if err != nil {
		return figure{}, err
	}
	silence := p.longestSilence(due)
	text := fmt.Sprintf("%.1f s, with nothing taken off for a `--wait` of %s. The command took %.0f s", silence.Seconds(), growthWait, took.Seconds())
	return figure{text, silence-growthWait <= goal}, nil
}

// growTo runs the command, and has the producer notice the new partitions when half of the wait has passed.
func (p *pipeline) growTo(ctx context.Context, partitions int, wait time.Duration) error {
	job, err := p.Begin(ctx, "topics", "grow", "--partitions", fmt.Sprint(partitions), "--wait", wait.String())
	if err != nil {
		return err
	}
	defer job.Kill()
	if err := p.until(ctx, "the lanes to grow", func() bool { return !job.Running() || strings.Contains(job.Output(), "left for the producers") }); err != nil {
		return err
	}
	defer time.AfterFunc(wait/2, p.producer.ForceMetadataRefresh).Stop()
	if code := job.Wait(); code != 0 {
		return fmt.Errorf("the growth exited with %d:\n%s", code, job.Output())
	}
	return nil
}

// longestSilence is the longest time for which some customer had an event waiting and got nothing booked.
// due says when each event of the stream, which has one for each order, was published.
func (p *pipeline) longestSilence(due func(number int) time.Time) (longest time.Duration) {
	served, number := map[string]time.Time{}, 0
	for e := range traffic.Generate(p.stream) {
		booked := p.erp.Books().Order(e.Order)[0].At
		longest = max(longest, min(booked.Sub(due(number)), booked.Sub(served[e.Customer])))
		served[e.Customer] = booked
		number++
	}
	return longest
}
