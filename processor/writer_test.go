package processor

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/topics"
)

func TestAnswersOutliveACommitThatFails(t *testing.T) {
	for name, fault := range map[string]kfake.Fault{
		"a write is refused":     {Keys: []kmsg.Key{kmsg.Produce}, Topic: names.Outcomes(), Err: kerr.InvalidRecord},
		"the commit is refused":  {Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.InvalidTxnState},
		"the writer is fenced":   {Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.ProducerFenced},
		"the membership is lost": {Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPipeline(t, 1)
			arrived, release := p.holdCalls()
			for range 3 {
				p.send(0)
			}
			i := p.start()
			p.receive("a call arrives", arrived)
			p.broker.Fault(fault)
			if fault.Keys[0] == kmsg.Heartbeat {
				p.awaitLog(i, "was lost")
			}
			release()
			p.settle()
			if fault.Keys[0] != kmsg.Heartbeat {
				p.awaitLog(i, "starting over")
			}
		})
	}
}

func TestACommitThatLandedIsNotRepeatedWhenItsAnswerIsAnError(t *testing.T) {
	p := newPipeline(t, 1)
	arrived, release := p.holdCalls()
	for range 3 {
		p.send(0)
	}
	i := p.start()
	p.receive("a call arrives", arrived)
	var intercepted atomic.Bool
	p.broker.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if intercepted.Swap(true) {
			return nil, nil, false
		}
		// The same request from another connection commits, and the writer hears that it failed.
		end := *request.(*kmsg.EndTxnRequest)
		p.broker.SleepControl(func() {
			if response, err := end.RequestWith(p.Context(), p.cluster.Client); err != nil || response.ErrorCode != 0 {
				t.Errorf("committing for the writer gave %+v, %v", response, err)
			}
		})
		response := request.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.UnknownServerError.Code
		return response, nil, true
	})
	release()
	p.awaitLog(i, "starting over")
	p.settle()
}

func TestAWriterThatInitialisedItsIDAgainCommitsNothing(t *testing.T) {
	p := newPipeline(t, 1)
	settings := p.settings()
	checked, err := topics.Create(t.Context(), p.cluster, settings)
	must(t, err)
	w, err := fence(t.Context(), &session{Processor: &Processor{settings: settings}, cluster: p.cluster, checked: checked}, 0)
	must(t, err)
	defer w.close()
	both := func() []*kgo.Record {
		return []*kgo.Record{{Topic: names.Ledger(), Key: []byte("k")}, {Topic: names.Replies(), Key: []byte("k")}}
	}
	must(t, w.transact(t.Context(), both()))

	// Retention has deleted the last reply, and its partition has forgotten the producer.
	replies := checked.Topic(names.Replies())
	p.broker.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		forgotten := false
		for _, topic := range request.(*kmsg.ProduceRequest).Topics {
			partition := kmsg.NewProduceResponseTopicPartition()
			if topic.Topic == replies.Name || topic.TopicID == replies.ID {
				partition.ErrorCode, partition.LogStartOffset, forgotten = kerr.UnknownProducerID.Code, 1000, true
			}
			response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{
				Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{partition},
			})
		}
		return response, nil, forgotten
	})
	if err := w.transact(t.Context(), both()); !errors.Is(err, errReinitialised) {
		t.Errorf("half a transaction gave %v, want %v", err, errReinitialised)
	}
}
