package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/shard"
	"github.com/eoio/eoio/topics"
)

// The actions that the audit topic records.
const (
	ActionRedeliver shard.Action = "webhook-redeliver"
	ActionEnable    shard.Action = "webhook-enable"
	ActionDisable   shard.Action = "webhook-disable"
)

var (
	// ErrUnknownEndpoint means that the configuration has no webhook of that name.
	ErrUnknownEndpoint = errors.New("no such webhook")
	// ErrFuture means that a redelivery was to start at a time that has not come.
	ErrFuture = errors.New("that time is in the future")
)

// Operator acts on endpoints in one person's name. Its requests are stored, so they need no running service.
type Operator struct {
	Cluster *kafka.Cluster
	Config  *config.Config
	// Actor and Reason go to the audit topic.
	Actor, Reason string
}

// Change is the result of an operator's request.
type Change struct {
	Name string `json:"name"`
	// WasDisabled and Disabled are the endpoint's state before and after.
	WasDisabled bool `json:"wasDisabled"`
	Disabled    bool `json:"disabled"`
	// Running says that an instance will act within seconds. Otherwise the next one to start does.
	Running bool `json:"running"`
}

// Redelivery is the result of Redeliver.
type Redelivery struct {
	Change
	// From is zero for the earliest outcome.
	From time.Time `json:"from,omitzero"`
	// Records counts the offsets from there on, so it is the most that will be sent again.
	Records int64 `json:"records"`
}

// Redeliver sends the outcomes written from a time on again, and turns the endpoint on. It skips nothing still owed.
func (o Operator) Redeliver(ctx context.Context, name string, from time.Time) (Redelivery, error) {
	if from.After(time.Now()) {
		return Redelivery{}, fmt.Errorf("redelivering from %s: %w: name an earlier one", from.UTC().Format(time.RFC3339), ErrFuture)
	}
	c, change, err := o.open(ctx, name)
	if err != nil {
		return Redelivery{}, err
	}
	rewind, err := c.noteFrom(ctx, from, false)
	if err != nil {
		return Redelivery{}, err
	}
	ends, err := o.Cluster.EndOffsets(ctx, c.names.Outcomes())
	if err != nil {
		return Redelivery{}, err
	}
	result := Redelivery{Change: change, From: from}
	for partition, offset := range rewind.Offsets {
		result.Records += max(0, ends[partition]-offset)
	}
	start := "earliest"
	if !from.IsZero() {
		start = from.UTC().Format(time.RFC3339Nano)
	}
	entry := shard.AuditEntry{
		Actor: o.Actor, Reason: o.Reason, Action: ActionRedeliver, Before: switchWord(c.switched.Off), After: switchWord(""),
		Detail: fmt.Sprintf("webhook %s, from %s, %d records", name, start, result.Records),
	}
	if err := c.audit(ctx, entry); err != nil {
		return Redelivery{}, err
	}
	if err := c.write(ctx, noteRewind, rewind); err != nil || !change.WasDisabled {
		return result, err
	}
	return result, c.write(ctx, noteSwitch, note{})
}

// Enable turns an endpoint on. It goes on from its place, and ends any backoff.
func (o Operator) Enable(ctx context.Context, name string) (Change, error) {
	return o.turn(ctx, name, "")
}

// Disable turns an endpoint off. It keeps its place.
func (o Operator) Disable(ctx context.Context, name string) (Change, error) {
	return o.turn(ctx, name, fmt.Sprintf("%s turned it off: %s", o.Actor, cmp.Or(o.Reason, "no reason given")))
}

func (o Operator) turn(ctx context.Context, name, off string) (Change, error) {
	c, change, err := o.open(ctx, name)
	if err != nil {
		return Change{}, err
	}
	change.Disabled = off != ""
	return change, c.turn(ctx, off, shard.AuditEntry{Actor: o.Actor, Reason: o.Reason})
}

func (o Operator) open(ctx context.Context, name string) (*control, Change, error) {
	var known []string
	for _, hook := range o.Config.Webhooks {
		known = append(known, hook.Name)
	}
	if !slices.Contains(known, name) {
		return nil, Change{}, fmt.Errorf("%w as %q: the configuration has %s", ErrUnknownEndpoint, name, cmp.Or(strings.Join(known, ", "), "none"))
	}
	c := &control{cluster: o.Cluster, names: topics.Names(o.Config.Name), endpoint: name}
	if _, err := c.places(ctx); err != nil {
		return nil, Change{}, err
	}
	running, err := c.running(ctx)
	return c, Change{Name: name, WasDisabled: c.switched.Off != "", Running: running}, err
}

// turn writes the audit entry first, so that nothing changes without one.
func (c *control) turn(ctx context.Context, off string, entry shard.AuditEntry) error {
	entry.Action, entry.Detail = ActionEnable, "webhook "+c.endpoint
	entry.Before, entry.After = switchWord(c.switched.Off), switchWord(off)
	if off != "" {
		entry.Action = ActionDisable
	}
	if err := c.audit(ctx, entry); err != nil {
		return err
	}
	return c.write(ctx, noteSwitch, note{Off: off})
}

func switchWord(off string) string {
	if off != "" {
		return "disabled"
	}
	return "enabled"
}
