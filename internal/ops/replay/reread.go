package replay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/roster"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/ops/watch"
	"github.com/eoio/eoio/topics"
)

// reread is a plain replay on a running group. It moves no position, so only the heartbeats show how far it is.
func (r *replayer) reread(ctx context.Context) error {
	if err := r.command(ctx, shard.Command{Action: shard.ActionReplay}, r.plan.Ranges); err != nil {
		return err
	}
	for heardAt := time.Now(); ; {
		group, err := roster.ReadFresh(ctx, r.Cluster, r.Names())
		if err != nil {
			return err
		}
		if len(group.Live) > 0 {
			heardAt = time.Now()
		} else if time.Since(heardAt) > watch.RestartGrace {
			return watch.ErrNobodyWorks
		}
		left := r.leftToReread(group)
		if left == 0 {
			return nil
		}
		r.say(fmt.Sprintf("%d offsets are left", left))
		if err := duration.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (r *replayer) leftToReread(group roster.Group) (left int64) {
	reached := map[shard.Source]int64{}
	for _, instance := range group.Live {
		for _, shown := range instance.Shards {
			for _, source := range shown.Sources {
				reached[source.Source] = source.Offset
			}
		}
	}
	for _, part := range r.plan.Ranges {
		left += max(0, part.To-max(part.From, reached[part.Source]))
	}
	return left
}

// resetGroup is a plain replay on a stopped group.
func (r *replayer) resetGroup(ctx context.Context) error {
	group, id := r.Config.Name, rand.Text()
	offsets := kadm.Offsets{}
	var entries []shard.AuditEntry
	for _, part := range r.plan.Ranges {
		offsets.AddOffset(part.Topic, part.Partition, part.From, -1)
		entries = append(entries, shard.AuditEntry{
			Command: id, Action: shard.ActionReplay, Reason: r.reason, Shard: part.Partition % r.plan.shards,
			Before: fmt.Sprintf("offset %d", part.Position), After: fmt.Sprintf("offset %d", part.From), Detail: part.String(),
		})
	}
	if err := r.AuditWithoutShard(ctx, entries...); err != nil {
		return err
	}
	err := kafka.Retry(ctx, func(ctx context.Context) error { return r.Cluster.Admin.CommitAllOffsets(ctx, group, offsets) })
	if errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.RebalanceInProgress) {
		return fmt.Errorf("group %s still has a member, perhaps one that crashed: try again after kafka.session_timeout", group)
	}
	if err != nil {
		return fmt.Errorf("resetting the offsets of group %s: %w", group, err)
	}
	stored, err := topics.GroupOffsets(ctx, r.Cluster, group)
	if err != nil {
		return err
	}
	for _, part := range r.plan.Ranges {
		if offset, found := stored[part.Topic][part.Partition]; !found || offset != part.From {
			return fmt.Errorf("group %s was reset to offset %d in %s but does not stand there: if an instance has just started, run this again",
				group, part.From, part)
		}
	}
	return nil
}
