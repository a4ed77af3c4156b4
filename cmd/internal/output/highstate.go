package output

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// StateOptions say how the results of states are printed.
type StateOptions struct {
	Output  string `arg:"state_output" default:"full" doc:"full, terse, mixed (full for failures) or changes (full for changes and failures); with _id after it, ids stand for names."`
	Verbose bool   `arg:"state_verbose" default:"True" doc:"Also print the states that succeeded with no change."`
	Diff    bool   `arg:"state_output_diff" default:"False" doc:"The same as state_verbose: False."`
	Profile bool   `arg:"state_output_profile" default:"True" doc:"Print when each state started, and how long it took."`
}

// CheckStateOutput refuses an unknown value of state_output.
func CheckStateOutput(mode string) error {
	if !slices.Contains([]string{"full", "terse", "mixed", "changes"}, strings.TrimSuffix(strings.ToLower(mode), "_id")) {
		return fmt.Errorf("the state output is %q, want full, terse, mixed or changes, with or without _id", mode)
	}
	return nil
}

// keySeparator is what the parts of a state's key are joined by: module, id, name and function.
const keySeparator = "_|-"

// margin is where a state's values begin.
const margin = 14

// isStateResults reports whether v is the result of a state run that had states.
func isStateResults(v any) bool {
	results, _ := v.(*value.Dict)
	return results.Len() > 0 && !slices.ContainsFunc(results.Entries(), func(e value.Entry) bool {
		result, _ := e.Value.(*value.Dict)
		return strings.Count(value.Str(e.Key), keySeparator) < 3 || !result.Has("result")
	})
}

// orchestrated returns the results by master in the result of an orchestration, or nil for anything else.
func orchestrated(v any) *value.Dict {
	d, _ := v.(*value.Dict)
	if returned := d.Dict("return"); returned != nil {
		d = returned
	}
	if d.Str("outputter") != "highstate" {
		return nil
	}
	return d.Dict("data")
}

// holdsStates reports whether v is an orchestration's result, or has a state run's for some minion.
func holdsStates(v any) bool {
	byMinion, _ := v.(*value.Dict)
	return orchestrated(v) != nil || slices.ContainsFunc(byMinion.Entries(), func(e value.Entry) bool {
		return isStateResults(e.Value) || orchestrated(e.Value) != nil
	})
}

// statePrinter writes the highstate format.
type statePrinter struct {
	*Printer
	StateOptions
}

func highstate(p *Printer, v any) (string, error) {
	s := statePrinter{p, StateOptions{Output: "full", Verbose: true, Profile: true}}
	if p.StateOptions != nil {
		var err error
		if s.StateOptions, err = p.StateOptions(); err != nil {
			return "", err
		}
	}
	s.Output, v = strings.ToLower(s.Output), value.Mask(v)
	byMinion, ok := v.(*value.Dict)
	if !ok {
		return nested(p, v)
	} else if isStateResults(v) {
		byMinion = value.NewDict("local", v)
	}
	text, _ := s.minions(cmp.Or(orchestrated(v), byMinion))
	return text, nil
}

// minions returns the results of some minions, and whether any changed something.
func (s statePrinter) minions(byMinion *value.Dict) (text string, changed bool) {
	var b strings.Builder
	for id, result := range byMinion.All() {
		var part string
		changes, name := false, strings.ReplaceAll(Printable(value.Str(id)), "\n", " ")
		faults, _ := value.Items(result)
		results, isMap := result.(*value.Dict)
		switch inner := orchestrated(result); {
		case inner != nil:
			part, changes = s.minions(inner)
		case isStateResults(result) || isMap && results.Len() == 0:
			part, changes = s.run(name, results)
		case len(faults) > 0 && value.Depth(result) == 1:
			part = s.Paint(Red, name+":") + "\n" + s.block(Red, "    ", "Data failed to compile:")
			for _, fault := range faults {
				part += s.Paint(Red, "----------") + "\n" + s.block(Red, "    ", fault)
			}
		default:
			part, _ = nested(s.Printer, value.NewDict(id, result)) // it has no error
			changes = true
		}
		b.WriteString(part)
		changed = changed || changes
	}
	return b.String(), changed
}

// block returns the lines of a text, the first after a label and the others below it.
func (s statePrinter) block(color Color, label string, text any) string {
	var b strings.Builder
	for line := range strings.SplitSeq(strings.TrimSpace(Printable(value.Str(text))), "\n") {
		b.WriteString(s.Paint(color, label+line) + "\n")
		label = strings.Repeat(" ", len(label))
	}
	return b.String()
}

// tally counts the results of a run.
type tally struct {
	succeeded, failed, wouldChange, changed, warned int
	milliseconds                                    float64
}

func (s statePrinter) run(minion string, results *value.Dict) (text string, changed bool) {
	entries := slices.Clone(results.Entries())
	number := func(e value.Entry) float64 {
		n, _ := value.Number(e.Value.(*value.Dict).Get("__run_num__"))
		return n
	}
	slices.SortStableFunc(entries, func(a, b value.Entry) int { return cmp.Compare(number(a), number(b)) })
	var b strings.Builder
	var t tally
	for _, e := range entries {
		s.state(&b, &t, value.Str(e.Key), e.Value.(*value.Dict))
	}
	color := Green
	if t.failed > 0 {
		color = Red
	} else if t.wouldChange > 0 {
		color = Yellow
	}
	return s.Paint(color, minion+":") + "\n" + b.String() + s.summary(minion, t), t.changed > 0
}

func (s statePrinter) state(b *strings.Builder, t *tally, key string, result *value.Dict) {
	changes, changed := s.changes(result.Get("changes"))
	color, verdict, outcome := Green, "Clean", result.Get("result")
	if changed {
		color, verdict = Cyan, "Changed"
		t.changed++
	}
	switch {
	case outcome == nil:
		color, verdict = Yellow, "Differs"
		t.wouldChange++
	case value.Truth(outcome):
		t.succeeded++
	default:
		color, verdict = Red, "Failed"
		t.failed++
	}
	duration, _ := value.Number(result.Get("duration"))
	t.milliseconds += duration
	warnings, _ := value.Items(result.Get("warnings"))
	t.warned += min(len(warnings), 1)
	if verdict == "Clean" && warnings == nil && (!s.Verbose || s.Diff) {
		return
	}

	parts := strings.Split(key, keySeparator)
	id, name, function := parts[1], strings.Join(parts[2:len(parts)-1], keySeparator), parts[0]+"."+parts[len(parts)-1]
	mode, byID := strings.CutSuffix(s.Output, "_id")
	if byID {
		name = id
	}
	profile := s.Profile && result.Has("start_time")
	field := func(label string, text any) {
		b.WriteString(s.block(color, fmt.Sprintf("%*s: ", margin-2, label), text))
	}
	if mode == "terse" || mode == "mixed" && verdict != "Failed" || mode == "changes" && verdict == "Clean" {
		line := name + " - Function: " + function + " - Result: " + verdict
		if profile {
			line += " - Started: " + result.Str("start_time") + " - Duration: " + result.Str("duration") + " ms"
		}
		b.WriteString(s.block(color, "  Name: ", line))
	} else {
		b.WriteString(s.Paint(color, "----------") + "\n")
		field("ID", id)
		field("Function", function)
		if name != id {
			field("Name", name)
		}
		field("Result", outcome)
		field("Comment", result.Str("comment"))
		if profile {
			field("Started", result.Get("start_time"))
			field("Duration", result.Str("duration")+" ms")
		}
		b.WriteString(s.Paint(color, "     Changes:   ") + "\n" + changes)
	}
	color = Red
	for _, warning := range warnings {
		field("Warnings", warning)
	}
}

// changes returns a state's changes, and whether it has any. Those of an orchestration's step may be state runs.
func (s statePrinter) changes(v any) (text string, changed bool) {
	d, _ := v.(*value.Dict)
	runs := orchestrated(d)
	if returns := d.Dict("ret"); d.Str("out") == "highstate" || holdsStates(returns) {
		runs = cmp.Or(orchestrated(returns), returns)
	}
	var b strings.Builder
	if runs == nil {
		changed = value.Truth(v)
		if changed {
			s.nest(&b, v, margin, "")
		}
		return b.String(), changed
	}
	text, changed = s.minions(runs)
	for line := range strings.Lines(text) {
		if line != "\n" {
			b.WriteString(strings.Repeat(" ", margin))
		}
		b.WriteString(line)
	}
	return b.String(), changed
}

func (s statePrinter) summary(minion string, t tally) string {
	width := len("Succeeded: ") + len(strconv.Itoa(max(t.succeeded, t.failed, t.wouldChange)))
	count := func(color Color, label string, n int) string {
		return s.Paint(color, fmt.Sprintf("%s: %*d", label, width-len(label)-2, n))
	}
	var notes []string
	if t.wouldChange > 0 {
		notes = append(notes, s.Paint(Yellow, fmt.Sprint("unchanged=", t.wouldChange)))
	}
	if t.changed > 0 {
		notes = append(notes, s.Paint(Green, fmt.Sprint("changed=", t.changed)))
	}
	succeeded, failed := count(Green, "Succeeded", t.succeeded+t.wouldChange), count(Cyan, "Failed", 0)
	if notes != nil {
		succeeded += " (" + strings.Join(notes, ", ") + ")"
	}
	if t.failed > 0 {
		failed = count(Red, "Failed", t.failed)
	}
	rule := s.Paint(Cyan, strings.Repeat("-", width))
	all := []string{"", s.Paint(Cyan, "Summary for "+minion), rule, succeeded, failed}
	if t.warned > 0 {
		all = append(all, count(Red, "Warnings", t.warned))
	}
	all = append(all, rule, s.Paint(Cyan, fmt.Sprintf("Total states run: %*d", width-7, t.succeeded+t.failed+t.wouldChange)))
	if total, unit := t.milliseconds, "ms"; s.Profile {
		if total > 999 {
			total, unit = total/1000, "s"
		}
		all = append(all, s.Paint(Cyan, fmt.Sprintf("Total run time: %*.3f %s", width-5, total, unit)))
	}
	return strings.Join(all, "\n") + "\n"
}
