package main

import (
	"context"

	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/ops"
	"github.com/eoio/eoio/internal/shard"
)

func init() {
	registerGroup("dlt", 50, "Deal with dead letters: parked events, which hold up their sequences.")
	register("dlt list", 10, "List the parked events in the order written.", &dltListCommand{})
	register("dlt show", 20, "Show a parked event with its attempts and its body.", &dltShowCommand{})
	register("dlt retry", 30, "Try parked events now, rather than at their next turn.", &dltRetryCommand{})
	register("dlt reject", 40, "Move parked events to the business errors, where they can be corrected.", &dltRejectCommand{})
	register("dlt skip", 50, "Close parked events, so that they are never sent.", &dltSkipCommand{})
}

type (
	dltListCommand   struct{ letterList }
	dltShowCommand   struct{ letterShow }
	dltRetryCommand  struct{ letterSelection }
	dltRejectCommand struct{ letterSelection }
	dltSkipCommand   struct{ letterSelection }
)

func (c *dltListCommand) Run(ctx context.Context, a *app) error { return c.list(ctx, a, event.Parked) }

func (c *dltShowCommand) Run(ctx context.Context, a *app) error { return c.show(ctx, a, event.Parked) }

func (c *dltRetryCommand) Run(ctx context.Context, a *app) error {
	return c.act(ctx, a, ops.Act{Action: shard.ActionRetry, State: event.Parked})
}

func (c *dltRejectCommand) Run(ctx context.Context, a *app) error {
	return c.act(ctx, a, ops.Act{Action: shard.ActionReject, State: event.Parked})
}

func (*dltSkipCommand) Help() string {
	return `This cannot be undone. --all and --customer also select the healthy events that are parked behind a failing one,
so look first with --dry-run.`
}

func (c *dltSkipCommand) Run(ctx context.Context, a *app) error {
	return c.act(ctx, a, ops.Act{Action: shard.ActionSkip, State: event.Parked})
}
