package processor

import (
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/topics"
)

func TestAnOwnerThatMayNotWriteALostMarkerWaitsWithoutFencing(t *testing.T) {
	p := newPipeline(t, 1)
	_, err := topics.Create(t.Context(), p.cluster, p.settings())
	must(t, err)
	id := string(names) + ".eoio.shard.0"
	former, err := p.cluster.NewClient(kgo.TransactionalID(id))
	must(t, err)
	defer former.Close()
	must(t, former.BeginTransaction())
	must(t, kafka.Produce(t.Context(), former, &kgo.Record{Topic: names.Replies(), Key: []byte("k")}))
	producer, epoch, err := former.ProducerID(t.Context())
	must(t, err)

	var allowed atomic.Bool
	p.broker.ControlKey(kmsg.DescribeTransactions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		p.broker.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeTransactionsResponse)
		response.TransactionStates = []kmsg.DescribeTransactionsResponseTransactionState{
			{TransactionalID: id, State: "CompleteAbort", ProducerID: producer, ProducerEpoch: epoch + 1},
		}
		return response, nil, true
	})
	p.broker.ControlKey(kmsg.WriteTxnMarkers.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.WriteTxnMarkersResponse)
		response.Markers = []kmsg.WriteTxnMarkersResponseMarker{{ProducerID: producer, Topics: []kmsg.WriteTxnMarkersResponseMarkerTopic{
			{Topic: names.Replies(), Partitions: []kmsg.WriteTxnMarkersResponseMarkerTopicPartition{{ErrorCode: kerr.ClusterAuthorizationFailed.Code}}},
		}}}
		p.broker.KeepControl()
		return response, nil, !allowed.Load()
	})
	p.broker.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.InitProducerIDRequest).TransactionalID != nil && !allowed.Load() {
			t.Error("the owner fenced, which erases the coordinator's decision")
		}
		return nil, nil, false
	})

	p.send(0)
	i := p.start()
	p.awaitLog(i, "allow this login Alter on the cluster")
	allowed.Store(true)
	p.awaitLog(i, "closed a finished transaction")
	p.settle()
}
