package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/demo/checker"
	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/demo/traffic"
	"github.com/eoio/eoio/internal/testing/kafkatest"
	"github.com/eoio/eoio/internal/testing/rig"
)

const wayOut = "eoio recover --verify-from"

// stateTopics are all of a pipeline's topics that remember anything.
var stateTopics = []string{".eoio.ledger", ".eoio.control", ".outcomes", ".dlt", ".rejected", ".eoio.unknown", ".eoio.status"}

func (s *scene) deleteTopics(suffixes ...string) {
	for _, suffix := range suffixes {
		kafkatest.DeleteTopic(s.t, s.Admin, s.Config.Name+suffix)
	}
}

func (s *scene) requireNoTopic(suffix string) {
	s.t.Helper()
	listed, err := s.Admin.ListTopics(s.ctx)
	must(s.t, err)
	if listed.Has(s.Config.Name + suffix) {
		s.t.Fatalf("%s was made anew", suffix)
	}
}

func (s *scene) requireStops(instance *rig.Instance, reason string) {
	s.t.Helper()
	code, err := instance.AwaitExit(s.ctx)
	must(s.t, err)
	if log := instance.Log(); code != 1 || !strings.Contains(log, reason) || !strings.Contains(log, wayOut) {
		s.t.Fatalf("it exited with %d, and should have said %q and the way out", code, reason)
	}
}

func (s *scene) awaitState(key string, want event.State) {
	s.t.Helper()
	must(s.t, s.Await(s.ctx, func() error {
		if got := s.outcomes()[key]; got.State != want {
			return fmt.Errorf("%s is %+v, want %s", key, got, want)
		}
		return nil
	}))
}

// openOneOfEach leaves A confirmed, P1 and P2 parked, R rejected, and U unknown although it is booked.
func (s *scene) openOneOfEach() (instance *rig.Instance, heal func()) {
	s.erp.SetFaults(simerp.Faults{Hook: func(posting simerp.Posting) simerp.Fate {
		return map[byte]simerp.Fate{
			'P': {Status: http.StatusTooManyRequests}, 'R': simerp.Refuse("no such plant"), 'U': {Mishap: simerp.Unanswered, Silence: simerp.Drop},
		}[posting.Order[0]]
	}, Lookup: simerp.LookupFails})
	instance = s.start()
	s.produce([]traffic.Event{opsEvent("a", "A", 1), opsEvent("r", "R", 1), opsEvent("p", "P1", 1), opsEvent("p", "P2", 1), opsEvent("u", "U", 1)})
	s.opsExpect("R", checker.Refused)
	s.awaitState("A:1", event.Confirmed)
	for state, count := range map[string]int{"parked": 2, "rejected": 1, "unknown": 1} {
		s.opsAwaitOpen(state, count, instance)
	}
	return instance, func() { s.erp.SetFaults(simerp.Faults{}) }
}

func TestALostLedgerStopsEverythingUntilItIsRecovered(t *testing.T) {
	t.Parallel()
	s := opsScene(t, "customer", 2)
	instance, heal := s.openOneOfEach()
	s.opsFails(1, "stop every instance first", "recover", "--verify-from", "1h", "--execute")
	s.stop(instance)
	s.deleteTopics(".eoio.ledger")
	heal()
	calls := s.erp.Stats().Calls

	must(t, instance.Restart())
	s.requireStops(instance, "ledger was deleted")
	s.opsFails(1, wayOut, "topics", "create")
	s.opsFails(1, wayOut, "send", s.opsFile("more.jsonl", []byte(`{"customerId":"a","orderId":"B","eventVersion":1}`)))
	s.opsPrints([]string{wayOut}, "status")
	arguments := []string{"recover", "--verify-from", "1h", "--state-dir", instance.StateDir()}
	s.opsPrints([]string{"ledger was deleted", instance.StateDir(), "0 records and 3 open events", "dry run"}, arguments...)
	s.requireNoTopic(".eoio.ledger")
	if got := s.erp.Stats().Calls; got != calls {
		t.Fatalf("%d calls were made without a ledger", got-calls)
	}

	s.succeed(append(arguments, "--execute", "--reason", "deleted by mistake")...)
	s.restart(instance)
	s.opsPrints([]string{"every event is looked up"}, "status")
	s.produce([]traffic.Event{opsEvent("a", "A", 1), opsEvent("a", "B", 1)})
	s.drain()
	s.opsPrints([]string{"R:1"}, "rejected", "list")
	s.opsPrints([]string{"has ended"}, "recover", "--end", "--execute")
	s.opsPrints([]string{"deleted by mistake", "end-checking"}, "audit")
	// The instances learn of the end within a second.
	must(t, s.Await(s.ctx, func() error {
		lookups := s.erp.Stats().Lookups
		s.produce([]traffic.Event{opsEvent("a", fmt.Sprint("C", len(s.sent)), 1)})
		if s.drain(); s.erp.Stats().Lookups > lookups {
			return fmt.Errorf("new events are still looked up")
		}
		return nil
	}))
	s.finish(instance)
}

func TestARecoveryKeepsThePauseThatACopyShowsAndSaysSo(t *testing.T) {
	t.Parallel()
	s := opsScene(t, "customer", 2)
	instance := s.start()
	s.produce([]traffic.Event{opsEvent("a", "A", 1)})
	s.drain()
	s.succeed("pause")
	s.stop(instance)
	s.deleteTopics(".eoio.ledger")
	if plan := s.succeed("recover", "--verify-from", "1h"); strings.Contains(plan, "paused") {
		t.Errorf("with no copy, nothing shows a pause:\n%s", plan)
	}
	s.opsPrints([]string{"stays paused", "resume"}, "recover", "--verify-from", "1h", "--state-dir", instance.StateDir(), "--execute")

	s.restart(instance)
	s.produce([]traffic.Event{opsEvent("a", "B", 1)})
	s.opsPrints([]string{"paused"}, "status")
	s.succeed("resume")
	s.finish(instance)
}

func TestALedgerDeletedUnderLoadDoublesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, "partition", 2, simerp.Options{})
	instance := s.start()
	held := s.holdCallsFrom(40, targetTimeout/2)
	s.produce(versionedStream(scaleSize(120, 2000)))
	s.awaitHeldCall(held)
	s.deleteTopics(".eoio.ledger")
	held.release()
	s.requireStops(instance, "ledger was deleted")
	s.requireNoTopic(".eoio.ledger")

	// The local copy is left out, so the outcomes are all that is known.
	s.succeed("recover", "--verify-from", "1h", "--execute")
	s.restart(instance)
	s.finish(instance)
}

func TestADeletedControlTopicLiftsNoCheck(t *testing.T) {
	t.Parallel()
	s := newScene(t, "partition", 1, simerp.Options{})
	instance := s.start()
	s.produce(opsOrders("o", 3, "c"))
	s.drain()
	s.deleteTopics(".eoio.control")
	s.requireStops(instance, "control was deleted")
	s.Config.More = "order_scope: customer\n"
	s.opsFails(1, wayOut, "topics", "create")
	s.opsFails(1, "order_scope: global", "recover", "--verify-from", "1h", "--execute")
	s.requireNoTopic(".eoio.control")
	s.Config.More = ""
	s.succeed("recover", "--verify-from", "1h", "--execute")
	s.restart(instance)
	s.produce(opsOrders("o", 4, "c"))
	s.finish(instance)
}

func TestWithOnlyTheLaneLeftVersionsAreAskedAboutNewestFirst(t *testing.T) {
	t.Parallel()
	s := newScene(t, "customer", 1, simerp.Options{})
	s.Config.TargetMore = fmt.Sprintf(`operations: [{when: '.status == "cancelled"', method: DELETE, url: %q}]`, s.erp.RemovalURL())
	// This ERP has forgotten all but the last version of the order "last".
	s.Config.Target.Lookup.URL = strings.Replace(s.Config.Target.Lookup.URL, s.erp.URL, s.opsFront(func(w http.ResponseWriter, r *http.Request) bool {
		forgotten := r.Method == http.MethodGet && r.URL.Query().Get("order") == "last" && r.URL.Query().Get("version") < "3"
		if forgotten {
			w.WriteHeader(http.StatusNotFound)
		}
		return forgotten
	}), 1)
	cancelled := traffic.Parse([]byte(`{"customerId":"g","orderId":"gone","eventVersion":2,"status":"cancelled"}`), "")
	instance := s.start()
	s.produce([]traffic.Event{
		opsEvent("l", "last", 1), opsEvent("l", "last", 2), opsEvent("l", "last", 3), opsEvent("e", "every", 1), opsEvent("e", "every", 2),
		opsEvent("g", "gone", 1), cancelled,
	})
	s.opsAwaitBooks(7)
	s.stop(instance)
	s.produce([]traffic.Event{opsEvent("e", "every", 3), opsEvent("l", "last", 4)})
	s.deleteTopics(stateTopics...)
	must(t, instance.Restart())
	s.requireStops(instance, "holds the only copy")
	must(t, os.RemoveAll(instance.StateDir()))

	s.opsPrints([]string{"9 records"}, "recover", "--verify-from", "1h", "--execute")
	s.restart(instance)
	for key, state := range map[string]event.State{
		"last:1": event.Stale, "last:2": event.Stale, "last:3": event.Confirmed, "last:4": event.Confirmed,
		"every:1": event.Confirmed, "every:2": event.Confirmed, "every:3": event.Confirmed, "gone:1": event.Unknown,
	} {
		s.awaitState(key, state)
	}
	s.opsPrints([]string{"unverified", "sent and removed"}, "unknown", "show", "gone:1")
	s.succeed("unknown", "resolve", "gone:1", "--applied")
	s.awaitState("gone:2", event.Confirmed)
	s.stop(instance)
	if stats := s.erp.Stats(); stats.Calls != 9 || s.erp.Books().Len() != 9 {
		t.Errorf("%d calls booked %d documents, want 9 of each", stats.Calls, s.erp.Books().Len())
	}
}

func TestWithoutALookupRecoveredEventsWaitForAPersonOrAnExport(t *testing.T) {
	t.Parallel()
	s := newScene(t, "customer", 1, simerp.Options{})
	s.Config.Target.Lookup = rig.Lookup{}
	instance := s.start()
	s.produce(opsOrders("o", 3, "c"))
	s.drain()
	s.stop(instance)
	s.produce(opsOrders("unsent", 2, "c"))
	s.deleteTopics(stateTopics...)
	s.opsPrints([]string{"waits for a person"}, "recover", "--verify-from", "1h", "--execute")
	s.restart(instance)
	s.awaitState("o0:1", event.Unknown)

	export := s.opsFile("export.csv", []byte("customerId,orderId,eventVersion\nc,o0,1\nc,o1,1\nc,o2,1\n"))
	s.opsPrints([]string{"Imported 3 events"}, "import", export, "--execute")
	s.awaitState("unsent0:1", event.Unknown)
	s.opsRequireBooks(3)
	s.succeed("recover", "--end", "--execute")
	must(t, s.Await(s.ctx, func() error {
		if _, err := s.Command(s.ctx, "unknown", "resolve", "--all", "--not-applied"); err != nil || s.erp.Books().Len() < 5 {
			return fmt.Errorf("%d events are booked: %w", s.erp.Books().Len(), err)
		}
		return nil
	}))
	s.opsFinish(checker.Options{}, instance)
}

func TestOpenEventsStayListedWhenTheirLettersAreDeleted(t *testing.T) {
	t.Parallel()
	s := opsScene(t, "customer", 2)
	s.Config.Target.Lookup = rig.Lookup{}
	instance, heal := s.openOneOfEach()
	requireListed := func() {
		t.Helper()
		s.opsPrints([]string{"P1:1", "P2:1"}, "dlt", "list")
		s.opsPrints([]string{"U:1"}, "unknown", "list")
		s.opsPrints([]string{"no such plant", `"R"`}, "rejected", "show", "R:1")
	}
	s.stop(instance)
	s.deleteTopics(".dlt", ".rejected", ".eoio.unknown")
	requireListed()
	s.restart(instance)
	s.opsAwaitOpen("parked", 2, instance)

	s.deleteTopics(".eoio.unknown")
	must(t, s.Await(s.ctx, func() error {
		_, err := s.ReadTopic(s.ctx, s.Config.Name+".eoio.unknown")
		return err
	}))
	s.opsAwaitOpen("unknown", 1, instance)
	requireListed()
	s.opsAwaitGauge("eoio_rejected_events", 1, instance)
	heal()
	s.succeed("unknown", "resolve", "U:1", "--applied")
	s.opsFinish(checker.Options{}, instance)
}

func TestRejectionsAtTheSameOffsetsOfARecreatedLaneAreAllKept(t *testing.T) {
	t.Parallel()
	s := opsScene(t, "partition", 1)
	s.opsAfflict("R", simerp.Refuse("no such plant"))
	instance := s.start()
	rejectTwo := func(order string) {
		// A client keeps to the topic that it first met.
		client, err := kgo.NewClient(kgo.SeedBrokers(s.Config.Kafka.Brokers...))
		must(t, err)
		defer client.Close()
		broken := &kgo.Record{Topic: s.Config.Name, Value: []byte("no JSON, " + order)}
		must(t, client.ProduceSync(s.ctx, opsEvent("c", order, 1).Record(s.Config.Name), broken).FirstErr())
	}
	rejectTwo("R-old")
	s.opsAwaitOpen("rejected", 2, instance)
	s.stop(instance)
	s.deleteTopics("")
	s.restart(instance)
	s.opsAwaitGauge("eoio_shards_stopped", 1, instance)
	s.succeed("topics", "accept-gap")
	rejectTwo("R-new")
	s.opsAwaitOpen("rejected", 4, instance)

	var bodies []string
	for _, letter := range opsJSON[[]opsLetter](s, "rejected", "list") {
		bodies = append(bodies, opsJSON[opsLetter](s, "rejected", "show", letter.Key).Body)
		s.succeed("rejected", "skip", letter.Key)
	}
	if slices.Sort(bodies); len(slices.Compact(bodies)) != 4 {
		t.Errorf("the rejected events are %q", bodies)
	}
	s.opsAwaitOpen("rejected", 0, instance)
	s.stop(instance)
}

func TestAStrangersRecordInTheLedgerIsPassedOverAndReported(t *testing.T) {
	t.Parallel()
	s := newScene(t, "partition", 1, simerp.Options{})
	instance := s.start()
	s.produce(opsOrders("rder", 2, "c"))
	s.drain()
	intrude := func() {
		// The key is also that of the entry of order "rder0", which compaction would replace.
		must(t, s.Produce(s.ctx, &kgo.Record{Topic: s.Config.Name + ".eoio.ledger", Key: []byte("order0"), Value: []byte(`{"orderId":0}`)}))
	}
	awaitReport := func() {
		s.produce(opsOrders("rder", len(s.sent)+1, "c"))
		s.drain()
		must(t, s.Await(s.ctx, func() error {
			if printed := s.succeed("status"); !strings.Contains(printed, "that eoio did not write") {
				return fmt.Errorf("status says:\n%s", printed)
			}
			return nil
		}))
	}
	intrude()
	awaitReport()
	s.stop(instance)
	intrude()
	must(t, os.RemoveAll(instance.StateDir()))
	s.restart(instance)
	awaitReport()
	s.finish(instance)
	for _, record := range rig.Latest(s.read(".eoio.ledger")) {
		if record.Value[0] == '{' {
			t.Errorf("compaction would keep the stranger's record under %q", record.Key)
		}
	}
}
