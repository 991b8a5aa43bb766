// Package watch is how the long actions, growths and replays, follow the shards and find out what an earlier run did.
package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/ledgertail"
	"github.com/eoio/eoio/internal/control/roster"
	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/format/heartbeat"
	"github.com/eoio/eoio/internal/ops"
)

const (
	watchLedgerEvery = 500 * time.Millisecond
	// A wait is described at most this often.
	describeWaitEvery = 2 * time.Second
	// RestartGrace lets the only instance be restarted while a command waits for it.
	RestartGrace  = 30 * time.Second
	maxHoldsShown = 5
)

var ErrNobodyWorks = errors.New(`no instance is running: start one with "eoio run"`)

// Ledger follows the shards' progress entries for growths and replays. Unlike a heartbeat, an entry is
// never older than the answer to a command, and is there when no instance runs.
type Ledger struct {
	*ops.Operator
	say     func(string)
	entries *ledgertail.Reader
}

func NewLedger(o *ops.Operator, say func(string)) *Ledger {
	return &Ledger{Operator: o, say: say, entries: ledgertail.New(o.Cluster, o.Names().Ledger())}
}

// progress returns each shard's entry, which is zero for one that has never run.
func (w *Ledger) progress(ctx context.Context, shards int32) ([]shard.Progress, error) {
	numbers := make([]int32, shards)
	for number := range shards {
		numbers[number] = number
	}
	if err := w.entries.Refresh(ctx, numbers...); err != nil {
		return nil, err
	}
	all := make([]shard.Progress, shards)
	for number := range shards {
		all[number] = w.entries.Progress(number)
	}
	return all, nil
}

// PositionIn finds a source's position with whichever shard reads it.
func PositionIn(progress []shard.Progress, source shard.Source) (shard.Position, bool) {
	positions := progress[int(source.Partition)%len(progress)].Positions
	if i := slices.IndexFunc(positions, func(p shard.Position) bool { return p.Source == source }); i >= 0 {
		return positions[i], true
	}
	return shard.Position{}, false
}

// Await returns once judge names no shard as behind. Meanwhile it says how far they are, and what holds them.
func (w *Ledger) Await(ctx context.Context, shards int32, judge func([]shard.Progress) (summary string, behind []int32)) error {
	var said string
	var lookedAt, workedAt time.Time
	var wasStuck bool
	for {
		progress, err := w.progress(ctx, shards)
		if err != nil {
			return err
		}
		summary, behind := judge(progress)
		if len(behind) == 0 {
			return nil
		}
		if time.Since(lookedAt) >= describeWaitEvery {
			group, err := roster.ReadAny(ctx, w.Cluster, w.Names())
			if err != nil {
				return err
			}
			if lookedAt = time.Now(); len(group.Live)+len(group.Joining)+len(group.Silent) > 0 {
				workedAt = lookedAt
			} else if time.Since(workedAt) > RestartGrace {
				return ErrNobodyWorks
			}
			// One look may meet a shard just before another finds a witness for it.
			stuck := stuckResend(group, behind)
			if stuck != nil && wasStuck {
				return stuck
			}
			wasStuck = stuck != nil
			if text := summary + w.describeHolds(group, behind); text != said {
				w.say(text)
				said = text
			}
		}
		if err := duration.Sleep(ctx, watchLedgerEvery); err != nil {
			return err
		}
	}
}

// PresentEnds returns the end of each partition that holds records.
func PresentEnds(ctx context.Context, o *ops.Operator, topics []string) (map[shard.Source]int64, error) {
	goals := map[shard.Source]int64{}
	for _, topic := range topics {
		starts, err := o.Cluster.StartOffsets(ctx, topic)
		if err != nil {
			return nil, err
		}
		ends, err := o.Cluster.WrittenOffsets(ctx, topic)
		if err != nil {
			return nil, err
		}
		for partition, end := range ends {
			if end > starts[partition] {
				goals[shard.Source{Topic: topic, Partition: partition}] = end
			}
		}
	}
	return goals, nil
}

func (w *Ledger) awaitOffsets(ctx context.Context, shards int32, goals map[shard.Source]int64) error {
	return w.Await(ctx, shards, func(progress []shard.Progress) (string, []int32) {
		var left int64
		var behind []int32
		for source, goal := range goals {
			if position, _ := PositionIn(progress, source); position.Offset < goal {
				left, behind = left+goal-position.Offset, append(behind, source.Partition%shards)
			}
		}
		return fmt.Sprintf("%d offsets are left", left), behind
	})
}

// AwaitForwarded waits until the homes have dealt with all that has been passed to them so far.
func (w *Ledger) AwaitForwarded(ctx context.Context, shards int32) error {
	var forwards []string
	for _, lane := range w.Config.LaneTopics() {
		forwards = append(forwards, w.Names().Forward(lane))
	}
	goals, err := PresentEnds(ctx, w.Operator, forwards)
	if err != nil {
		return err
	}
	return w.awaitOffsets(ctx, shards, goals)
}

// ErrResendStuck means that no shard that is behind can go on with a resend until a person acts.
var ErrResendStuck = errors.New("the resend cannot tell what the target has")

func stuckResend(group roster.Group, behind []int32) (err error) {
	stuck := map[int32]bool{}
	for _, instance := range group.Live {
		for _, shown := range instance.Shards {
			for _, waiting := range shown.Waiting {
				if waiting.State == event.Received && waiting.NeedsOperator && slices.Contains(behind, shown.Shard) {
					stuck[shown.Shard], err = true, fmt.Errorf("%w, for %s: %s", ErrResendStuck, waiting.Key, waiting.LookupFailure)
				}
			}
		}
	}
	if slices.ContainsFunc(behind, func(number int32) bool { return !stuck[number] }) {
		return nil
	}
	return err
}

func (w *Ledger) describeHolds(group roster.Group, behind []int32) string {
	if len(group.Live) == 0 {
		return "; no instance is at work"
	}
	var holds []string
	for _, instance := range group.Live {
		for _, shown := range instance.Shards {
			if hold := w.holdOf(instance.Calls, shown); hold != "" && slices.Contains(behind, shown.Shard) {
				holds = append(holds, fmt.Sprintf("; shard %d %s", shown.Shard, hold))
			}
		}
	}
	if more := len(holds) - maxHoldsShown; more > 0 {
		holds = append(holds[:maxHoldsShown], fmt.Sprintf(`; %d more are held: see "eoio status"`, more))
	}
	return strings.Join(holds, "")
}

// holdOf says why a shard does not get on, or nothing if it only has work to do.
func (w *Ledger) holdOf(calls heartbeat.Calls, shown heartbeat.Shard) string {
	switch {
	case shown.Phase == driver.Failing:
		return "is failing: " + shown.Error
	case shown.Phase != driver.Running:
		return "is " + string(shown.Phase)
	case len(shown.Gaps) > 0:
		return `is stopped by missing records: see "eoio topics accept-gap"`
	case shown.Paused:
		return `is paused: run "eoio resume"`
	}
	lists := map[event.State]string{event.Parked: "dlt", event.Rejected: "rejected", event.Unknown: "unknown"}
	for _, waiting := range shown.Waiting {
		// With ordering by customer or order, records behind a parked or rejected event are parked too, and the position moves on.
		holds := w.Config.Ordering == config.OrderingPartition || waiting.State == event.Unknown
		if list, open := lists[waiting.State]; open && holds {
			return fmt.Sprintf(`waits for the %s event %s: see "eoio %s list"`, waiting.State, waiting.Key, list)
		}
		if waiting.State == event.Received && waiting.LookupFailure != "" {
			return "waits for the lookup: " + waiting.LookupFailure
		}
	}
	if calls.Reason != "" {
		return "waits for the target: " + calls.Reason
	}
	return ""
}
