package check

import (
	"slices"
	"strings"
)

// stepKeys are what any step of an orchestration takes beside the arguments of a state.
var stepKeys = []string{"when", "lock", "undoes", "for_each", "concurrency", "deadline", "always"}

// settleStepKeys revises the findings on stepKeys in files of ordinary states. The keys are right in a file that the master is
// known to run or include. Any other file may be for minions, which ignore them, or be run by hand.
func (c *checker) settleStepKeys() {
	isStepKey := func(f Finding) bool {
		key, _, _ := strings.Cut(f.Name, " of ")
		return f.Level == Ignored && c.stepKeysAt[f.Place] && slices.Contains(stepKeys, key)
	}
	c.findings = slices.DeleteFunc(c.findings, func(f Finding) bool { return isStepKey(f) && c.masterFiles[f.File] })
	for i, f := range c.findings {
		if isStepKey(f) {
			c.findings[i].Message += " (on a minion; it works if this file is run as an orchestration)"
		}
	}
}
