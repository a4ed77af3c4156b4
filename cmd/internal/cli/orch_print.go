package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// runSpan returns how long something took, or has taken so far.
func runSpan(began int64, span time.Duration) string {
	if began == 0 {
		return ""
	}
	if span < time.Minute {
		return fmt.Sprintf("%.1fs", span.Seconds())
	}
	return span.Round(time.Second).String()
}

// runCell makes text fit for one cell of a table.
func runCell(text string) string { return strings.Join(strings.Fields(output.Printable(text)), " ") }

func runTitle(run wire.RunView) string {
	title := runCell(strings.Join(run.Mods, ","))
	if run.Test {
		title += " (dry run)"
	}
	return title
}

func runStatus(run wire.RunView) string {
	if run.Cancelling {
		return "cancelling"
	}
	return run.Status
}

func printRuns(printer *output.Printer, runs []wire.RunView) error {
	if printer.Format != "" {
		return printer.Print(wire.Summaries(runs))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "JID\tSTATUS\tSTARTED\tTIME\tUSER\tSLS\tKEY\tPARENT")
	for _, run := range runs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", run.JID, runStatus(run), time.UnixMicro(run.Began).Format(time.DateTime),
			runSpan(run.Began, run.Elapsed), runCell(run.User), runTitle(run), runCell(run.Key), run.Parent)
	}
	_ = table.Flush() // a Builder takes everything
	_, err := io.WriteString(printer.Out, strings.Join(trimmedLines(text.String()), "\n")+"\n")
	return err
}

func printRun(printer *output.Printer, run wire.RunView) error {
	if printer.Format == "" {
		lines := slices.Concat([]string{runHeading(run)}, runDetails(run), detailedStepTable(run.Steps))
		for _, note := range run.Notes {
			lines = append(lines, output.Printable(note))
		}
		lines = append(lines, waveLines(run.Steps)...)
		lines = append(lines, historyLines(run.History)...)
		for _, attempt := range run.Earlier {
			lines = append(lines, "", fmt.Sprintf("An earlier attempt ended at %s: %s. The retry by %s did not keep:",
				time.UnixMicro(attempt.Ended).Format(time.DateTime), attempt.Status, runCell(cmp.Or(attempt.RetriedBy, "somebody"))))
			lines = append(lines, detailedStepTable(attempt.Steps)...)
		}
		_, err := io.WriteString(printer.Out, strings.Join(lines, "\n")+"\n")
		return err
	}
	return printer.Print(run.Document())
}

func runHeading(run wire.RunView) string {
	ended, begun := 0, false
	for _, step := range run.Steps {
		begun = begun || step.Started != 0
		if step.Ended != 0 {
			ended++
		}
	}
	status := runStatus(run)
	if status == record.Waiting && !begun && run.Lock != "" {
		status += " for the lock " + runCell(run.Lock)
	}
	return fmt.Sprintf("%s %s: %s, %d of %d steps, %s", run.JID, runTitle(run), status, ended, len(run.Steps), runSpan(run.Began, run.Elapsed))
}

// stepTable returns one line for each step.
func stepTable(steps []wire.StepView) []string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, step := range withItems(steps) {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", step.Status, runCell(step.Address), runCell(step.Function), runSpan(step.Started, step.Elapsed), stepDetail(step))
	}
	_ = table.Flush() // a Builder takes everything
	return trimmedLines(text.String())
}

// detailedStepTable is stepTable with each step's details below its line.
func detailedStepTable(steps []wire.StepView) (lines []string) {
	rows := withItems(steps)
	for i, line := range stepTable(steps) {
		lines = append(append(lines, line), stepDetails(rows[i])...)
	}
	return lines
}

func trimmedLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

func stepDetail(step wire.StepView) string {
	details := append(itemDetails(step), waveDetails(step)...)
	if step.WaitsFor != "" {
		details = append(details, "for "+step.WaitsFor)
	} else if step.Status == record.Running && step.Targets > 0 {
		details = append(details, fmt.Sprintf("%d of %d minions answered", step.Answered, step.Targets))
	}
	if step.Attempt > 1 && step.Ended == 0 {
		details = append(details, fmt.Sprint("attempt ", step.Attempt))
	}
	for _, jid := range step.Runs {
		details = append(details, "run "+jid)
	}
	if comment := step.Result.Str("comment"); comment != "" && (step.Status != string(requisite.Succeeded) || step.Function == "natron.approval") {
		details = append(details, runCell(comment))
	}
	return strings.Join(details, "; ")
}

// runEdges calls f for each requisite, and with the kind "" for each step that follows another by file order alone.
func runEdges(run wire.RunView, f func(from, to int, kind string)) {
	previous := -1
	for i, step := range run.Steps {
		implied := previous < 0
		for _, need := range step.Needs {
			f(need.On, i, need.Kind)
			implied = implied || need.On >= previous
		}
		if !implied {
			f(previous, i, "")
		}
		if !step.Parallel {
			previous = i
		}
	}
}

var stepFills = map[string]string{
	record.RunSucceeded: "#c8e6c9", record.RunFailed: "#ffcdd2", string(requisite.Blocked): "#ffe0b2", record.Running: "#bbdefb", record.Waiting: "#fff9c4",
}

func runAsMermaid(run wire.RunView) string {
	escape := strings.NewReplacer("#", "#35;", `"`, "#34;", "<", "#60;", ">", "#62;", "&", "#38;", "`", "#96;")
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	for i, step := range run.Steps {
		fmt.Fprintf(&b, "  s%d[\"%s<br>%s\"]\n", i, escape.Replace(runCell(step.ID)), step.Status)
		if fill := stepFills[step.Status]; fill != "" {
			fmt.Fprintf(&b, "  style s%d fill:%s,color:#000\n", i, fill)
		}
	}
	for i, step := range run.Steps {
		for j, child := range step.Items {
			fmt.Fprintf(&b, "  s%d --- s%[1]d_%d([\"%s<br>%s\"])\n", i, j, escape.Replace(itemText(child)), child.Status)
			if fill := stepFills[child.Status]; fill != "" {
				fmt.Fprintf(&b, "  style s%d_%d fill:%s,color:#000\n", i, j, fill)
			}
		}
	}
	runEdges(run, func(from, to int, kind string) {
		if kind == "" {
			fmt.Fprintf(&b, "  s%d -.-> s%d\n", from, to)
		} else {
			fmt.Fprintf(&b, "  s%d -->|%s| s%d\n", from, kind, to)
		}
	})
	return b.String()
}

func runAsDOT(run wire.RunView) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	var b strings.Builder
	b.WriteString("digraph run {\n  node [shape=box, style=filled];\n")
	for i, step := range run.Steps {
		fmt.Fprintf(&b, "  s%d [label=\"%s\\n%s\", fillcolor=%q];\n", i, escape.Replace(runCell(step.ID)), step.Status, cmp.Or(stepFills[step.Status], "white"))
		for j, child := range step.Items {
			fmt.Fprintf(&b, "  s%d_%d [shape=oval, label=\"%s\\n%s\", fillcolor=%q];\n  s%[1]d -> s%[1]d_%[2]d [arrowhead=none];\n",
				i, j, escape.Replace(itemText(child)), child.Status, cmp.Or(stepFills[child.Status], "white"))
		}
	}
	runEdges(run, func(from, to int, kind string) {
		if kind == "" {
			fmt.Fprintf(&b, "  s%d -> s%d [style=dotted];\n", from, to)
		} else {
			fmt.Fprintf(&b, "  s%d -> s%d [label=%q];\n", from, to, kind)
		}
	})
	return b.String() + "}\n"
}
