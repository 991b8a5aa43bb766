package processor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/custody"
	"github.com/eoio/eoio/internal/format/heartbeat"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/statestore"
)

const (
	// A copy is warm if it lacks at most warmOffsets, or under any load if it was up to date within warmFor.
	warmOffsets = 2000
	warmFor     = 2 * time.Second

	followAgainAfter = 3 * time.Second
	longestRest      = 30 * time.Second
)

// follower is the goroutine that keeps one shard's copy up to date.
type follower struct {
	*standbys
	number int32
	// following ends with stop.
	following context.Context
	stop      context.CancelFunc
	// news says that the ledger's ends have been asked for again.
	news chan struct{}
	done chan struct{}

	// The standbys' lock guards these. currentAt is when the copy was last up to date, or else when the follower began.
	next      int64
	currentAt time.Time
	caughtUp  bool
	failure   string
	// restedAt is when Badger has probably compacted what the copy took in to catch up. Until then a takeover would be slow.
	restedAt time.Time
}

func newFollower(ctx context.Context, sb *standbys, number int32) *follower {
	f := &follower{standbys: sb, number: number, news: make(chan struct{}, 1), done: make(chan struct{}), currentAt: time.Now()}
	f.following, f.stop = context.WithCancel(ctx)
	return f
}

func (f *follower) run() {
	defer close(f.done)
	for again := true; again; again = duration.Wait(f.following, followAgainAfter) {
		if err := f.follow(f.following); f.following.Err() == nil {
			f.fail(f.session.giveUpLedger(f.following, err))
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.followers, f.number)
}

// fail costs only the standby, unless its copy proves that the ledger has lost entries.
func (f *follower) fail(err error) {
	if errors.Is(err, custody.ErrLost) {
		f.session.fail(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure == "" {
		f.session.log.Warn("following a shard failed, and is tried again", "shard", f.number, "error", err)
	}
	f.failure = kafka.Explain(err).Error()
}

func (f *follower) follow(ctx context.Context) error {
	local, err := f.session.store.Follow(ctx, f.client, f.session.names.Ledger(), f.number)
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-f.news:
			err = f.catchUp(ctx, local)
		}
	}
	return err
}

func (f *follower) catchUp(ctx context.Context, local *statestore.Follower) error {
	f.mu.Lock()
	end, known := f.ends.offsets[f.number]
	asked := f.ends.asked
	f.mu.Unlock()
	for reached := !known; !reached; {
		var err error
		if reached, err = local.Advance(ctx, end, asked); err != nil {
			return err
		}
		f.note(local, reached, asked)
	}
	return nil
}

func (f *follower) note(local *statestore.Follower, reached bool, asked time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	watch := f.watches[f.number]
	watch.Read(time.Now(), local.Revision())
	f.watches[f.number], f.next, f.failure = watch, local.Next(), ""
	if !reached {
		return
	}
	if !f.caughtUp {
		took := time.Since(f.currentAt)
		f.restedAt = time.Now().Add(min(took/10, longestRest))
		f.session.log.Info("following the shard", "shard", f.number, "caught_up_in", took.Round(time.Millisecond))
	}
	f.currentAt, f.caughtUp = asked, true
}

// report needs the standbys' lock.
func (f *follower) report() heartbeat.Standby {
	lag, age := max(f.ends.offsets[f.number]-f.next, 0), time.Since(f.currentAt)
	return heartbeat.Standby{
		Shard: f.number, Lag: lag, LagSeconds: int64(age / time.Second), Error: f.failure,
		Warm:     f.caughtUp && f.failure == "" && (lag <= warmOffsets || age <= warmFor),
		Incoming: slices.Contains(f.duties.Incoming, f.number),
	}
}
