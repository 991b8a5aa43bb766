package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eoio/eoio/internal/server/sheets"
	"github.com/eoio/eoio/reconcile"
)

// reportOutput holds the flags of the commands that print a report.
type reportOutput struct {
	CSV bool `help:"Print the report as CSV."`
}

func (o reportOutput) check(a *app) error {
	if o.CSV && a.JSON {
		return errors.New("--csv and --json cannot be used together")
	}
	return nil
}

func (o reportOutput) print(a *app, report *reconcile.Report) error {
	return printChosen(a, o, report, report.Warnings, printReportCSV, printReportTables)
}

// printChosen gives a report's warnings, and then prints it in the format that was asked for.
func printChosen[Report any](a *app, o reportOutput, report Report, warnings []string, csv, tables func(*app, Report) error) error {
	for _, warning := range warnings {
		a.warn(warning)
	}
	switch {
	case a.JSON:
		return a.printJSON(report)
	case o.CSV:
		return csv(a, report)
	}
	return tables(a, report)
}

func printReportCSV(a *app, report *reconcile.Report) error {
	if report.Omitted > 0 {
		a.warn(fmt.Sprintf("%d more orders are counted but not named", report.Omitted))
	}
	return sheets.Report(a.stdout, report)
}

// printRows writes a table and an empty line, or nothing if there are no rows.
func (a *app) printRows(rows [][]string, header ...string) error {
	if len(rows) == 0 {
		return nil
	}
	return cmp.Or(a.printTable(header, rows), a.printLine(""))
}

func (a *app) printEntries(findings, notes []reconcile.Entry, omitted int) error {
	// A backlog would bury the findings, which are all shown.
	const notesShownOfEachKind = 5
	entries, shown := slices.Clone(findings), map[string]int{}
	for _, note := range notes {
		if shown[string(note.Kind)]++; shown[string(note.Kind)] <= notesShownOfEachKind {
			entries = append(entries, note)
		}
	}
	var named [][]string
	for _, e := range entries {
		named = append(named, []string{
			string(e.Kind), e.Key, cmp.Or(e.CustomerID, "-"), reportMoney(e.Currency, e.Amount), reportMoney(e.TargetCurrency, e.TargetAmount),
			cmp.Or(strings.Join(e.Documents, " "), "-"), e.Detail,
		})
	}
	err := a.printRows(named, "KIND", "KEY", "CUSTOMER", "OURS", "TARGET", "DOCUMENTS", "DETAIL")
	if hidden := len(findings) + len(notes) - len(entries); hidden+omitted > 0 {
		err = cmp.Or(err, a.printLine("%d more are not shown; --csv and --json name %d of them.", hidden+omitted, hidden))
	}
	return err
}

func printReportTables(a *app, report *reconcile.Report) error {
	err := cmp.Or(
		a.printLine("Report %s: %s to %s", report.ID, timeText(report.From), timeText(report.To)), a.printLine(""),
		a.printRows(totalRows(report), "CURRENCY", "SOURCE", "AMOUNT", "CONFIRMED", "AMOUNT", "TARGET", "AMOUNT", "EXPLAINED", "DIFFERENCE"),
		a.printRows(bridgeRows(report), "CURRENCY", "FROM THE SOURCE TO THE TARGET", "ORDERS", "AMOUNT"),
		a.printEntries(report.Findings, report.Notes, report.Omitted),
	)
	c := report.Counts
	return cmp.Or(err, a.printLine("%s: %d matched, %d missing, %d unexpected, %d doubled, %d different, %d unrecorded; %d waiting, %d at the edge, %d resolved, %d skipped, %d corrected.",
		verdictWords[string(report.Verdict)], c.Matched, c.Missing, c.Unexpected, c.Doubled, c.Different, c.Unrecorded, c.Waiting, c.Edge, c.Resolved, c.Skipped, c.Corrected))
}

var verdictWords = map[string]string{
	"variance": "Variance", "tolerated": "Within the threshold", "not_compared": "Target not compared",
	"exceptions": "No variance, with exceptions", "empty": "No variance, as there was nothing to compare", "matched": "No variance",
}

func totalRows(report *reconcile.Report) (rows [][]string) {
	for _, t := range report.Totals {
		target := []string{fmt.Sprint(t.Target.Orders), t.Target.Amount, t.Explained, t.Difference}
		if report.Against == "nothing" {
			target = []string{"-", "-", "-", ""}
		}
		if t.NotCompared {
			target[3] = "not compared"
		}
		ours := []string{cmp.Or(t.Currency, "-"), fmt.Sprint(t.Source.Orders), t.Source.Amount, fmt.Sprint(t.Confirmed.Orders), t.Confirmed.Amount}
		rows = append(rows, append(ours, target...))
	}
	return rows
}

// bridgeRows is empty where the sides agree, since the totals then say it all.
func bridgeRows(report *reconcile.Report) (rows [][]string) {
	hasSteps := map[string]bool{}
	for _, step := range report.Bridge {
		hasSteps[step.Currency] = hasSteps[step.Currency] || !step.Total
	}
	for _, step := range report.Bridge {
		label := step.Label
		if !step.Total {
			label = "  " + label
		}
		if hasSteps[step.Currency] {
			rows = append(rows, []string{cmp.Or(step.Currency, "-"), label, fmt.Sprint(step.Orders), step.Amount})
		}
	}
	return rows
}

func reportMoney(currency, amount string) string {
	return cmp.Or(strings.TrimSpace(currency+" "+amount), "-")
}
