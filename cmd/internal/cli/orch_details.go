package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// longestDetail is how many characters of a value orch show prints. With --out=json it has all.
const longestDetail = 400

func detailText(v any) string {
	text, isText := value.String(v)
	if !isText {
		text = value.JSON{}.Format(v)
	}
	if runes := []rune(text); len(runes) > longestDetail {
		text = string(runes[:longestDetail]) + "..."
	}
	return runCell(text)
}

func dateOf(micros int64) string { return time.UnixMicro(micros).Format(time.DateTime) }

// labelled returns a line for each value that is not empty.
func labelled(indent string, values *value.Dict) (lines []string) {
	for label, v := range values.All() {
		if value.Truth(v) {
			lines = append(lines, indent+value.Str(label)+": "+detailText(v))
		}
	}
	return lines
}

// runDetails returns the lines that follow a run's heading.
func runDetails(run wire.RunView) []string {
	values := value.NewDict("user", run.User, "rule", run.Rule, "key", run.Key, "parent", run.Parent, "pillar", run.Pillar)
	values.Update(waitDetails(run.Wait))
	return labelled("", values)
}

// historyLines returns a line for each command that a run has taken.
func historyLines(history []wire.CommandView) (lines []string) {
	if len(history) > 0 {
		lines = []string{"history:"}
	}
	for _, command := range history {
		line := command.Action + " " + command.Step
		if command.WithMaster {
			line += " of the master"
		}
		if command.User != "" {
			line += " by " + command.User
		}
		if command.Comment != "" {
			line += ": " + command.Comment
		}
		lines = append(lines, "  "+dateOf(command.Time)+"  "+detailText(line))
	}
	return lines
}

// stepDetails returns the lines below a step's own. A brief view gives none.
func stepDetails(step wire.StepView) []string {
	values := value.NewDict()
	if name := value.Str(step.Name.V); step.Args != nil && step.Wait == nil && step.Name.V != nil && name != step.ID {
		values.Set("name", step.Name.V)
	}
	values.Update(value.NewDict("target", step.Target.V, "arguments", step.Args))
	for _, try := range step.Tries {
		values.Set(fmt.Sprint("attempt ", try.Attempt), fmt.Sprintf("%s at %s: %s", try.Status, dateOf(try.Ended), try.Comment))
	}
	values.Update(waitDetails(step.Wait))
	return labelled("      ", values)
}

func waitDetails(wait *wire.Wait) *value.Dict {
	if wait == nil {
		return nil
	}
	values := value.NewDict("question", wait.Question, "approvers", strings.Join(wait.Approvers, ", "),
		"tag", wait.Tag, "missing", strings.Join(wait.Missing, ", "), "lock", wait.Lock)
	switch {
	case wait.HolderStep != "":
		values.Set("held by", "the step "+wait.HolderStep+" of the run "+wait.HolderRun)
	case wait.HolderRun != "":
		values.Set("held by", "the run "+wait.HolderRun)
	}
	if wait.Deadline != 0 {
		values.Set("until", dateOf(wait.Deadline))
	}
	return values
}
