package recording

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/demo/simerp"
	"github.com/eoio/eoio/internal/kafka"
)

const (
	// recordedName is as long as the names that tests get, so that one can replace it inside a stored value.
	recordedName    = "test-recordedname"
	recordedCluster = "embedded-recording"
	pipelineFile    = "pipeline.json"
	stateFile       = "state.zip"
)

// recording is a pipeline's topics and its ERP's books at one moment.
type recording struct {
	Topics []recordedTopic  `json:"topics"`
	Books  []simerp.Posting `json:"books"`
}

type recordedTopic struct {
	Name     string            `json:"name"`
	ID       []byte            `json:"id"`
	Settings map[string]string `json:"settings"`
	// Partitions has an entry for every offset from 0.
	Partitions [][]recordedOffset `json:"partitions"`
}

type recordedOffset struct {
	Key           []byte             `json:"key,omitzero"`
	Value         []byte             `json:"value,omitzero"`
	Headers       []kgo.RecordHeader `json:"headers,omitempty"`
	Transactional bool               `json:"transactional,omitempty"`
	// Commit is set for a transaction's marker.
	Commit bool `json:"commit,omitempty"`
}

func readRecording(t *testing.T, dir string) recording {
	text, err := os.ReadFile(filepath.Join(dir, pipelineFile))
	must(t, err)
	var r recording
	must(t, json.Unmarshal(text, &r))
	return r
}

// originalBroker returns an empty broker with the recorded ids of the cluster and its topics, without which the
// state directory would be dropped as foreign. It takes ids only from its data directory.
func (r recording) originalBroker(t *testing.T) string {
	dir := t.TempDir()
	options := []kfake.Opt{kfake.NumBrokers(1), kfake.ClusterID(recordedCluster), kfake.DataDir(dir)}
	broker, err := kfake.NewCluster(options...)
	must(t, err)
	given := map[string]string{}
	for _, topic := range r.Topics {
		must(t, broker.CreateTopic(topic.Name, int32(len(topic.Partitions)), topic.Settings))
		given[base64.StdEncoding.EncodeToString(topic.ID)] = base64.StdEncoding.EncodeToString(broker.TopicInfo(topic.Name).TopicID[:])
	}
	broker.Close()
	file := filepath.Join(dir, "topics.json")
	text, err := os.ReadFile(file)
	must(t, err)
	for recorded, id := range given {
		text = bytes.ReplaceAll(text, []byte(id), []byte(recorded))
	}
	must(t, os.WriteFile(file, text, 0o600))
	broker, err = kfake.NewCluster(options...)
	must(t, err)
	t.Cleanup(broker.Close)
	return broker.ListenAddrs()[0]
}

// load fills the pipeline's ERP and its topics, which it creates if need be. Where the pipeline's name or the topics'
// ids are not the recorded ones, it replaces them in the records.
func (p *pipeline) load(r recording) {
	for _, posting := range r.Books {
		p.erp.Books().Book(posting)
	}
	replacements := map[string][]byte{recordedName: []byte(p.names)}
	replaced := func(stored []byte) []byte {
		for recorded, present := range replacements {
			// ReplaceAll would turn an empty value into a tombstone.
			if bytes.Contains(stored, []byte(recorded)) {
				stored = bytes.ReplaceAll(stored, []byte(recorded), present)
			}
		}
		return stored
	}
	for _, topic := range r.Topics {
		id := p.ensureTopic(string(replaced([]byte(topic.Name))), topic)
		replacements[string(topic.ID)] = id[:]
	}
	writer, err := p.cluster.NewClient(kgo.TransactionalID(string(p.names) + ".loader"))
	must(p, err)
	defer writer.Close()
	for _, topic := range r.Topics {
		for partition, offsets := range topic.Partitions {
			p.fill(writer, string(replaced([]byte(topic.Name))), int32(partition), offsets, replaced)
		}
	}
}

func (p *pipeline) ensureTopic(name string, topic recordedTopic) [16]byte {
	found, err := p.cluster.Describe(p.Context(), name)
	must(p, err)
	if existing, exists := found[name]; exists {
		return existing.ID
	}
	settings := map[string]*string{}
	for key, value := range topic.Settings {
		settings[key] = &value
	}
	created, err := p.cluster.Admin.CreateTopic(p.Context(), int32(len(topic.Partitions)), -1, settings, name)
	must(p, err)
	p.await(name+" has leaders", func() bool {
		_, err := p.cluster.EndOffsets(p.Context(), name)
		return err == nil
	})
	return created.ID
}

// fill repeats the transactions, so that every record gets the offset that positions and the state directory refer to.
func (p *pipeline) fill(writer *kgo.Client, topic string, partition int32, offsets []recordedOffset, replaced func([]byte) []byte) {
	var transaction []*kgo.Record
	for offset, entry := range offsets {
		record := &kgo.Record{Topic: topic, Partition: partition, Key: replaced(entry.Key), Value: replaced(entry.Value)}
		for _, header := range entry.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: header.Key, Value: replaced(header.Value)})
		}
		switch {
		case entry.Commit:
			must(p, writer.BeginTransaction())
			must(p, kafka.Produce(p.Context(), writer, transaction...))
			must(p, kafka.EndTransaction(p.Context(), writer, kgo.TryCommit, topic, partition))
			transaction = nil
			p.await(topic+" has a marker at offset "+strconv.Itoa(offset), func() bool {
				ends, err := p.cluster.EndOffsets(p.Context(), topic, partition)
				return err == nil && ends[partition] == int64(offset)+1
			})
		case entry.Transactional:
			transaction = append(transaction, record)
		default:
			p.produce(record)
		}
	}
}

func (p *pipeline) unpackState(dir string) {
	archive, err := zip.OpenReader(filepath.Join(dir, stateFile))
	must(p, err)
	defer archive.Close()
	must(p, os.CopyFS(p.settings.StateDir, archive))
}
