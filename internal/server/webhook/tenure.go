package webhook

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/kafka"
)

const (
	controlEvery = 500 * time.Millisecond
	// copyEvery is long because every reader of the layout goes through the whole control topic.
	copyEvery    = 15 * time.Minute
	savePatience = 3 * time.Second
	goneReason   = "it answered 410 Gone"
)

// tenure is the time for which the group gives an endpoint to this instance.
type tenure struct {
	*endpoint
	member  *kgo.Client
	control *control

	topicID   string
	committed map[int32]commit
	copied    kafka.Offsets
	copiedAt  time.Time
}

func (t *tenure) serve(ctx context.Context) {
	defer t.metrics.clear(t.settings.Name)
	for ctx.Err() == nil {
		if err := t.runOnce(ctx); err != nil {
			pauseAfter(ctx, t.log, "delivering webhooks failed, and starts over", err)
		}
	}
}

func (t *tenure) runOnce(ctx context.Context) error {
	places, err := t.control.places(ctx)
	if err != nil {
		return err
	}
	t.topicID, t.committed, t.copied, t.copiedAt = t.control.topicID, nil, nil, time.Time{}
	current := &run{
		endpoint: t.endpoint, schedule: newSchedule(t.settings, places),
		rewinds: len(t.control.rewinds), off: t.control.switched.Off != "", keptFor: compactionLag(ctx, t.cluster, t.names),
	}
	t.log.Info("sending webhooks from this instance", "disabled", current.off)

	running, stop := context.WithCancel(ctx)
	saves := make(chan []place)
	var helpers sync.WaitGroup
	helpers.Go(func() { t.awaitChange(running); stop() })
	helpers.Go(func() { t.keepSaving(ctx, saves) })
	places = current.drive(running, saves)
	stop()
	close(saves)
	helpers.Wait()

	if current.gone {
		t.turnOff(ctx)
	}
	t.copiedAt = time.Time{}
	if err := t.save(context.WithoutCancel(ctx), places); err != nil {
		t.log.Warn("saving the place failed, so the latest deliveries will be repeated", "error", err)
	}
	return nil
}

// awaitChange returns when the run has to start over.
func (t *tenure) awaitChange(ctx context.Context) {
	for duration.Wait(ctx, controlEvery) {
		changed, err := t.control.refresh(ctx)
		if changed {
			return
		}
		if err != nil {
			pauseAfter(ctx, t.log, "looking for operators' requests failed", err)
		}
	}
}

func (t *tenure) keepSaving(ctx context.Context, saves <-chan []place) {
	var lastWarn time.Time
	for places := range saves {
		if err := t.save(ctx, places); err != nil && ctx.Err() == nil && time.Since(lastWarn) >= warnEvery {
			lastWarn = time.Now()
			t.log.Warn("saving the place failed, and is tried again", "error", err)
		}
	}
}

// turnOff insists for as long as the tenure lasts, because the next run would send again.
func (t *tenure) turnOff(ctx context.Context) {
	t.log.Error("the endpoint is turned off because "+goneReason, "remedy", "eoio webhooks enable "+t.settings.Name)
	for ctx.Err() == nil {
		err := Operator{Cluster: t.cluster, Config: t.pipeline, Actor: "eoio", Reason: goneReason}.record(ctx, t.control, goneReason)
		if err == nil {
			return
		}
		pauseAfter(ctx, t.log, "recording that the endpoint is off failed", err)
	}
}

// save commits first: that fails for an owner who has been replaced, and whose copy would be out of date.
func (t *tenure) save(ctx context.Context, places []place) error {
	ctx, cancel := context.WithTimeout(ctx, savePatience)
	defer cancel()
	commits, offsets := map[int32]commit{}, kafka.Offsets{}
	for i, p := range places {
		encoded, err := p.encode()
		if err != nil {
			return err
		}
		commits[int32(i)], offsets[int32(i)] = encoded, encoded.offset
	}
	if !maps.Equal(commits, t.committed) {
		if err := t.commit(ctx, commits); err != nil {
			return fmt.Errorf("committing the offsets of group %s: %w", t.names.WebhookGroup(t.settings.Name), kafka.Explain(err))
		}
		t.committed = commits
	}
	if time.Since(t.copiedAt) < copyEvery || maps.Equal(offsets, t.copied) {
		return nil
	}
	writer := t.newControl()
	if err := writer.write(ctx, noteCopy, note{TopicID: t.topicID, Offsets: offsets, Rewinds: places[0].rewinds}); err != nil {
		return err
	}
	t.copied, t.copiedAt = offsets, time.Now()
	return nil
}

func (t *tenure) commit(ctx context.Context, commits map[int32]commit) (failure error) {
	offsets := map[int32]kgo.EpochOffset{}
	for partition, c := range commits {
		offsets[partition] = kgo.EpochOffset{Epoch: -1, Offset: c.offset}
	}
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for i, partition := range topic.Partitions {
				topic.Partitions[i].Metadata = new(commits[partition.Partition].metadata)
			}
		}
		return nil
	})
	t.member.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{t.names.Outcomes(): offsets},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
			if failure = err; err != nil {
				return
			}
			for _, topic := range response.Topics {
				for _, partition := range topic.Partitions {
					if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
						failure = fmt.Errorf("partition %d: %w", partition.Partition, err)
					}
				}
			}
		})
	return failure
}
