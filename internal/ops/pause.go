package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eoio/eoio/internal/shard"
	"github.com/eoio/eoio/internal/status"
)

// Pause says how calls are to be stopped.
type Pause struct {
	// For ends the pause by itself. Zero means never.
	For time.Duration
	// Wait delays each shard's answer until it has no call in flight.
	Wait   bool
	Reason string
}

// Pause stops the whole group's calls, and returns each shard's answer.
func (o *Operator) Pause(ctx context.Context, pause Pause) ([]Answer, error) {
	group, err := o.liveGroup(ctx)
	if err != nil {
		return nil, err
	}
	command := shard.Command{Action: shard.ActionPause, Reason: pause.Reason, Drain: pause.Wait}
	if pause.For > 0 {
		command.Until = group.Now().Add(pause.For).UTC()
	}
	return o.tellEveryShard(ctx, group, command)
}

// Resume ends a pause, and returns each shard's answer.
func (o *Operator) Resume(ctx context.Context, reason string) ([]Answer, error) {
	group, err := o.liveGroup(ctx)
	if err != nil {
		return nil, err
	}
	return o.tellEveryShard(ctx, group, shard.Command{Action: shard.ActionResume, Reason: reason})
}

// tellEveryShard asks the parents of a growth first. A parent that has answered, and has still not handed over
// afterwards, will pass its pause on to the new shards, which read no commands while they wait.
func (o *Operator) tellEveryShard(ctx context.Context, group status.Group, command shard.Command) ([]Answer, error) {
	layout, err := o.Layout(ctx)
	if err != nil {
		return nil, err
	}
	if layout.Previous == 0 {
		return o.send(ctx, group, toAll(layout.Partitions, command), nil)
	}
	answers, err := o.send(ctx, group, toAll(layout.Previous, command), nil)
	if err == nil {
		group, err = status.ReadFresh(ctx, o.Cluster, o.Names())
	}
	if err != nil {
		return answers, err
	}
	owned := ownedShards(group)
	var started []Request
	for child := layout.Previous; child < layout.Partitions; child++ {
		number := child % layout.Previous
		if parent := owned[number]; parent.Phase != status.Running || parent.Partitions != layout.Previous || parent.Growing != 0 {
			started = append(started, Request{child, command})
			continue
		}
		inherited := answers[number]
		inherited.Shard = child
		answers = append(answers, inherited)
	}
	more, err := o.send(ctx, group, started, nil)
	return append(answers, more...), err
}

// ErrNoGap means that no running shard is stopped by missing records.
var ErrNoGap = errors.New("no running shard is stopped by missing records, so nothing was done")

// AcceptedGap is a shard's gaps, and its answer.
type AcceptedGap struct {
	Answer
	Gaps []shard.Gap `json:"gaps"`
}

// AcceptGaps lets the shards that are stopped by missing records read on without them.
func (o *Operator) AcceptGaps(ctx context.Context, reason string, dryRun bool) ([]AcceptedGap, error) {
	group, err := status.ReadFresh(ctx, o.Cluster, o.Names())
	if err != nil {
		return nil, err
	}
	if len(group.Live) == 0 {
		return nil, ErrNoInstance
	}
	layout, err := o.Layout(ctx)
	if err != nil {
		return nil, err
	}
	owned := ownedShards(group)
	var accepted []AcceptedGap
	var requests []Request
	for number := range layout.Partitions {
		if gaps := owned[number].Gaps; len(gaps) > 0 {
			accepted = append(accepted, AcceptedGap{Answer{Planned, shard.Reply{Shard: number, Message: "would be accepted"}}, gaps})
			requests = append(requests, Request{number, shard.Command{Action: shard.ActionAcceptGap, Reason: reason}})
		}
	}
	if len(requests) == 0 {
		return nil, ErrNoGap
	}
	if dryRun {
		return accepted, nil
	}
	answers, err := o.send(ctx, group, requests, nil)
	for i, answer := range answers {
		accepted[i].Answer = answer
	}
	return accepted[:len(answers)], err
}

// DescribeGap says which records are missing.
func DescribeGap(gap shard.Gap) string {
	if gap.Replaced {
		return fmt.Sprintf("%s partition %d was recreated or cut short, so whatever it held from offset %d on was never read",
			gap.Source.Topic, gap.Source.Partition, gap.From)
	}
	return fmt.Sprintf("offsets %d to %d of %s partition %d were deleted before they were read", gap.From, gap.To-1, gap.Source.Topic, gap.Source.Partition)
}
