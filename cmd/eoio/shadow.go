package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/input/tabular"
	"github.com/eoio/eoio/internal/ops/shadow"
	"github.com/eoio/eoio/internal/server/sheets"
	"github.com/eoio/eoio/reconcile"
)

// takeShadow are the commands that can mean a shadow run. Others would write to a lane, or take its results for real ones.
var takeShadow = []string{
	"run", "dev", "preview", "status", "dlt", "rejected", "unknown", "pause", "resume", "import", "erase", "identity", "audit",
	"topics create", "topics check", "topics accept-gap",
}

func (a *app) chooseShadow(command string) error {
	is := func(name string) bool { return strings.HasPrefix(command+" ", name+" ") }
	if is("shadow") {
		a.Shadow = true
	} else if a.Shadow && !slices.ContainsFunc(takeShadow, is) {
		return usagef("this command is for the real pipeline only. --shadow goes with %s", strings.Join(takeShadow, ", "))
	}
	return nil
}

type shadowCommands struct {
	Report shadowReportCommand `cmd:"" help:"Show what eoio would have done, and what the old system missed or doubled."`
	Remove shadowRemoveCommand `cmd:"" help:"Delete the shadow run's topics, group and state."`
}

func (*shadowCommands) Help() string {
	return `"eoio run --shadow" reads the real lanes beside the system that books the orders today, and sends nothing.
A real run trusts nothing that it stores. Add --shadow to status, rejected list and the like to look into it.`
}

type shadowReportCommand struct {
	From     windowEdge    `placeholder:"T" help:"Leave out the records before this time: 2026-01-31, 2026-01-31T08:00:00Z, or -1h."`
	To       windowEdge    `placeholder:"T" help:"Leave out the records from this time on, such as -5m for those that the old system may not have reached."`
	Against  *string       `placeholder:"FILE" xor:"source" help:"The target's export, as CSV, .xlsx or JSON; - is standard input."`
	Lookup   bool          `xor:"source" help:"Ask target.lookup about each event, although reconcile.list is set."`
	LooseIDs bool          `name:"loose-ids" help:"Match documents whose ids the target has padded with zeros, put in another case or cut short."`
	Output   reportOutput  `embed:""`
	File     tabular.Flags `embed:""`
}

func (*shadowReportCommand) Help() string {
	return `It compares with the export, or else with reconcile.list, or else through target.lookup. It only reads, and needs no
running instance. It exits 0 whatever it finds.

Examples:

  eoio shadow report
  eoio shadow report --from 2026-01-31 --to -5m --against export.csv --csv`
}

func (c *shadowReportCommand) Run(ctx context.Context, a *app) error {
	if err := errors.Join(c.Output.check(a), c.File.Validate()); err != nil {
		return usageError{err}
	}
	settings, cluster, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if c.Lookup && !settings.Target.HasLookup() {
		return usagef("--lookup needs target.lookup.url")
	}
	request := reconcile.ShadowRequest{Lookup: c.Lookup, Progress: a.lookupProgress()}
	request.From, request.To, request.LooseIDs = c.From.at, c.To.at, c.LooseIDs
	if c.Against != nil {
		if request.Request, err = a.againstExport(request.Request, settings, *c.Against, c.File); err != nil {
			return err
		}
	}
	report, err := runComparison(func() (*reconcile.ShadowReport, error) { return reconcile.Shadow(ctx, cluster, settings, request) })
	if err != nil {
		return err
	}
	return printChosen(a, c.Output, report, report.Warnings, printShadowCSV, printShadowTables)
}

func (a *app) lookupProgress() func(asked int) {
	const every = 5 * time.Second
	last := time.Now()
	return func(asked int) {
		if time.Since(last) >= every {
			last = time.Now()
			a.narrate("looked up " + countOf(asked, "event"))
		}
	}
}

var sourceWords = map[string]string{
	"list": "the target's list", "lookup": "the target's lookup", "file": "the export",
	"nothing": "nothing: name an export with --against, or set reconcile.list or target.lookup",
}

func printShadowCSV(a *app, report *reconcile.ShadowReport) error {
	return sheets.ShadowReport(a.stdout, report)
}

func printShadowTables(a *app, report *reconcile.ShadowReport) error {
	printLines := func(title string, lines []reconcile.Line) error {
		var rows [][]string
		for _, line := range lines {
			rows = append(rows, []string{line.Label, fmt.Sprint(line.Count), cmp.Or(line.Currency, "-"), line.Amount})
		}
		return a.printRows(rows, title, "COUNT", "CURRENCY", "AMOUNT")
	}
	count := report.Counts
	err := cmp.Or(
		a.printLine("Shadow run from %s to %s, compared with %s.", timeText(report.From), timeText(report.To), sourceWords[report.Against]), a.printLine(""),
		printLines("EOIO WOULD HAVE", report.Eoio), printLines("THE OLD SYSTEM HAS", report.OldSystem),
		a.printEntries(report.Findings, report.Notes, report.Omitted),
		a.printLine("eoio: %d sent, %d rejected, %d duplicate, %d stale, %d waiting.",
			count["sent"], count["rejected"], count["duplicate"], count["stale"], count["waiting"]),
	)
	if report.Against == "nothing" {
		return err
	}
	return cmp.Or(err, a.printLine("The old system: %d matched, %d missing, %d doubled, %d different, %d unexpected.",
		count["matched"], count["missing"], count["doubled"], count["different"], count["unexpected"]))
}

type shadowRemoveCommand struct {
	DryRun bool `help:"List what would be deleted."`
}

func (*shadowRemoveCommand) Help() string {
	return `Stop the shadow run first. The lanes, and all that a real run has stored, are left alone.
It deletes the shadow run's folder in this machine's state_dir, so run it on each machine that had an instance.`
}

func (c *shadowRemoveCommand) Run(ctx context.Context, a *app) error {
	operator, err := a.operatorOfAnyPipeline(ctx, actorFlags{})
	if err != nil {
		return err
	}
	defer operator.Cluster.Close()
	var traces shadow.Traces
	verb := "Deleted"
	if c.DryRun {
		verb = "Would delete"
		traces, err = shadow.Find(ctx, operator)
	} else {
		traces, err = shadow.Remove(ctx, operator, a.narrate)
	}
	switch {
	case err != nil:
		return err
	case a.JSON:
		return a.printJSON(traces)
	case len(traces.Topics)+len(traces.Groups) == 0 && traces.Directory == "":
		return a.printLine("Pipeline %s has no shadow run.", operator.Config.Target.ShadowOf)
	}
	for _, topic := range traces.Topics {
		err = cmp.Or(err, a.printLine("%s the topic %s", verb, topic))
	}
	for _, group := range traces.Groups {
		err = cmp.Or(err, a.printLine("%s the group %s", verb, group))
	}
	if traces.Directory != "" {
		err = cmp.Or(err, a.printLine("%s the folder %s", verb, traces.Directory))
	}
	return err
}
