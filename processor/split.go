package processor

import (
	"context"

	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/shard"
	"github.com/eoio/eoio/statestore"
	"github.com/eoio/eoio/topics"
)

// split hands a parent's state to its new shards, one transaction for each step.
func split(ctx context.Context, o *owner, w *writer, local *statestore.Shard, progress shard.Progress) error {
	o.log.Info("moving customers to their new shards", "partitions", progress.Growing)
	home := func(e event.Event, partitions int32) int32 {
		return topics.Home(o.session.settings.Partitioner, topics.Route(e), partitions)
	}
	for step := range shard.Split(local, o.number, progress, home) {
		if err := local.Err(); err != nil {
			return err
		}
		var b batch
		for number, commit := range step {
			w.addChanges(&b, number, commit.Changes)
			for _, letter := range commit.Letters {
				w.addLetter(&b, number, letter)
			}
		}
		stepCtx, cancel := context.WithTimeout(ctx, commitTimeout)
		err := w.write(stepCtx, &b, local)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}
