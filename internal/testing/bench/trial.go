package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/demo/checker"
	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/testing/rig"
)

// workload is what a system is given.
type workload struct {
	backlog
	ordering string
	calls    int
	// batch is the most events in one of eoio's calls, if it sends batches.
	batch  int
	faults simerp.Faults
}

// atOnce is the most events that can be under way.
func (w workload) atOnce() int { return w.calls * max(w.batch, 1) }

// trial is one system at work, with a consumer group and an ERP of its own.
type trial struct {
	*bench
	workload
	system      system
	topic, name string
	dir, listen string
	erp         *simerp.Server
	// process is nil while the system is stopped, and held unless the ERP is holding its calls.
	process *process
	held    chan struct{}
}

func (b *bench) newTrial(e entrant, topic string) (_ *trial, err error) {
	t := &trial{bench: b, workload: e.workload, system: e.system, topic: topic, name: b.newName()}
	t.dir = filepath.Join(b.work, t.name)
	if t.listen, err = rig.FreeAddress(); err != nil {
		return nil, err
	}
	if err := os.Mkdir(t.dir, 0o700); err != nil {
		return nil, err
	}
	t.erp, err = simerp.Listen("127.0.0.1:0", simerp.Options{Seed: 1, Faults: t.faults})
	return t, err
}

func (t *trial) kill() {
	if t.process != nil {
		t.process.kill()
	}
	t.release()
}

func (t *trial) close(ctx context.Context) error {
	t.kill()
	t.erp.Close()
	return errors.Join(t.remove(context.WithoutCancel(ctx), t.name), os.RemoveAll(t.dir))
}

// withTrial starts a system on a topic, calls use, and cleans up.
func (b *bench) withTrial(ctx context.Context, e entrant, topic string, use func(*trial) error) error {
	t, err := b.newTrial(e, topic)
	if err != nil {
		return err
	}
	if err = t.start(ctx); err == nil {
		err = use(t)
	}
	if err = errors.Join(err, t.close(ctx)); err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	return nil
}

func (t *trial) start(ctx context.Context) error {
	arguments, err := t.system.command(ctx, t)
	if err == nil {
		t.process, err = startProcess(t.dir, arguments)
	}
	return err
}

// await samples the system's memory until done says so. It gives up when the books have stood still for long.
func (t *trial) await(ctx context.Context, done func(documents int) bool) error {
	const patience = 90 * time.Second
	for moved, before := time.Now(), 0; ; {
		documents := t.erp.Books().Len()
		if documents > before {
			moved, before = time.Now(), documents
		}
		if err := t.process.sample(); err != nil || done(documents) {
			return err
		}
		if time.Since(moved) > patience {
			return t.process.explain(fmt.Sprintf("the books have stayed at %d documents for %s", documents, patience))
		}
		if err := duration.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// reading is the counters at one moment.
type reading struct {
	documents   int
	cpu, broker time.Duration
}

func (t *trial) read() (reading, error) {
	cpu, err := cpuTime(t.process.command.Process.Pid)
	broker, brokerErr := cpuTime(t.brokerPID)
	return reading{t.erp.Books().Len(), cpu, broker}, errors.Join(err, brokerErr)
}

// readAfter takes a reading once the time has passed or the books have reached the limit.
func (t *trial) readAfter(ctx context.Context, length time.Duration, limit int) (reading, error) {
	end := time.Now().Add(length)
	if err := t.await(ctx, func(documents int) bool { return documents >= limit || time.Now().After(end) }); err != nil {
		return reading{}, err
	}
	return t.read()
}

// microsecondsSince returns the CPU time for one event, of the system and of the broker.
func (r reading) microsecondsSince(start reading) (own, broker float64) {
	events := float64(r.documents - start.documents)
	return float64((r.cpu - start.cpu).Microseconds()) / events, float64((r.broker - start.broker).Microseconds()) / events
}

// check ends a system's work, and judges its books.
func (t *trial) check(ctx context.Context) error {
	t.kill()
	if err := t.erp.WaitIdle(ctx); err != nil {
		return err
	}
	options := checker.Options{ByOrder: t.ordering == "order", Cap: t.calls}
	if report := checker.CheckERP(slices.Values(t.reached()), t.erp.ERP, options); !report.OK() {
		return fmt.Errorf("the books break a promise:\n%s", report)
	}
	return nil
}

// reached returns each customer's events up to its last booked one. What is missing of those is lost.
func (t *trial) reached() (reached []checker.Sent) {
	booked, left := map[string]bool{}, map[string]int{}
	for document := range t.erp.Books().All() {
		if !booked[document.Order] {
			booked[document.Order] = true
			left[document.Customer]++
		}
	}
	for sent := range t.sent() {
		if len(left) == 0 {
			break
		}
		if left[sent.Customer] == 0 {
			continue
		}
		reached = append(reached, sent)
		if booked[sent.Order] {
			if left[sent.Customer]--; left[sent.Customer] == 0 {
				delete(left, sent.Customer)
			}
		}
	}
	if t.ordering == "order" {
		// The last orders to start may have overtaken others that had not.
		for i := max(len(reached)-2*t.atOnce(), 0); i < len(reached); i++ {
			reached[i].Expect = checker.Optional
		}
	}
	return reached
}
