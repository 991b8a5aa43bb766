package kafka

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/testing/kafkatest"
)

func TestAMarkerIsWrittenOnlyForTheTransactionThatWasDecided(t *testing.T) {
	for name, test := range map[string]struct {
		states           []string
		epochsLater      int16
		oldProtocol      bool
		otherProducer    bool
		closed, doubtful bool
		visible          []string
	}{
		"committed":                {states: []string{"CompleteCommit"}, epochsLater: 1, closed: true, visible: []string{"open"}},
		"aborted":                  {states: []string{"CompleteAbort"}, epochsLater: 1, closed: true},
		"still committing":         {states: []string{"PrepareCommit", "CompleteCommit"}, epochsLater: 1, closed: true, visible: []string{"open"}},
		"the next one runs":        {states: []string{"Ongoing"}, epochsLater: 1, closed: true, visible: []string{"open"}},
		"the next one was aborted": {states: []string{"CompleteAbort"}, epochsLater: 2, closed: true, visible: []string{"open"}},
		"running":                  {states: []string{"Ongoing"}},
		"begun meanwhile":          {states: []string{"CompleteCommit"}},
		"fenced since":             {states: []string{"Empty"}, epochsLater: 2, doubtful: true},
		"long ago":                 {states: []string{"CompleteAbort"}, epochsLater: 3, doubtful: true},
		"another producer's":       {states: []string{"CompleteCommit"}, epochsLater: 1, otherProducer: true},
		"old protocol, an abort":   {states: []string{"CompleteAbort"}, epochsLater: 1, oldProtocol: true, doubtful: true},
		"old protocol, no abort":   {states: []string{"Empty"}, epochsLater: 1, oldProtocol: true, closed: true, visible: []string{"open"}},
	} {
		t.Run(name, func(t *testing.T) {
			broker := startBroker(t)
			f := newFixture(t, broker.ListenAddrs(), "delete")
			if test.oldProtocol {
				must(f.Admin.UpdateFeatures(t.Context(), false, kadm.FeatureUpdate{Feature: "transaction.version", MaxVersionLevel: 1, UpgradeType: 2}))
			}
			f.begin("open")
			running := must(f.Admin.DescribeTransactions(t.Context(), f.topic+"open"))[f.topic+"open"]
			var asked atomic.Int64
			broker.ControlKey(kmsg.DescribeTransactions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				broker.KeepControl()
				state := kmsg.DescribeTransactionsResponseTransactionState{
					TransactionalID: running.TxnID, State: test.states[min(int(asked.Add(1)), len(test.states))-1],
					ProducerID: running.ProducerID, ProducerEpoch: running.ProducerEpoch + test.epochsLater,
				}
				if test.otherProducer {
					state.ProducerID++
				}
				response := request.ResponseKind().(*kmsg.DescribeTransactionsResponse)
				response.TransactionStates = append(response.TransactionStates, state)
				return response, nil, true
			})

			markers := must(f.WriteLostMarkers(t.Context(), running.TxnID, 1, []string{f.topic}))
			if markers.Written.Lookup(f.topic, 0) != test.closed || markers.Undecided.Lookup(f.topic, 0) != test.doubtful {
				t.Errorf("got %+v, want closed %t and undecided %t", markers, test.closed, test.doubtful)
			}
			if stable := must(f.EndOffsets(t.Context(), f.topic))[0]; (stable > 0) != test.closed {
				t.Errorf("the stable offset is %d", stable)
			}
			must(f.Read(t.Context(), f.topic, nil, f.visit))
			f.expect(test.visible...)
		})
	}
}

func TestASearchThatFailsSaysSo(t *testing.T) {
	for failure, unable := range map[*kerr.Error]bool{
		kerr.UnsupportedVersion: true, kerr.TopicAuthorizationFailed: true, kerr.UnknownServerError: false,
	} {
		broker := startBroker(t)
		f := newFixture(t, broker.ListenAddrs(), "delete")
		f.begin("open")
		broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeProducers}, Err: failure})
		_, err := f.WriteLostMarkers(t.Context(), f.topic+"open", 0, []string{f.topic})
		if !errors.Is(err, failure) || errors.Is(err, ErrCannotSearch) != unable {
			t.Errorf("after %s: %v", failure.Message, err)
		}
	}
}

func TestOnlyATransactionFollowedByItsProducersNextIsProvedCommitted(t *testing.T) {
	// Each record is its epoch, with "." if it is a transaction's last.
	for records, proved := range map[string]string{
		"5 5.": "", "5 5. 6": "5 5.", "5. 6. 7 7": "5. 6.", "5. 5 5": "5.", "5. 7.": "", "5. 7 8": "7",
	} {
		var aborted []*kgo.Record
		for word := range strings.FieldsSeq(records) {
			aborted = append(aborted, &kgo.Record{ProducerEpoch: int16(word[0] - '0'), Value: []byte(word)})
		}
		var got []string
		for _, record := range committedOf(aborted, func(r *kgo.Record) bool { return len(r.Value) > 1 }) {
			got = append(got, string(record.Value))
		}
		if !slices.Equal(got, strings.Fields(proved)) {
			t.Errorf("of %q, got %q, want %q", records, got, proved)
		}
	}
}

func TestAnOrdinaryAbortErasesNothing(t *testing.T) {
	f := newFixture(t, kafkatest.Brokers(t), "delete")
	client := must(f.NewClient(kgo.TransactionalID(f.topic)))
	defer client.Close()
	f.check(client.BeginTransaction())
	f.write(client, "committed")
	f.check(EndTransaction(t.Context(), client, kgo.TryCommit, f.topic, 0))
	f.check(client.BeginTransaction())
	f.write(client, "aborted")
	always := func(*kgo.Record) bool { return true }
	if _, err := f.Erased(t.Context(), f.topic, 0, always); !errors.Is(err, ErrTransactionOpen) {
		t.Errorf("before the fence: %v", err)
	}
	successor := must(f.NewClient(kgo.TransactionalID(f.topic)))
	defer successor.Close()
	_, _, err := successor.ProducerID(t.Context())
	f.check(err)
	if erased := must(f.Erased(t.Context(), f.topic, 0, always)); len(erased) > 0 {
		t.Errorf("%q counts as erased", erased[0].Value)
	}
}
