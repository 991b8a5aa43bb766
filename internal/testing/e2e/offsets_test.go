package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/demo/checker"
	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/demo/traffic"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/testing/rig"
)

var kafkaTool = os.Getenv("EOIO_TEST_KAFKA_TOOL")

func TestResettingOffsetsCausesNoCallAndChangesNoOutcome(t *testing.T) {
	inBothOrderings(t, func(t *testing.T, ordering string) {
		s := newScene(t, ordering, 3, simerp.Options{})
		instance := s.start()
		s.produce(versionedStream(200))
		s.produce([]traffic.Event{traffic.Parse([]byte(`{"orderId":"no-customer","eventVersion":1}`), "")})
		s.produceInTransaction(kgo.TryCommit, "committed-")
		s.produceInTransaction(kgo.TryAbort, "aborted-")
		s.drain()
		s.requireIdle(instance)
		s.finish(instance)
		calls, outcomes := s.erp.Stats().Calls, s.outcomes()
		written := s.endOffsets(".outcomes", ".rejected")

		s.resetToEarliest()
		s.restart(instance)
		s.drain()
		s.requireIdle(instance)
		s.finish(instance)

		if now := s.erp.Stats().Calls; now != calls {
			t.Errorf("the reset caused %d calls", now-calls)
		}
		if !reflect.DeepEqual(s.outcomes(), outcomes) {
			t.Error("the reset changed an outcome")
		}
		if now := s.endOffsets(".outcomes", ".rejected"); !reflect.DeepEqual(now, written) {
			t.Errorf("the reset wrote results again: the topics ended at %v, and now at %v", written, now)
		}
	})
}

// produceInTransaction leaves a marker as the last offset of its partitions, where lag tends to stick at 1.
func (s *scene) produceInTransaction(end kgo.TransactionEndTry, prefix string) {
	s.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Config.Kafka.Brokers...), kgo.TransactionalID(s.Config.Name+"-"+prefix))
	must(s.t, err)
	defer client.Close()
	events := slices.Collect(traffic.Generate(traffic.Options{Seed: 6, Events: 20, Prefix: prefix}))
	must(s.t, client.BeginTransaction())
	must(s.t, traffic.Produce(s.ctx, client, s.Config.Name, slices.Values(events)))
	must(s.t, kafka.EndTransaction(s.ctx, client, end, s.Config.Name, 0))
	for _, e := range events {
		if end == kgo.TryAbort {
			e.Expect = checker.Refused
		}
		s.sent = append(s.sent, e)
	}
}

func (s *scene) endOffsets(suffixes ...string) map[string]int64 {
	s.t.Helper()
	sums := map[string]int64{}
	for _, suffix := range suffixes {
		topic := s.Config.Name + suffix
		ends, err := s.Admin.ListEndOffsets(s.ctx, topic)
		must(s.t, err)
		must(s.t, ends.Error())
		for _, end := range ends[topic] {
			sums[suffix] += end.Offset
		}
	}
	return sums
}

func (s *scene) resetToEarliest() {
	s.t.Helper()
	must(s.t, s.AwaitMembers(s.ctx, 0))
	if kafkaTool == "" {
		must(s.t, s.ResetToEarliest(s.ctx))
	} else {
		s.consumerGroups("--reset-offsets", "--to-earliest", "--all-topics", "--execute")
	}
	lag, err := s.Lag(s.ctx)
	must(s.t, err)
	if lag < int64(len(s.sent)) {
		s.t.Fatalf("the reset left a lag of %d, but %d records were sent", lag, len(s.sent))
	}
}

// requireIdle demands a lag of 0 on every partition, in /metrics and in Kafka's own tool.
func (s *scene) requireIdle(instance *rig.Instance) {
	s.t.Helper()
	must(s.t, s.Await(s.ctx, func() error {
		metrics, err := instance.Metrics(s.ctx)
		if err != nil {
			return err
		}
		for _, name := range []string{"eoio_lag_records", "eoio_lag_seconds"} {
			if lag, series := metrics.Sum(name); lag != 0 || series != s.Config.Partitions {
				return fmt.Errorf("%s is %v over %d partitions, want 0 over %d", name, lag, series, s.Config.Partitions)
			}
		}
		return nil
	}))
	if kafkaTool == "" {
		return
	}
	const topicColumn, lagColumn = 1, 5
	table, idle := s.consumerGroups("--describe"), 0
	for line := range strings.Lines(table) {
		if row := strings.Fields(line); len(row) > lagColumn && row[topicColumn] == s.Config.Name && row[lagColumn] == "0" {
			idle++
		}
	}
	if idle != s.Config.Partitions {
		s.t.Errorf("Kafka's tool shows no lag on %d of %d partitions:\n%s", idle, s.Config.Partitions, table)
	}
}

func (s *scene) consumerGroups(arguments ...string) string {
	s.t.Helper()
	common := []string{
		"tool", "consumer-groups", "--bootstrap-server", strings.Join(s.Config.Kafka.Brokers, ","),
		"--timeout", "60000", "--group", s.Config.Name,
	}
	output, err := exec.CommandContext(s.ctx, kafkaTool, append(common, arguments...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("consumer-groups %q: %v\n%s", arguments, err, output)
	}
	return string(output)
}
