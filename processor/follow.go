package processor

import (
	"context"
	"errors"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/core/driver"
	"github.com/eoio/eoio/internal/core/shard"
)

// followPositions keeps the group's offsets at the positions, and notes when the processor has become ready.
func (g *group) followPositions(ctx context.Context) {
	for duration.Wait(ctx, followEvery) {
		owners, ready := g.current()
		_, warming := g.session.standbys.awaited()
		ready = ready && warming == 0
		for _, o := range owners {
			phase := o.status().Phase
			ready = ready && phase != driver.Restoring && phase != driver.Failing
		}
		if ready && !g.session.ready.Swap(true) {
			g.session.log.Info("ready", "shards", len(owners))
		}
		g.follow(ctx, owners)
		// The client keeps every error of the group until it is polled. A nil context is its way to say "do not wait".
		g.client.PollFetches(nil) //nolint:staticcheck // See above.
	}
}

// follow commits those of the owners' offsets that have changed. A failure costs nothing but a stale lag until the next try.
func (g *group) follow(ctx context.Context, owners []*owner) {
	g.following.Lock()
	defer g.following.Unlock()
	latest := map[*owner]map[shard.Source]int64{}
	changed := map[string]map[int32]kgo.EpochOffset{}
	for _, o := range owners {
		latest[o] = o.groupOffsets()
		if maps.Equal(latest[o], g.followed[o]) {
			continue
		}
		for source, offset := range latest[o] {
			if changed[source.Topic] == nil {
				changed[source.Topic] = map[int32]kgo.EpochOffset{}
			}
			changed[source.Topic][source.Partition] = kgo.EpochOffset{Epoch: -1, Offset: offset}
		}
	}
	if len(changed) == 0 {
		return
	}
	if err := g.commitOffsets(ctx, changed); err != nil {
		g.session.log.Debug("committing the group's offsets failed", "error", err)
		return
	}
	g.followed = latest
}

func (g *group) commitOffsets(ctx context.Context, offsets map[string]map[int32]kgo.EpochOffset) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	g.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		if err = failure; err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				err = errors.Join(err, kerr.ErrorForCode(partition.ErrorCode))
			}
		}
	})
	return err
}
