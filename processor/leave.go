package processor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/config/duration"
)

const (
	leaveTimeout = 2 * time.Second
	// silencePatience is how long an instance that stops waits for a commit, unless it has answers to record.
	silencePatience = 3 * time.Second
)

// leave hands every shard over, and leaves the group.
func (g *group) leave() {
	g.mu.Lock()
	g.leaving = true
	all := slices.Collect(maps.Values(g.owners))
	for _, o := range all {
		o.released = true
	}
	g.mu.Unlock()
	waiting, stopWaiting := context.WithCancel(context.Background())
	go g.abandonInSilence(waiting, all, stopWaiting)
	g.handOver(waiting, all)
	silent := waiting.Err() != nil
	stopWaiting()

	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	err := g.client.LeaveGroupContext(ctx)
	member, _ := g.client.GroupMetadata()
	g.abort()
	g.client.Close()
	if (err == nil || !silent) && g.session.settings.Kafka.InstanceID == "" {
		err = g.removeMember(member)
	}
	if err != nil {
		g.session.log.Warn("leaving the consumer group failed: the others take over after the session timeout", "error", err)
	}
}

// abandonInSilence stops the owners that have no answer to record, once no call runs and no commit has landed for a while.
// Their last commit would only spare the next owner the wait for unused claims, as after a crash.
func (g *group) abandonInSilence(ctx context.Context, owners []*owner, onSilence func()) {
	s := g.session
	for commits, since := s.commits.Load(), time.Now(); time.Since(since) < silencePatience; {
		if !duration.Wait(ctx, silencePatience/30) {
			return
		}
		if now := s.commits.Load(); now != commits || s.gate.status().InFlight > 0 {
			commits, since = now, time.Now()
		}
	}
	s.log.Warn("Kafka does not answer, so the hand-over is cut short")
	for _, o := range owners {
		o.mailbox.post(func() {
			if o.recorded == o.called {
				o.lose()
			}
		})
	}
	onSilence()
}

// removeMember hands the shards over at once. The client never says that a static member leaves.
func (g *group) removeMember(member string) error {
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group, request.MemberID = g.session.settings.Name, member
	request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: member}}
	if member == "" {
		// Its first join has had no answer yet.
		request.Members[0].InstanceID = new(g.session.staticID())
	}
	response, err := request.RequestWith(ctx, g.session.cluster.Client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}
