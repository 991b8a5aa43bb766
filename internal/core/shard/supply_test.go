package shard

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/eoio/eoio/internal/core/event"
)

// newBacklog returns a machine that has found its pace in a long queue of different customers.
func newBacklog(t *testing.T, callTime time.Duration) *bench {
	b := newBench(t, func(c *Config) { c.HasLookup, c.WindowEvents = true, 1000 })
	b.tick = callTime
	for i := range 7000 {
		b.write(orders, fmt.Sprintf("c%d A%d 1", i, i))
	}
	b.run(5 * time.Second)
	return b
}

func TestABacklogsResultsShareCommitsForASecond(t *testing.T) {
	const want = 10
	for _, callTime := range []time.Duration{5 * time.Millisecond, 25 * time.Millisecond} {
		b := newBacklog(t, callTime)
		before := b.commits
		b.run(10 * time.Second)
		if got := b.commits - before; got < want*8/10 || got > want*12/10 {
			t.Errorf("calls of %s: %d commits in 10 s, want about %d", callTime, got, want)
		}
	}
}

func TestAWindowThatIsFullOfSmallEventsIsABacklog(t *testing.T) {
	b := newBench(t, func(c *Config) {
		c.HasLookup, c.Ordering, c.WindowEvents, c.WindowBytes = true, ByCustomer, 4000, 1<<20
	})
	b.tick = 5 * time.Millisecond
	for i := range 5000 {
		b.write(orders, fmt.Sprintf("ann A%d 1", i))
	}
	b.run(5 * time.Second)
	before := b.commits
	if b.run(10 * time.Second); b.commits-before > 12 {
		t.Errorf("%d commits in 10 s, want about 10", b.commits-before)
	}
}

func TestACommitBeforeAQuickTargetHoldsMostOfAWindow(t *testing.T) {
	const window = 100
	b := newBench(t, func(c *Config) { c.HasLookup, c.WindowEvents = true, window })
	b.tick = time.Millisecond
	for i := range 4000 {
		b.write(orders, fmt.Sprintf("c%d A%d 1", i, i))
	}
	b.run(time.Second)
	commits, sent := b.commits, len(b.sent)
	b.run(2 * time.Second)
	if commits, sent = b.commits-commits, len(b.sent)-sent; sent < 1980 || sent/commits < window*8/10 {
		t.Errorf("%d calls in 2,000 ticks, under %d commits", sent, commits)
	}
}

func TestAResultBesideABacklogDoesNotWaitForIt(t *testing.T) {
	b := newBacklog(t, 5*time.Millisecond)
	b.write(urgent, "ann U 1")
	b.runUntil("the call", func() bool { return slices.Contains(b.sent, "U:1") })
	if b.run(commitDelay + 2*b.tick); b.state("U:1") != event.Confirmed {
		t.Errorf("the result is not committed %s after its call", commitDelay)
	}
}

func TestADoubtInABacklogIsCommittedSoon(t *testing.T) {
	b := newBacklog(t, 5*time.Millisecond)
	key := fmt.Sprintf("A%d:1", len(b.sent)+1)
	b.answers[key] = noAnswer
	b.runUntil("the call", func() bool { return slices.Contains(b.sent, key) })
	if b.run(commitDelay + 2*b.tick); len(b.ledger.sum.Opens) == 0 {
		t.Errorf("the doubt is not committed %s after its call", commitDelay)
	}
}
