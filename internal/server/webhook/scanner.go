package webhook

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/format/wire"
	"github.com/eoio/eoio/internal/kafka"
)

const (
	scanners        = 4
	maxScanMessages = 1024
	maxScanOffsets  = 16384
	// pollEvery is the most that an outcome waits before it is noticed.
	pollEvery = 100 * time.Millisecond
	// describeEvery counts the polls between looks for added partitions.
	describeEvery = 10
	errorPause    = 2 * time.Second
)

var errEnough = errors.New("enough records were read")

// scanner reads parts of the outcome topic. A consumer would not do: a partition is read at several places at once.
type scanner struct {
	*endpoint
	reader *kafka.RangeReader
}

// scan returns what it could read. After a failure that may be nothing, and the schedule asks again.
func (s scanner) scan(ctx context.Context, job scan) scan {
	job.to = min(job.to, job.from+maxScanOffsets)
	reached := job.from
	err := s.reader.Read(ctx, job.partition, job.from, job.to, func(record *kgo.Record) error {
		if len(job.found) == maxScanMessages {
			return errEnough
		}
		m, err := s.filter.message(record)
		if errors.Is(err, wire.ErrMalformed) {
			s.log.Warn("passing over a record that is no outcome", "partition", record.Partition, "offset", record.Offset)
		} else if err != nil {
			return err
		}
		if m != nil && (job.customers == nil || job.customers[m.customer]) {
			job.found = append(job.found, m)
		}
		reached = record.Offset + 1
		return nil
	})
	if err == nil {
		return job
	}
	if errors.Is(err, kerr.OffsetOutOfRange) {
		if starts, failure := s.cluster.StartOffsets(ctx, s.names.Outcomes(), job.partition); failure == nil && starts[job.partition] > reached {
			return s.passOver(job, reached, starts[job.partition])
		}
	}
	if !errors.Is(err, errEnough) {
		pauseAfter(ctx, s.log, "reading outcomes failed", err)
	}
	job.to = reached
	return job
}

// passOver accepts that Kafka has deleted the offsets between from and start.
func (s scanner) passOver(job scan, from, start int64) scan {
	job.to = start
	// A partition that is read from its very beginning has lost nothing that the endpoint was owed.
	if from > 0 {
		s.log.Warn("outcomes expired before they were delivered", "partition", job.partition, "from", from, "to", start)
		s.metrics.expired.WithLabelValues(s.settings.Name).Add(float64(start - from))
	}
	return job
}

// pollEnds sends the outcome topic's ends until ctx ends.
func (e *endpoint) pollEnds(ctx context.Context, out chan<- kafka.Offsets) {
	var partitions []int32
	for polls := 0; ctx.Err() == nil; polls++ {
		if polls%describeEvery == 0 {
			partitions = nil
		}
		ends, err := e.cluster.EndOffsets(ctx, e.names.Outcomes(), partitions...)
		if err != nil {
			pauseAfter(ctx, e.log, "looking for new outcomes failed", err)
			continue
		}
		for len(partitions) < len(ends) {
			partitions = append(partitions, int32(len(partitions)))
		}
		offer(ctx, out, ends)
		duration.Wait(ctx, pollEvery)
	}
}

func offer[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

func pauseAfter(ctx context.Context, log *slog.Logger, what string, err error) {
	if ctx.Err() == nil {
		log.Warn(what, "error", err)
		duration.Wait(ctx, errorPause)
	}
}
