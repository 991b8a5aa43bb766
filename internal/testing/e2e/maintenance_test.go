package e2e

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/testing/rig"
)

type windowStatus struct {
	Verdict     struct{ Level string }
	Maintenance struct {
		From, Until time.Time
		Active      bool
	}
}

// The ERP is down only while the window is seen to be on, so that a slow machine cannot fail the test.
// The retailer's drill goes by the clock.
func TestTheRetailersNightHasNoFailedCallAndNoAlert(t *testing.T) {
	t.Parallel()
	s := newScene(t, "customer", 4, simerp.Options{IdempotentFor: 24 * time.Hour, Faults: simerp.Faults{Latency: 20 * time.Millisecond}})
	s.Config.Target.Method, s.Config.Target.IdempotentFor, s.Config.Target.Timeout, s.Config.Target.Lookup = "PATCH", 24*time.Hour, time.Minute, rig.Lookup{}
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	r, first, second := s.reloader(), s.start(), s.start()
	s.awaitSharing(first, second)
	stream := versionedStream(600)

	// One instance's window holds for the other, also when that starts in the middle of it.
	from := time.Now().Add(2 * time.Second).Truncate(time.Second)
	s.Config.More = rig.Window(from, time.Hour, berlin)
	r.reload("applied", true, first)
	s.Config.More = ""
	s.produce(stream[:300])
	s.opsAwaitGauge("eoio_maintenance", 2, first, second)
	s.opsAwaitGauge("eoio_target_in_flight", 0, first, second)
	s.erp.ChangeFaults(func(faults *simerp.Faults) { faults.Down = true })
	s.produce(stream[300:500])
	s.stop(second)
	s.restart(second)
	s.awaitSharing(first, second)
	status := opsJSON[windowStatus](s, "status")
	if window := status.Maintenance; status.Verdict.Level != "paused" || !window.Active || !window.From.Equal(from) || window.Until.Sub(from) != time.Hour {
		t.Errorf("the status is %+v", status)
	}
	s.succeed("pause")
	s.opsPrints([]string{"once the maintenance window is over"}, "resume")

	s.erp.ChangeFaults(func(faults *simerp.Faults) { faults.Down = false })
	s.succeed("maintenance", "end", "--reason", "the ERP is back")
	s.drain()
	s.opsFails(1, "no maintenance window", "maintenance", "end")
	s.opsPrints([]string{"end-maintenance", "the ERP is back"}, "audit")
	s.opsPrints([]string{"The next maintenance window begins in"}, "status")

	// This one ends by itself.
	must(t, s.AwaitVerdict(s.ctx, "ok"))
	recording := s.Record(s.ctx)
	from = time.Now().Truncate(time.Second).Add(time.Second)
	s.Config.More = rig.Window(from, 4*time.Second, time.UTC)
	r.reload("applied", true, first, second)
	must(t, duration.Sleep(s.ctx, time.Until(from)))
	booked := s.erp.Books().Len()
	s.produce(stream[500:])
	s.drain()
	for document := range s.erp.Books().From(booked) {
		if document.At.Before(from.Add(4 * time.Second)) {
			t.Fatalf("%s was booked %s into the window", document.Order, document.At.Sub(from))
		}
	}
	if _, err := exec.LookPath("promtool"); err == nil || os.Getenv("EOIO_TEST_TOOLS") == "required" {
		must(t, recording.CheckQuiet(s.ctx, t.TempDir()))
	}

	// With no pause to end, resuming ends the window.
	s.Config.More = rig.Window(time.Now(), time.Hour, time.UTC)
	r.reload("applied", true, first, second)
	s.produce(opsOrders("last", 4, "a", "b"))
	s.opsPrints([]string{"the maintenance window has ended"}, "resume")
	s.finish(first, second)
	if failed := s.erp.Stats().Failed; failed > 0 {
		t.Errorf("%d calls failed", failed)
	}
}
