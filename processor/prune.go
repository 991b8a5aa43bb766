package processor

import (
	"context"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
)

const (
	// keepDeparted is how long a shard's copy stays for the shard to come back, as it does after a rolling restart.
	keepDeparted = time.Hour
	pruneEvery   = 10 * time.Minute
)

// pruneCopies frees the disk of shards that have gone to other instances.
func (s *session) pruneCopies(ctx context.Context) {
	for duration.Wait(ctx, pruneEvery) {
		err := s.store.Prune(ctx, s.kafkaOpts, s.names.Ledger(), func(number int32, updated time.Time) bool {
			_, joined := s.group.current()
			return joined && time.Since(updated) > keepDeparted && !s.standbys.inUse(number)
		})
		if err != nil && ctx.Err() == nil {
			s.log.Warn("freeing the copies of departed shards failed, and is tried again", "error", err)
		}
	}
}
