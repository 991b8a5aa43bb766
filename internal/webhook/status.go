package webhook

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/wire"
	"github.com/eoio/eoio/topics"
)

// State sums up an endpoint.
type State string

// The states of an endpoint.
const (
	StateNew      State = "new"      // no service has run with it yet
	StateActive   State = "active"   // an instance sends, and no delivery is failing
	StateFailing  State = "failing"  // some customers' deliveries are being retried
	StateStopped  State = "stopped"  // no instance runs with it
	StateDisabled State = "disabled" // turned off by a 410 or an operator
)

// Status is what Kafka knows of an endpoint. It holds neither the URL nor a secret.
type Status struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	Group string `json:"group"`
	// LagRecords counts offsets, so it includes outcomes that the endpoint does not want.
	LagRecords int64   `json:"lagRecords"`
	LagSeconds float64 `json:"lagSeconds"`
	// OldestKey is the event that has waited longest.
	OldestKey        string    `json:"oldestKey,omitempty"`
	FailingCustomers int       `json:"failingCustomers"`
	FailingSince     time.Time `json:"failingSince,omitzero"`
	Failure          string    `json:"failure,omitempty"`
	DisabledAt       time.Time `json:"disabledAt,omitzero"`
	DisabledReason   string    `json:"disabledReason,omitempty"`
	// CompactionRisk says that compaction may soon remove changes of state that were not delivered.
	CompactionRisk bool `json:"compactionRisk"`
}

// ReadStatus returns the status of every configured endpoint, whether or not the service runs.
func ReadStatus(ctx context.Context, cluster *kafka.Cluster, settings *config.Config) ([]Status, error) {
	names := topics.Names(settings.Name)
	if _, err := topics.ReadLayout(ctx, cluster, names); err != nil {
		return nil, err
	}
	keptFor := compactionLag(ctx, cluster, names)
	all := []Status{}
	for i := range settings.Webhooks {
		hook := &settings.Webhooks[i]
		status, err := (&control{cluster: cluster, names: names, endpoint: hook.Name}).status(ctx, newFilter(hook))
		if err != nil {
			return nil, fmt.Errorf("reading the status of webhook %s: %w", hook.Name, err)
		}
		status.CompactionRisk = nearCompaction(time.Duration(status.LagSeconds*float64(time.Second)), keptFor)
		all = append(all, status)
	}
	return all, nil
}

func (c *control) status(ctx context.Context, wanted filter) (Status, error) {
	status := Status{Name: c.endpoint, State: StateNew, Group: Group(c.names, c.endpoint)}
	places, err := c.places(ctx)
	if err != nil {
		return status, err
	}
	if len(c.starts) > 0 {
		if err := c.measure(ctx, places, wanted, &status); err != nil {
			return status, err
		}
	}
	running, err := c.running(ctx)
	switch {
	case c.switched.Off != "":
		status.State, status.DisabledAt, status.DisabledReason = StateDisabled, c.switched.At, c.switched.Off
	case len(c.starts) == 0:
	case !running:
		status.State = StateStopped
	case status.FailingCustomers > 0:
		status.State = StateFailing
	default:
		status.State = StateActive
	}
	return status, err
}

func (c *control) measure(ctx context.Context, places []place, wanted filter, status *Status) error {
	starts, err := c.cluster.StartOffsets(ctx, c.names.Outcomes())
	if err != nil {
		return err
	}
	ends, err := c.cluster.EndOffsets(ctx, c.names.Outcomes())
	if err != nil {
		return err
	}
	var failing trouble
	for i, p := range places {
		from, end := max(p.oldest(), starts[int32(i)]), ends[int32(i)]
		status.LagRecords += max(0, end-from)
		failing.add(p.trouble)
		first, err := c.firstMessage(ctx, wanted, int32(i), from, end)
		if err != nil {
			return err
		}
		if first != nil && time.Since(first.written).Seconds() > status.LagSeconds {
			status.LagSeconds, status.OldestKey = time.Since(first.written).Seconds(), first.outcome.Key
		}
	}
	status.FailingCustomers, status.FailingSince, status.Failure = failing.Customers, failing.Since, failing.Failure
	return nil
}

// firstMessage gives up after one scan's worth of outcomes that the endpoint does not want.
func (c *control) firstMessage(ctx context.Context, wanted filter, partition int32, from, end int64) (first *message, err error) {
	err = c.cluster.ReadRange(ctx, c.names.Outcomes(), partition, from, min(end, from+maxScanOffsets), func(record *kgo.Record) (err error) {
		if first, err = wanted.message(record); first != nil {
			return errEnough
		}
		if errors.Is(err, wire.ErrMalformed) {
			return nil
		}
		return err
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return first, err
}

// running reports whether the endpoint's group has a member.
func (c *control) running(ctx context.Context) (bool, error) {
	name := Group(c.names, c.endpoint)
	var groups kadm.DescribedGroups
	err := kafka.Retry(ctx, func(ctx context.Context) (err error) {
		if groups, err = c.cluster.Admin.DescribeGroups(ctx, name); err != nil {
			return err
		}
		return groups.Error()
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return false, fmt.Errorf("describing group %s: %w", name, err)
	}
	return len(groups[name].Members) > 0, nil
}
