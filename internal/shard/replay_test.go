package shard

import (
	"testing"
	"time"

	"github.com/eoio/eoio/internal/event"
)

func TestAReplayOfMissingEventsAsksAboutEachOne(t *testing.T) {
	b := newBench(t, func(c *Config) { c.ByCustomer, c.HasLookup, c.Deadline = true, true, time.Second })
	b.write(orders, "ann A 1", "ann B 1")
	b.await("B:1", event.Confirmed)
	b.answers["A:1"], b.findings["B:1"] = unavailable, event.Found
	b.sent, b.outcomes = nil, nil
	b.replay(ResendMissing)
	b.await("A:1", event.Parked)
	clear(b.answers)
	b.run(time.Minute)
	b.expect("outcomes", b.outcomes, "A:1 parked", "A:1 confirmed")
}

func TestAReplayRejectsOnlyBadRecordsThatAreNew(t *testing.T) {
	b := newBench(t, nil)
	b.answers["A:1"] = unavailable
	b.write(orders, "old rubbish", "ann A 1", "new rubbish")
	// A marker is passed out of turn, so that the replay covers the records before it.
	b.logs[orders] = append(b.logs[orders], Input{Offset: 3})
	b.await("@orders/0/0", event.Rejected)
	b.command(Command{Action: ActionSkip, Key: "@orders/0/0"})
	b.outcomes = nil
	b.replay(ResendAll)
	clear(b.answers)
	b.run(time.Minute)
	b.expect("outcomes", b.outcomes, "A:1 confirmed", "@orders/0/2 rejected")
}

func TestAReplayNeverGoesBackAfterAChangeOfOwner(t *testing.T) {
	b := newBench(t, nil)
	b.write(orders, "ann A 1")
	b.await("A:1", event.Confirmed)
	b.answers["A:1"] = refused
	b.replay(ResendAll)
	b.await("A:1", event.Rejected)
	b.run(time.Minute)
	b.changeOwner()
	clear(b.answers)
	b.sent = nil
	b.write(orders, "ann A 2")
	b.await("A:2", event.Confirmed)
	b.command(Command{Action: ActionResubmit, Key: "A:1"})
	b.run(time.Minute)
	b.expect("sent", b.sent, "A:2")
}

func TestAReplayedEventThatNeedsNoCallReleasesThoseHeldForIt(t *testing.T) {
	b := newBench(t, func(c *Config) { c.OnReject = RejectHoldOrder })
	b.write(orders, "ann A 1")
	b.await("A:1", event.Confirmed)
	b.answers["A:1"] = refused
	b.replay(ResendAll)
	b.await("A:1", event.Rejected)
	// The import puts the order beyond the replayed version, which is then never sent.
	b.command(Command{Action: ActionImport, Imports: []Import{{CustomerID: "ann", OrderID: "A", Version: 2}}})
	b.write(orders, "ann A 3")
	b.await("A:3", event.Parked)
	b.command(Command{Action: ActionResubmit, Key: "A:1"})
	b.await("A:3", event.Confirmed)
}
