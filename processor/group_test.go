package processor

import (
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAnInstanceThatIsStoppingKeepsItsShardsUntilItsCallsAreRecorded(t *testing.T) {
	p := newPipeline(t, 2)
	arrived, release := p.holdCalls()
	p.send(0)
	p.send(1)
	old := p.start()
	p.receive("a call arrives", arrived)
	p.receive("the other call arrives", arrived)
	old.stop()
	p.awaitLog(old, "handing over")

	fences := p.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Observe: true, Count: -1, When: func(request kmsg.Request) bool {
		return request.(*kmsg.InitProducerIDRequest).TransactionalID != nil
	}})
	membership := old.session.Load().group
	p.start()
	p.await("a shard is revoked", func() bool {
		membership.mu.Lock()
		defer membership.mu.Unlock()
		return len(membership.assigned) < 2
	})
	// This is the time for the second round of the rebalance, which must not take place.
	time.Sleep(2 * time.Second)
	if hits := fences.Hits(); hits > 0 {
		t.Errorf("%d shards were fenced during their calls", hits)
	}
	release()
	p.send(0)
	p.send(1)
	p.settle()
}

func TestStoppingDoesNotWaitForARebalance(t *testing.T) {
	p := newPipeline(t, 1)
	i := p.start()
	p.await("it is ready", i.Ready)
	joining := make(chan struct{})
	joined := sync.OnceFunc(func() { close(joining) })
	p.broker.ControlKey(kmsg.JoinGroup.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		joined()
		p.broker.SleepControl(func() { <-t.Context().Done() })
		return nil, nil, false
	})
	i.session.Load().group.client.ForceRebalance()
	p.receive("it joins again", joining)
	i.stop()
	p.receive("it has stopped", i.ended)
	if group := p.broker.GroupInfo(lane); group != nil && len(group.Members) > 0 {
		t.Errorf("the group still has the members %+v", group.Members)
	}
}

func TestStoppingEndsWhileKafkaIsAway(t *testing.T) {
	p := newPipeline(t, 2)
	arrived, release := p.holdCalls()
	p.send(0)
	i := p.start()
	p.receive("a call arrives", arrived)
	p.broker.Close()
	i.stop()
	release()
	p.receive("it has stopped", i.ended)
	if documents := p.erp.Books().Len(); documents != 1 {
		t.Errorf("the books have %d documents, want 1", documents)
	}
}

func TestAnInstanceThatNeverRestoredIsNotReadyWhenItsShardsGo(t *testing.T) {
	p := newPipeline(t, 1)
	p.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.UnknownMemberID, Count: -1})
	i := p.start()
	p.awaitLog(i, "starting over")
	joins := p.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Err: kerr.GroupMaxSizeReached, Count: -1})
	p.await("it fails to join again", func() bool { return joins.Hits() > 0 })
	time.Sleep(2 * followEvery)
	if i.Ready() {
		t.Error("it is ready")
	}
}

func TestStartingWaitsOutAnElection(t *testing.T) {
	p := newPipeline(t, 1)
	p.send(0)
	election := p.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: lane, Err: kerr.LeaderNotAvailable, Count: -1})
	i := p.start()
	p.awaitLog(i, "waiting for the brokers")
	election.Remove()
	p.settle()
}
