package main

import (
	"context"
	"fmt"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/demo/checker"
	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/demo/traffic"
)

// compareFaults runs each system once, since it reports counts and not speeds.
func compareFaults(ctx context.Context, b *bench) error {
	w := workload{
		backlog: orders(8, 10_000), ordering: "partition", calls: 8,
		faults: simerp.Faults{Latency: 5 * time.Millisecond, Unanswered: 0.01, Silence: simerp.Drop},
	}
	w.stream.Versions, w.stream.Customers = 4, 200
	topic, err := b.sharedTopic(ctx, w.backlog)
	if err != nil {
		return err
	}
	results := newTable("10,000 events, 1% of replies lost after the commit, one kill -9",
		"lost", "second effects", "out of customer order", "versions gone back")
	for _, e := range b.chosen(w.givenTo(eoio, streams, parallelClient, bare)) {
		err := b.withTrial(ctx, e, topic, func(t *trial) error {
			report, err := t.survive(ctx)
			if err != nil {
				return err
			}
			var counts []float64
			for _, name := range []checker.Name{checker.NothingLost, checker.NoSecondEffect, checker.CustomerOrder, checker.VersionsForward} {
				counts = append(counts, float64(report.Violations(name)))
			}
			results.add(e.name, counts...)
			if e.name == eoio.name && !report.OK() {
				return fmt.Errorf("the books break a promise:\n%s", report)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	results.print()
	return nil
}

func (t *trial) survive(ctx context.Context) (checker.Report, error) {
	if err := t.await(ctx, func(documents int) bool { return documents >= t.stream.Events*4/10 }); err != nil {
		return checker.Report{}, err
	}
	t.process.kill()
	if err := t.start(ctx); err != nil {
		return checker.Report{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	checker.Await(waiting, traffic.Sent(t.stream), t.erp.ERP, checker.Options{})
	// A repeat of the last events may still be on its way.
	err := duration.Sleep(ctx, 2*time.Second)
	return checker.CheckERP(traffic.Sent(t.stream), t.erp.ERP, checker.Options{}), err
}
