package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/eoio/eoio/internal/ops"
)

func init() {
	register("topics accept-gap", 30, "Let shards go on without records that vanished before they were read.", &acceptGapCommand{})
}

type acceptGapCommand struct {
	DryRun bool `help:"List the gaps, and change nothing."`
	actorFlags
}

func (*acceptGapCommand) Help() string {
	return `The events in a gap are lost unless their producer publishes them again. Publishing more than was lost is safe.`
}

func (c *acceptGapCommand) Run(ctx context.Context, a *app) error {
	operator, err := a.operator(ctx, c.actorFlags)
	if err != nil {
		return err
	}
	defer operator.Cluster.Close()
	accepted, err := operator.AcceptGaps(ctx, c.Reason, c.DryRun)
	for _, one := range accepted {
		if one.Result != ops.Done && one.Result != ops.Planned {
			err = errors.Join(err, fmt.Errorf("shard %d: %s", one.Shard, one.Message))
		}
	}
	if a.JSON && len(accepted) > 0 {
		return errors.Join(a.printJSON(accepted), err)
	}
	for _, one := range accepted {
		for _, gap := range one.Gaps {
			err = errors.Join(err, a.printLine("shard %d: %s: %s", one.Shard, ops.DescribeGap(gap), one.Message))
		}
	}
	return err
}
