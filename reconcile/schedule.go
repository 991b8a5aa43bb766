package reconcile

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/windowend"
	"github.com/eoio/eoio/internal/core/maintenance"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/topics"
)

const (
	startRetryWait = time.Second
	maxFailureWait = time.Minute
	leaveTimeout   = 2 * time.Second
)

// Schedule compares one window after another, as reconcile.every says, until ctx ends. All instances call it, and the
// one that a consumer group gives the reports topic's only partition does the work. It outlasts all failures but
// those of its set-up.
func Schedule(ctx context.Context, settings *config.Config, log *slog.Logger, metrics prometheus.Registerer) error {
	if settings.Reconcile.Every == 0 {
		return nil
	}
	s := &schedule{settings: settings, log: log, every: settings.Reconcile.Every.Std()}
	if err := metrics.Register(&s.gauges); err != nil {
		return err
	}
	defer metrics.Unregister(&s.gauges)
	if settings.Reconcile.List.URL == "" {
		log.Warn("reconciliation compares only the source with the outcomes: set reconcile.list.url to compare the target too")
	}
	// The processor creates the topics, and reports a cluster that cannot be reached.
	for !s.connect(ctx) {
		if !duration.Wait(ctx, startRetryWait) {
			return nil
		}
	}
	defer s.cluster.Close()
	return s.standForElection(ctx)
}

type schedule struct {
	settings *config.Config
	log      *slog.Logger
	every    time.Duration
	cluster  *kafka.Cluster
	gauges   gauges
}

func (s *schedule) connect(ctx context.Context) bool {
	cluster, err := kafka.Connect(ctx, s.settings.Kafka, s.log)
	if err != nil {
		return false
	}
	if _, err := topics.ReadLayout(ctx, cluster, topics.Names(s.settings.Name)); err != nil {
		cluster.Close()
		return false
	}
	s.cluster = cluster
	return true
}

func (s *schedule) standForElection(ctx context.Context) error {
	topic := topics.Names(s.settings.Name).Reports()
	var term sync.WaitGroup
	// The client runs its callbacks one after another.
	resign := func() {}
	gain := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		if len(partitions[topic]) > 0 {
			leading, cancel := context.WithCancel(ctx)
			resign = cancel
			term.Go(func() { s.lead(leading) })
		}
	}
	lose := func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		if len(partitions[topic]) > 0 {
			resign()
			term.Wait()
		}
	}
	session := s.settings.Kafka.SessionTimeout.Std()
	// Close alone would wait for a broker that does not answer.
	requests, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	client, err := s.cluster.NewClient(
		kgo.WithContext(requests),
		kgo.ConsumerGroup(s.settings.Name+".eoio.reconcile"), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()), kgo.FetchMaxWait(5*time.Second),
		kgo.SessionTimeout(session), kgo.HeartbeatInterval(min(session/3, 3*time.Second)),
		kgo.OnPartitionsAssigned(gain), kgo.OnPartitionsRevoked(lose), kgo.OnPartitionsLost(lose),
	)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		// Only the errors matter, such as not being allowed to join.
		if err := client.PollFetches(ctx).Err(); err != nil && ctx.Err() == nil {
			s.log.Warn("choosing the instance that reconciles", "error", kafka.Explain(err))
			duration.Wait(ctx, min(s.every, maxFailureWait))
		}
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	_ = client.LeaveGroupContext(leaving)
	abort()
	client.Close()
	term.Wait()
	return nil
}

// lead does the work until this instance loses the role.
func (s *schedule) lead(ctx context.Context) {
	s.gauges.change(func() { s.gauges.leading = true })
	defer s.gauges.change(func() { s.gauges.leading, s.gauges.latest = false, round{} })
	margin := rulesOf(s.settings, Request{}).Margin()
	var from time.Time
	if !s.persist(ctx, func() (err error) { from, err = s.resume(ctx, margin); return err }) {
		return
	}
	for sameRound := false; ; sameRound = true {
		// By the margin after its end, whatever belongs to a window has taken effect.
		if wait := time.Until(s.windowFrom(from).To.Add(margin)); wait > 0 {
			if sameRound = false; !duration.Wait(ctx, wait) {
				return
			}
		}
		if !s.persist(ctx, func() (err error) { from, err = s.reconcile(ctx, from, sameRound); return err }) {
			return
		}
	}
}

// awaitTarget waits out a maintenance window, in which the target's list could only fail.
func (s *schedule) awaitTarget(ctx context.Context) error {
	calendar := maintenance.Calendar{Rules: s.settings.Maintenance.Rules()}
	for s.settings.Reconcile.List.URL != "" && calendar.Covers(time.Now()) {
		ended, err := windowend.Read(ctx, s.cluster, topics.Names(s.settings.Name).Control())
		if calendar.Ended = ended; err != nil || calendar.Covers(time.Now()) && !duration.Wait(ctx, 5*time.Second) {
			return cmp.Or(err, ctx.Err())
		}
	}
	return nil
}

// windowFrom ends on a multiple of the period, so that windows line up again after the period is changed.
func (s *schedule) windowFrom(from time.Time) Window {
	return Window{From: from, To: from.Truncate(s.every).Add(s.every)}
}

// persist tries until the step works, and reports false if the role ended first.
func (s *schedule) persist(ctx context.Context, step func() error) bool {
	for {
		err := step()
		if err == nil || ctx.Err() != nil {
			return ctx.Err() == nil
		}
		s.gauges.change(func() { s.gauges.failures++ })
		s.log.Error("reconciliation failed, and will be tried again", "error", err)
		duration.Wait(ctx, min(s.every, maxFailureWait))
	}
}

// resume returns where the kept reports end, or else the start of the latest window that is complete.
func (s *schedule) resume(ctx context.Context, margin time.Duration) (time.Time, error) {
	var last *Report
	err := newestFirst(ctx, s.cluster, s.settings, func(head *Report, _ int64) bool {
		if head.Scheduled {
			last = head
		}
		return last == nil
	})
	if err != nil || last == nil {
		return time.Now().Add(-margin).Truncate(s.every).Add(-s.every), err
	}
	s.gauges.record(last, false)
	return last.To, nil
}

// reconcile compares and keeps the window that starts at from, and returns the start of the next one to do.
func (s *schedule) reconcile(ctx context.Context, from time.Time, sameRound bool) (time.Time, error) {
	if err := s.awaitTarget(ctx); err != nil {
		return from, err
	}
	window := s.windowFrom(from)
	report, err := Run(ctx, s.cluster, s.settings, Request{Window: window})
	if errors.Is(err, ErrWindow) {
		next := later(from, s.windowFrom(time.Now().Add(-s.settings.RememberFor.Std())).To)
		s.log.Warn("windows older than remember_for are not reconciled", "from", stamp(from), "to", stamp(next))
		return next, err
	}
	if err != nil {
		return from, err
	}
	report.Scheduled = true
	if err := Keep(ctx, s.cluster, s.settings, report); err != nil {
		return from, err
	}
	s.gauges.record(report, sameRound)
	level := slog.LevelInfo
	if report.Variance {
		level = slog.LevelWarn
	}
	s.log.Log(ctx, level, "reconciled", "report", report.ID, "from", stamp(window.From), "to", stamp(window.To),
		"variance", report.Variance, "matched", report.Counts.Matched, "unmatched", report.Counts.Unmatched, "waiting", report.Counts.Waiting)
	return window.To, nil
}
