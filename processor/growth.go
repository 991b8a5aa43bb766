package processor

import (
	"context"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/ledgertail"
	"github.com/eoio/eoio/internal/core/shard"
)

// giverPoll is how often an instance reads the entry of a shard that a growth is waiting for.
const giverPoll = 100 * time.Millisecond

// givers reads the old shards' progress once for all shards of an instance, since in a growth each waits for all.
type givers struct {
	// turn is held by whoever uses the fields below. Unlike with a mutex, a tenure that ends can stop waiting for it.
	turn     chan struct{}
	entries  *ledgertail.Reader
	lookedAt map[int32]time.Time
}

func newGivers(s *session) *givers {
	return &givers{turn: make(chan struct{}, 1), entries: ledgertail.New(s.cluster, s.names.Ledger()), lookedAt: map[int32]time.Time{}}
}

// look returns a shard's entry, and reads it anew only if the known one will not do.
func (g *givers) look(ctx context.Context, number int32, wanted func(shard.Progress) bool) (_ shard.Progress, err error) {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return shard.Progress{}, ctx.Err()
	}
	if !wanted(g.entries.Progress(number)) && time.Since(g.lookedAt[number]) >= giverPoll {
		err = g.entries.Refresh(ctx, number)
		g.lookedAt[number] = time.Now()
	}
	return g.entries.Progress(number), err
}

func (t *tenure) AwaitProgress(shards []int32, wanted func(shard.Progress) bool, done func(map[int32]shard.Progress, error)) {
	t.start(func(ctx context.Context) func() {
		found := map[int32]shard.Progress{}
		for len(found) < len(shards) && ctx.Err() == nil {
			number := shards[len(found)]
			switch progress, err := t.session.givers.look(ctx, number, wanted); {
			case err == nil && wanted(progress):
				found[number] = progress
			case err != nil && ctx.Err() == nil:
				// Trouble with another shard's partition is no reason for this one to stop working.
				t.log.Warn("the growth cannot tell how far another shard is", "other", number, "error", err)
				duration.Wait(ctx, watchEvery)
			default:
				duration.Wait(ctx, giverPoll)
			}
		}
		err := ctx.Err()
		return func() { done(found, err) }
	})
}
