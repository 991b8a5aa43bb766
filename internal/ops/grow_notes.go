package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/shard"
	"github.com/eoio/eoio/internal/wire"
	"github.com/eoio/eoio/topics"
)

// Notes are what one run of a growth or a replay leaves in the control topic for a later one. Instances never read them.
const (
	noteFormat       = 1
	growthNoteKey    = "growth"
	resendNotePrefix = "resend/"
)

// growthNote says since when producers could see the partitions, under one revision of the layout.
type growthNote struct {
	Format     int       `json:"format"`
	Partitions int32     `json:"partitions"`
	Revision   int       `json:"revision"`
	Since      time.Time `json:"since"`
}

// resendNote describes the latest resend of one source.
type resendNote struct {
	Format int          `json:"format"`
	Source shard.Source `json:"source"`
	Run    uint64       `json:"run,string"`
	// Position is where the shard stood before. Cancelling may jump that far, and no further, without losing a record.
	Position int64 `json:"position"`
	// Command is where the shard's commands ended before the resend was written to them.
	Command   int64 `json:"command"`
	Cancelled bool  `json:"cancelled,omitempty"`
}

func (n resendNote) key() string {
	return fmt.Sprintf("%s%s/%d", resendNotePrefix, n.Source.Topic, n.Source.Partition)
}

type controlNotes struct {
	layout topics.Layout
	// counts are the numbers of shards that the pipeline has had, in order.
	counts  []int32
	growth  growthNote
	resends map[shard.Source]resendNote
}

func (o *Operator) readNotes(ctx context.Context) (controlNotes, error) {
	notes := controlNotes{resends: map[shard.Source]resendNote{}}
	_, err := o.Cluster.ReadSettled(ctx, o.Names().Control(), 0, kafka.Start, notes.take)
	return notes, err
}

func (n *controlNotes) take(record *kgo.Record) error {
	switch key := string(record.Key); {
	case record.Value == nil:
		return nil
	case key == growthNoteKey:
		return decodeNote(record, &n.growth)
	case strings.HasPrefix(key, resendNotePrefix):
		var note resendNote
		err := decodeNote(record, &note)
		n.resends[note.Source] = note
		return err
	}
	layout, err := n.layout.Apply(record)
	if layout.Partitions != n.layout.Partitions {
		n.counts = append(n.counts, layout.Partitions)
	}
	n.layout = layout
	return err
}

func decodeNote[T growthNote | resendNote](record *kgo.Record, note *T) error {
	var head struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(record.Value, &head) == nil && head.Format > noteFormat {
		return fmt.Errorf("%q in %s has format %d and this eoio reads up to %d: %w", record.Key, record.Topic, head.Format, noteFormat, wire.ErrNewerFormat)
	}
	if err := json.Unmarshal(record.Value, note); err != nil {
		return fmt.Errorf("offset %d of %s is damaged, and only eoio may write there: %w", record.Offset, record.Topic, err)
	}
	return nil
}

func writeNotes[T growthNote | resendNote](ctx context.Context, o *Operator, notes map[string]T) error {
	var records []*kgo.Record
	for key, note := range notes {
		value, err := json.Marshal(note)
		if err != nil {
			return err
		}
		records = append(records, &kgo.Record{Key: []byte(key), Value: value})
	}
	return o.writeDirectly(ctx, o.Names().Control(), records)
}

// auditWithoutShard records what a command does itself, such as changing the layout or the group's offsets.
func (o *Operator) auditWithoutShard(ctx context.Context, entries ...shard.AuditEntry) error {
	var records []*kgo.Record
	for _, entry := range entries {
		entry.At, entry.Actor = time.Now().UTC(), o.Actor
		record, err := wire.EncodeAudit(entry)
		if err != nil {
			return err
		}
		record.Partition = max(entry.Shard, 0)
		records = append(records, record)
	}
	return o.writeDirectly(ctx, o.Names().Audit(), records)
}

func (o *Operator) writeDirectly(ctx context.Context, topic string, records []*kgo.Record) error {
	ctx, cancel := context.WithTimeout(ctx, DefaultPatience)
	defer cancel()
	for _, record := range records {
		record.Topic = topic
	}
	if err := kafka.Produce(ctx, o.Cluster.Client, records...); err != nil {
		return fmt.Errorf("writing to %s: %w", topic, err)
	}
	return nil
}
