// Package grow adds partitions to a pipeline, under load and in order.
package grow

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/roster"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/ops"
	"github.com/eoio/eoio/internal/ops/watch"
	"github.com/eoio/eoio/topics"
)

// actionGrow appears only in the audit topic: shards follow the layout, not a command.
const actionGrow shard.Action = "grow"

// noShard marks an audit entry that concerns the whole pipeline.
const noShard = -1

// growth carries out a plan. Every step can be repeated, so a crash at any point needs only a new plan.
type growth struct {
	*ops.Operator
	plan *Plan
	// leg is that of the step under way.
	leg
	layout  topics.Layout
	id      string
	reason  string
	say     func(string)
	watcher *watch.Ledger
}

// Run carries out a plan, and tells say of each step and of what it waits for. An error lists what is left.
func Run(ctx context.Context, o *ops.Operator, plan *Plan, reason string, say func(string)) error {
	g := &growth{Operator: o, plan: plan, layout: plan.layout, id: rand.Text(), reason: reason, say: say, watcher: watch.NewLedger(o, say)}
	for i, step := range plan.steps {
		say(fmt.Sprintf("step %d of %d: %s", i+1, len(plan.steps), step.text))
		g.leg = step.leg
		if err := step.run(g, ctx); err != nil {
			return fmt.Errorf("the growth to %d partitions is not finished: %w\nLeft to do:\n  %s\nRun \"eoio topics grow --partitions %d\" again to go on",
				plan.To, err, strings.Join(describeGrowth(plan.steps[i:]), "\n  "), plan.To)
		}
	}
	return nil
}

// audit comes before its change, so that a crash cannot leave a change without an entry.
func (g *growth) audit(ctx context.Context, detail string) error {
	return g.AuditWithoutShard(ctx, shard.AuditEntry{
		Command: g.id, Action: actionGrow, Shard: noShard, Reason: g.reason, Detail: detail,
		Before: fmt.Sprintf("%d partitions", g.from), After: fmt.Sprintf("%d partitions", g.to),
	})
}

func (g *growth) addPartitions(ctx context.Context, names []string) error {
	// Partitions cannot be taken away again, so a growth that has lost a race must not add any more.
	if current, err := g.Layout(ctx); err != nil {
		return err
	} else if current.Revision != g.layout.Revision && current.Partitions != g.to {
		return topics.ErrLayoutChanged
	}
	if err := g.audit(ctx, "adding partitions to "+strings.Join(names, ", ")); err != nil {
		return err
	}
	for _, name := range names {
		if err := kafka.Retry(ctx, func(ctx context.Context) error { return g.requestPartitions(ctx, name) }); err != nil {
			return fmt.Errorf("adding partitions to %s, which takes the Alter permission on it: %w", name, err)
		}
	}
	for _, name := range names {
		if err := kafka.Retry(ctx, func(ctx context.Context) error { return g.checkLeaders(ctx, name) }); err != nil {
			return fmt.Errorf("waiting for the leaders of the new partitions of %s: %w", name, err)
		}
	}
	return nil
}

func (g *growth) requestPartitions(ctx context.Context, topic string) error {
	responses, err := g.Cluster.Admin.UpdatePartitions(ctx, int(g.to), topic)
	if err != nil {
		return err
	}
	// Kafka answers InvalidPartitions when the topic has them already.
	if response := responses[topic]; response.Err != nil && !errors.Is(response.Err, kerr.InvalidPartitions) {
		return fmt.Errorf("%w %s", response.Err, response.ErrMessage)
	}
	return nil
}

func (g *growth) checkLeaders(ctx context.Context, topic string) error {
	ends, err := g.Cluster.EndOffsets(ctx, topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && len(ends) < int(g.to) {
		return kerr.LeaderNotAvailable
	}
	return err
}

// awaitUpgrade comes before all that cannot be undone. The first release would exit on reading the layout.
func (g *growth) awaitUpgrade(ctx context.Context) error {
	for began, said := time.Now(), false; ; said = true {
		old, err := roster.FirstRelease(ctx, g.Cluster, g.Names())
		if err != nil || len(old) == 0 {
			return err
		}
		problem := fmt.Sprintf("the first release can grow only by a whole multiple, and still runs on %s: upgrade it", strings.Join(old, ", "))
		if time.Since(began) > watch.RestartGrace {
			return errors.New(problem)
		}
		if !said {
			g.say(problem)
		}
		if err := duration.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (g *growth) announce(ctx context.Context) error {
	if err := errors.Join(g.retireCounts(ctx, g.from), g.writeNote(ctx)); err != nil {
		return err
	}
	if g.reshuffles() {
		if err := g.awaitUpgrade(ctx); err != nil {
			return err
		}
	}
	return g.store(ctx, "the new layout is stored", g.from, false)
}

func (g *growth) allowCut(ctx context.Context) error {
	return g.store(ctx, fmt.Sprintf("the old shards may cut, after a wait of %s", g.plan.wait), g.from, true)
}

func (g *growth) finish(ctx context.Context) error {
	if err := g.retireCounts(ctx, g.to); err != nil {
		return err
	}
	return g.store(ctx, "finished", 0, false)
}

// retireCounts notes, for a later resend, that the counts below the given one place no further records.
func (g *growth) retireCounts(ctx context.Context, below int32) error {
	notes, err := watch.ReadNotes(ctx, g.Operator)
	if err != nil {
		return err
	}
	ends, retired := map[string]kafka.Offsets{}, map[string]watch.CountNote{}
	for _, count := range notes.Counts {
		if _, noted := notes.Retired[count]; !noted && count < below {
			note := watch.CountNote{Format: watch.NoteFormat, Partitions: count, Ends: ends}
			retired[note.Key()] = note
		}
	}
	if len(retired) == 0 {
		return nil
	}
	for _, lane := range g.Config.LaneTopics() {
		if ends[lane], err = g.Cluster.WrittenOffsets(ctx, lane); err != nil {
			return err
		}
	}
	return watch.WriteNotes(ctx, g.Operator, retired)
}

func (g *growth) writeNote(ctx context.Context) error {
	note := watch.GrowthNote{Format: watch.NoteFormat, Partitions: g.to, Revision: g.layout.Revision, Since: time.Now().UTC(), Goal: g.plan.To}
	return watch.WriteNotes(ctx, g.Operator, map[string]watch.GrowthNote{watch.GrowthNoteKey: note})
}

func (g *growth) store(ctx context.Context, detail string, previous int32, cut bool) error {
	if err := g.audit(ctx, detail); err != nil {
		return err
	}
	next := g.layout
	next.Partitions, next.Previous, next.Cut = g.to, previous, cut
	next.Reshuffled = next.Reshuffled || g.reshuffles()
	stored, err := topics.WriteLayout(ctx, g.Cluster, g.Names(), next)
	// Another run of the same growth may have taken the same step.
	if next.Revision++; errors.Is(err, topics.ErrLayoutChanged) && stored == next {
		err = nil
	}
	g.layout = stored
	return err
}

// awaitProducers counts from the first run that came this far under the present layout.
func (g *growth) awaitProducers(ctx context.Context) error {
	notes, err := watch.ReadNotes(ctx, g.Operator)
	if err != nil {
		return err
	}
	note := notes.Growth
	if note.Partitions != g.to || note.Revision != g.layout.Revision {
		note.Since = time.Now()
		if err := g.writeNote(ctx); err != nil {
			return err
		}
	}
	const remindEvery = 30 * time.Second
	// A clock that is behind the first run's must not make the wait longer than was asked for.
	until := time.Now().Add(g.plan.wait - max(0, time.Since(note.Since)))
	for left := time.Until(until); left > 0; left = time.Until(until) {
		g.say(fmt.Sprintf("%s left for the producers", left.Round(time.Second)))
		if err := duration.Sleep(ctx, min(left, remindEvery)); err != nil {
			return err
		}
	}
	return nil
}

// awaitMove names as behind only the shards that the others wait for.
func (g *growth) awaitMove(ctx context.Context) error {
	return g.watcher.Await(ctx, g.from, func(progress []shard.Progress) (string, []int32) {
		stage := shard.StageGiven + 1
		for g.reshuffles() && stage > shard.StageReached && len(g.shortOf(stage-1, progress)) > 0 {
			stage--
		}
		// Only the adoption of the new layout is past the last stage.
		moved, behind := int(g.from)-len(g.shortOf(shard.StageGiven+1, progress)), g.shortOf(stage, progress)
		summary := fmt.Sprintf("%d of %d old shards have moved their customers", moved, g.from)
		if stage == shard.StageReached {
			summary += fmt.Sprintf("; %d have yet to reach their cut", len(behind))
		}
		return summary, behind
	})
}

func (g *growth) shortOf(stage shard.Stage, progress []shard.Progress) (shards []int32) {
	for number := range g.from {
		if !progress[number].HasCome(stage, g.to) {
			shards = append(shards, number)
		}
	}
	return shards
}
