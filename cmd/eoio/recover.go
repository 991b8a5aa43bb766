package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/ops"
	"github.com/eoio/eoio/internal/ops/recovery"
)

type recoverCommand struct {
	VerifyFrom *lossTime `placeholder:"T" help:"A time before the loss: 2026-01-31T08:00:00Z, or 2h for two hours ago. Every event from then on is checked before it is sent."`
	StateDir   []string  `placeholder:"DIR" type:"existingdir" sep:"none" help:"Another instance's state directory, besides the configured one. May be repeated."`
	End        bool      `help:"End the checking that a recovery began."`
	Execute    bool      `help:"Do it. Without this, only the plan is printed."`
	actorFlags `embed:""`
}

// lossTime also takes -2h, as the flags of reconcile do.
type lossTime struct{ pastTime }

func (l *lossTime) UnmarshalText(text []byte) error {
	return l.pastTime.UnmarshalText([]byte(strings.TrimPrefix(string(text), "-")))
}

func (*recoverCommand) Help() string {
	return `Use it when the ledger or the control topic was deleted or cut short, and after a failover to a mirrored cluster.
Stop every instance first, on the old cluster too, and keep their state directories. It needs the service's Kafka login.

Examples:

  eoio recover --verify-from 2026-01-31T08:00:00Z
  eoio recover --verify-from 2h --state-dir /mnt/eoio-1 --state-dir /mnt/eoio-2 --execute
  eoio recover --end --execute`
}

func (c *recoverCommand) Run(ctx context.Context, a *app) error {
	if (c.VerifyFrom != nil) == c.End || c.End && len(c.StateDir) > 0 {
		return usagef("give either --verify-from with a time before the loss, or --end alone")
	}
	operator, err := a.operatorOfAnyPipeline(ctx, c.actorFlags)
	if err != nil {
		return err
	}
	defer operator.Cluster.Close()
	if c.End {
		return c.end(ctx, a, operator)
	}
	request := recovery.Request{From: c.VerifyFrom.at, StateDirs: c.StateDir, Execute: c.Execute, Reason: c.Reason}
	report, err := recovery.Run(ctx, operator, request, a.narrate)
	switch {
	case err != nil:
		return err
	case a.JSON:
		return a.printJSON(report)
	}
	return printRecovery(a, operator, report)
}

func (c *recoverCommand) end(ctx context.Context, a *app, operator *ops.Operator) error {
	wasChecking, err := recovery.End(ctx, operator, c.Execute, c.Reason)
	switch {
	case err != nil:
		return err
	case a.JSON:
		return a.printJSON(map[string]bool{"wasChecking": wasChecking, "executed": c.Execute})
	case !wasChecking:
		return a.printLine("No recovery's checking is under way.")
	case !c.Execute:
		return a.printLines([]string{
			"Every event that is not checked yet would be sent unasked, those that still wait in the lanes too.", "This was a dry run. Add --execute to do it.",
		})
	}
	return a.printLine("The checking has ended. Events that are unknown stay so: see %s.", operator.CommandLine("unknown list"))
}

func printRecovery(a *app, operator *ops.Operator, report *recovery.Report) error {
	var shards, lanes [][]string
	open := 0
	for _, s := range report.Shards {
		from := "no copy"
		if s.CopyFrom != "" {
			from = s.CopyFrom + ", as of " + s.CopyOf.Format(time.RFC3339)
		}
		shards = append(shards, []string{fmt.Sprint(s.Shard), fmt.Sprint(s.Orders), fmt.Sprint(s.Parked), fmt.Sprint(s.Rejected), fmt.Sprint(s.Unknown), from})
		open += s.Parked + s.Unknown
	}
	var total recovery.Lane
	for _, l := range report.Lanes {
		lanes = append(lanes, []string{l.Topic, fmt.Sprint(l.Partition), fmt.Sprint(l.Offset), fmt.Sprint(l.Checked), fmt.Sprint(l.Excused)})
		total.Checked, total.Early, total.Excused = total.Checked+l.Checked, total.Early+l.Early, total.Excused+l.Excused
	}
	from, target := report.VerifyFrom.Format(time.RFC3339), operator.Config.Target
	fate := "is looked up before it is sent"
	switch {
	case target.HasLookup():
	case target.IdempotentFor > 0:
		fate = "is sent again under its key while target.idempotent_for allows, and otherwise waits for a person, because there is no lookup"
	default:
		fate = fmt.Sprintf("waits for a person, or for the target's export given to %q, because there is no lookup", "eoio import")
	}
	lines := []string{fmt.Sprintf("To check: %s and %s. Each %s.", ops.Counted(total.Checked, "record"), ops.Counted(open, "open event"), fate)}
	if total.Early > 0 {
		lines = append(lines, fmt.Sprintf("That includes %s from before %s with no outcome.", ops.Counted(total.Early, "record"), from))
	}
	if total.Excused > 0 {
		lines = append(lines, fmt.Sprintf("Never sent: %s from before %s, taken as dealt with. If some may still have been waiting, give an earlier time.",
			ops.Counted(total.Excused, "record"), from))
	}
	if !report.CheckingUntil.IsZero() {
		lines = append(lines, fmt.Sprintf("New events are checked too, until %s or %q.", report.CheckingUntil.Format(time.RFC3339), "eoio recover --end"))
	}
	if !report.PausedSince.IsZero() {
		lines = append(lines, fmt.Sprintf("The pipeline stays paused, because a copy shows a pause from %s. If that is over, start the instances and run %s.",
			report.PausedSince.Format(time.RFC3339), operator.CommandLine("resume")))
	}
	lines = append(lines, fmt.Sprintf("Instances wait %ds for the old ones' calls before they make any.", report.WaitSeconds),
		map[bool]string{false: "This was a dry run. Add --execute to do it.", true: "The ledger is rebuilt. Start the instances."}[report.Executed])
	return errors.Join(
		a.printLine("Found: %s.", cmp.Or(report.Loss, "no sign of a loss in the topics that are here")),
		a.printLine("Left besides the copies below: %s and %s.", ops.Counted(report.Outcomes, "outcome"), ops.Counted(report.Letters, "letter")),
		a.printSection([]string{"SHARD", "ORDERS", "PARKED", "REJECTED", "UNKNOWN", "LEDGER FROM"}, shards),
		a.printSection([]string{"TOPIC", "PARTITION", "READ FROM", "TO CHECK", "PASSED OVER"}, lanes),
		a.printLine(""), a.printLines(lines),
	)
}

func (a *app) printLines(lines []string) (err error) {
	for _, line := range lines {
		err = errors.Join(err, a.printLine("%s", line))
	}
	return err
}
