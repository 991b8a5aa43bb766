package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/demo/traffic"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/ops/erase"
	"github.com/eoio/eoio/internal/testing/kafkatest"
	"github.com/eoio/eoio/internal/testing/rig"
	"github.com/eoio/eoio/topics"
)

// The person's id, name and order ids all have this in them.
const (
	personMark = "Qz7x"
	personID   = "cust-" + personMark
	personName = "Ingeborg " + personMark
)

var compactedTopics = []string{"dlt", "rejected", "outcomes", "eoio.ledger", "eoio.unknown", "eoio.reports", "eoio.status", "eoio.control"}

// personEvent is large enough for Badger's value log.
func personEvent(order string, version int) traffic.Event {
	return traffic.Parse(fmt.Appendf(nil, `{"customerId":%q,"orderId":%q,"eventVersion":%d,"amount":10,"currency":"EUR","name":%q,"note":%q}`,
		personID, order+personMark, version, personName, strings.Repeat("x", 1500)), "")
}

// publishAstray writes to the partition that is not the customer's home.
func (s *scene) publishAstray(cluster *kafka.Cluster, e traffic.Event) {
	record := e.Record(s.Config.Name)
	record.Partition = 1 - topics.Home(config.Murmur2, e.Customer, 2)
	must(s.t, kafka.Produce(s.ctx, cluster.Client, record))
}

func (s *scene) postEvent(instance *rig.Instance, e traffic.Event) {
	response, err := http.Post(instance.URL()+"/v1/events", "application/json", bytes.NewReader(e.Body))
	must(s.t, err)
	if err := response.Body.Close(); err != nil || response.StatusCode != http.StatusAccepted {
		s.t.Fatalf("posting an event: %s, %v", response.Status, err)
	}
}

// namesPerson searches record batches after decompressing them, aborted ones too, and returns the offset after them.
func namesPerson(batches []byte, from int64) (found bool, next int64) {
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadUncommitted(), KeepControlRecords: true},
		&kmsg.FetchResponseTopicPartition{RecordBatches: batches}, kgo.DefaultDecompressor(), nil)
	return slices.ContainsFunc(fetched.Records, func(record *kgo.Record) bool {
		return strings.Contains(fmt.Sprintf("%s %s %s", record.Key, record.Value, record.Headers), personMark)
	}), next
}

// topicsWithPerson searches all that a consumer can fetch, and the broker's files if it is told where they are.
func (s *scene) topicsWithPerson(cluster *kafka.Cluster) (found []string) {
	listed, err := s.Admin.ListTopics(s.ctx)
	must(s.t, err)
	for name, topic := range listed {
		suffix, ours := strings.CutPrefix(name, s.Config.Name+".")
		if !ours {
			continue
		}
		starts, startsErr := cluster.StartOffsets(s.ctx, name)
		ends, endsErr := cluster.WrittenOffsets(s.ctx, name)
		must(s.t, errors.Join(startsErr, endsErr))
		named := false
		for number, partition := range topic.Partitions {
			for offset, before := starts[number], int64(-1); !named && before < offset && offset < ends[number]; {
				wanted := kmsg.NewFetchRequestTopicPartition()
				wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = number, offset, 16<<20
				request := kmsg.NewPtrFetchRequest()
				request.Topics = []kmsg.FetchRequestTopic{{Topic: name, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
				response, err := request.RequestWith(s.ctx, cluster.Client.Broker(int(partition.Leader)))
				must(s.t, err)
				before = offset
				named, offset = namesPerson(response.Topics[0].Partitions[0].RecordBatches, offset)
			}
		}
		if logs := os.Getenv("EOIO_TEST_KAFKA_LOGS"); logs != "" {
			files, _ := filepath.Glob(filepath.Join(logs, name+"-[0-9]*", "*.log*"))
			if len(files) == 0 {
				s.t.Fatalf("%s has no segment of %s", logs, name)
			}
			for _, file := range files {
				// The broker may have deleted it since.
				batches, _ := os.ReadFile(file)
				inFile, _ := namesPerson(batches, 0)
				named = named || inFile
			}
		}
		if named {
			found = append(found, suffix)
		}
	}
	slices.Sort(found)
	return found
}

// filesWithPerson reads the files as they are. eoio compresses none, which the test shows by finding the person at first.
func filesWithPerson(instances ...*rig.Instance) (found []string) {
	buffer := make([]byte, 4<<20)
	for _, instance := range instances {
		_ = filepath.WalkDir(instance.StateDir(), func(path string, _ fs.DirEntry, _ error) error {
			file, err := os.Open(path)
			if err != nil {
				return nil //nolint:nilerr // The instance has just deleted it.
			}
			defer file.Close()
			for at := int64(0); err == nil; at += int64(len(buffer) - len(personMark)) {
				var n int
				if n, err = file.ReadAt(buffer, at); bytes.Contains(buffer[:n], []byte(personMark)) {
					found, err = append(found, path), io.EOF
				}
			}
			return nil
		})
	}
	return found
}

// awaitNoPerson hurries Kafka's compaction, but of each topic only until it is rid of the person. A broker's one cleaner
// takes the dirtiest log first, so on a busy machine the small logs would keep it from the large ones.
func (s *scene) awaitNoPerson(cluster *kafka.Cluster, instances ...*rig.Instance) {
	s.t.Helper()
	set := func(suffix string, settings ...string) {
		for setting := range slices.Chunk(settings, 2) {
			must(s.t, cluster.SetTopicSetting(s.ctx, s.Config.Name+"."+suffix, setting[0], setting[1]))
		}
	}
	began, hurried, logged := time.Now(), map[string]bool{}, ""
	must(s.t, s.Await(s.ctx, func() error {
		var left []string
		if kafkatest.Real() {
			left = s.topicsWithPerson(cluster)
		}
		for _, suffix := range compactedTopics {
			hasPerson := slices.Contains(left, suffix)
			if hasPerson && !hurried[suffix] {
				// The retention comes first, because a tombstone keeps the one that was in force at its first compaction.
				set(suffix, "delete.retention.ms", "10000", "min.compaction.lag.ms", "0", "max.compaction.lag.ms", "1000", "segment.ms", "1000")
			} else if !hasPerson && hurried[suffix] {
				set(suffix, "max.compaction.lag.ms", "86400000", "segment.ms", "3600000")
			}
			hurried[suffix] = hasPerson
		}
		left = append(left, filesWithPerson(instances...)...)
		if now := fmt.Sprint(left); now != logged {
			logged = now
			s.t.Logf("after %s the person is in %s", time.Since(began).Round(time.Second), now)
		}
		if len(left) > 0 {
			time.Sleep(time.Second)
			return fmt.Errorf("the person is still in %v", left)
		}
		return nil
	}))
}

// It runs alone, because it waits for the broker's cleaner, which other tests would keep busy.
func TestAnErasedCustomerLeavesEveryTopicAndDiskAndStaysAway(t *testing.T) {
	s := opsScene(t, "customer", 2)
	s.Config.More += fmt.Sprintf("order_scope: customer\nstandbys: 1\nreconcile: {list: {url: %q}}\n", s.erp.ListURL())
	var refusing atomic.Bool
	var calls atomic.Int64
	refusing.Store(true)
	s.erp.SetFaults(simerp.Faults{Hook: func(posting simerp.Posting) simerp.Fate {
		if posting.Customer == personID {
			calls.Add(1)
		}
		if refusing.Load() && posting.Order[0] == 'R' {
			return simerp.Refuse("no credit for " + map[bool]string{true: personName}[posting.Customer == personID])
		}
		return simerp.Fate{}
	}})
	cluster, err := kafka.Connect(s.ctx, config.Kafka{Brokers: s.Config.Kafka.Brokers}, nil)
	must(t, err)
	defer cluster.Close()
	running, down := s.start(), s.start()
	neighbour := opsCustomersAt(topics.Home(config.Murmur2, personID, 2), 1)[0]
	s.produce([]traffic.Event{opsEvent(neighbour, "A", 1), opsEvent(neighbour, "R", 1)})
	s.opsAwaitOpen("rejected", 1, running, down)
	s.produce([]traffic.Event{personEvent("A", 1), personEvent("A", 2), personEvent("R", 1)})
	s.publishAstray(cluster, personEvent("S", 1))
	s.postEvent(down, personEvent("P", 1))
	s.opsAwaitBooks(5)
	s.opsAwaitOpen("rejected", 2, running, down)
	rejected := personID + ":R" + personMark + ":1"
	report := opsJSON[struct{ ID string }](s, "reconcile", "--from", "-1h", "--to", "now").ID

	s.opsFails(1, "eoio rejected skip", "erase", "--customer", personID, "--execute")
	refusing.Store(false)
	s.succeed("rejected", "skip", neighbour+":R:1")
	s.succeed("pause", "--reason", "like "+personID)
	s.succeed("resume")
	s.succeed("rejected", "resubmit", rejected, "--body", s.opsFile("corrected.json", bytes.Replace(personEvent("R", 1).Body, []byte(":10,"), []byte(":11,"), 1)))
	s.opsAwaitBooks(6)
	s.stop(down)
	backup := filepath.Join(t.TempDir(), "backup")
	must(t, os.CopyFS(backup, os.DirFS(down.StateDir())))

	planned := opsJSON[erase.Report](s, "erase", "--customer", personID)
	everywhere := []string{"audit", "eoio.commands", "eoio.forward." + s.Config.Name, "eoio.ledger", "eoio.replies", "eoio.reports", "outcomes", "rejected"}
	if got := s.topicsWithPerson(cluster); len(planned.Orders) != 4 || len(planned.Places) != 5 ||
		slices.ContainsFunc(everywhere, func(topic string) bool { return !slices.Contains(got, topic) }) ||
		len(filesWithPerson(running)) == 0 || len(filesWithPerson(down)) == 0 {
		t.Fatalf("after the dry run %+v, the person is in %v and %v", planned, got, filesWithPerson(running, down))
	}

	done := opsJSON[erase.Report](s, "erase", "--customer", personID, "--reason", "asked by "+personID, "--patience", "3m", "--execute")
	if left := filesWithPerson(running); len(done.Purged) != 1 || len(left) > 0 {
		t.Errorf("the erasure reports %+v, and the person is in %v", done, left)
	}
	audit := s.succeed("audit")
	if strings.Count(audit, "\n") != 5 || !strings.Contains(audit, "like [erased]") || !strings.Contains(audit, "asked by [erased]") {
		t.Errorf("the audit trail should have the neighbour's skip, the pause, its end and the erasure:\n%s", audit)
	}
	if shown := s.succeed("--json", "reports", "show", report) + s.succeed("--json", "status"); strings.Contains(shown, personMark) {
		t.Errorf("the person is still shown:\n%s", shown)
	}
	s.opsFails(1, "never seen", "status", "A"+personMark)
	if body, err := running.Get(s.ctx, "/v1/orders/P"+personMark+"?customer="+personID); !strings.Contains(fmt.Sprint(string(body), err), "404") {
		t.Errorf("the API answers %s, %v", body, err)
	}
	s.restart(down)
	if _, err := down.Get(s.ctx, "/v1/orders/A?customer="+neighbour); err != nil && !strings.Contains(err.Error(), "503") {
		t.Errorf("the neighbour's order is gone too: %v", err)
	}

	s.awaitNoPerson(cluster, running, down)

	sent := calls.Load()
	stillGone := func(step string, instances ...*rig.Instance) {
		t.Helper()
		// The neighbour's next order shows that both partitions have been read past what came before.
		next := opsEvent(neighbour, step, 1)
		s.publishAstray(cluster, next)
		must(t, s.AwaitNoLag(s.ctx))
		must(t, s.Await(s.ctx, func() error {
			if state := s.outcomes()[neighbour+":"+step+":1"].State; !state.Closed() {
				return fmt.Errorf("the neighbour's order is %q", state)
			}
			return nil
		}))
		if left := append(filesWithPerson(instances...), s.topicsWithPerson(cluster)...); calls.Load() != sent || len(left) > 0 && kafkatest.Real() {
			t.Fatalf("after %s there were %d calls for the person, who is in %v", step, calls.Load()-sent, left)
		}
	}
	s.postEvent(running, personEvent("A", 2))
	s.publishAstray(cluster, personEvent("S", 1))
	s.succeed("replay", "--from", "earliest", "--resend", "all", "--yes", "--execute")
	stillGone("Replay", running, down)
	// The resend has doubled the neighbour's first order, and nothing else may be amiss.
	compared, err := s.Command(s.ctx, "reconcile", "--json", "--from", "-1h", "--to", "now")
	if must(t, err); strings.Contains(compared.Stdout, personMark) || !strings.Contains(compared.Stdout, `"unmatched": 1,`) {
		t.Errorf("reconciliation should pass over the person: %s", compared)
	}

	s.stop(running, down)
	s.deleteTopics(".eoio.ledger")
	s.succeed("recover", "--verify-from", "1h", "--state-dir", backup, "--execute")
	s.restart(running)
	// The backup holds a standby's copy, which may not have reached the end of the pause.
	s.succeed("resume")
	stillGone("Recovery", running)

	s.produce([]traffic.Event{personEvent("A", 3), personEvent("N", 1)})
	s.awaitState(personID+":N"+personMark+":1", "confirmed")
	if later := s.outcomes()[personID+":A"+personMark+":3"]; later.State != "rejected" || later.Class != "erased" || calls.Load() != sent+1 {
		t.Errorf("a later version is %+v, and with a new order there were %d calls", later, calls.Load()-sent)
	}
}

func TestTheReleaseAndAnErasureKeepEachOtherOut(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	s := opsScene(t, "partition", 2)
	old := s.startAs(released)
	s.produce([]traffic.Event{personEvent("A", 1)})
	s.opsAwaitBooks(1)
	s.opsFails(1, "upgrade every instance first", "erase", "--customer", personID, "--execute")

	s.stop(old)
	s.restart(old)
	s.succeed("erase", "--customer", personID, "--patience", "3m", "--execute")
	if left := filesWithPerson(old); len(left) > 0 {
		t.Errorf("what the release wrote is still in %v", left)
	}
	s.Binary = released
	s.opsFails(1, "upgrade eoio", "run")
}
