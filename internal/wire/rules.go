package wire

import "github.com/natronhq/natron/internal/lang/value"

// Requests of commands about rules.
const (
	// RuleStatus returns a row for each rule.
	RuleStatus Method[Nothing, value.Box] = "rules.status"
	// RuleFailures returns a row for each failure of so many of the latest failed reactions.
	RuleFailures Method[int, value.Box] = "rules.failures"
	// RuleRetry repeats what failed of a reaction, and returns the new reaction's id, or 0 if there is none.
	RuleRetry Method[ReactionRetry, uint64] = "rules.retry"
	// RuleGrains returns the grains that rules see for a minion.
	RuleGrains Method[string, value.Box] = "rules.grains"
)

// ReactionRetry names a failed reaction. Request is random, and the same when a request is repeated.
type ReactionRetry struct {
	Reaction, Request uint64
	User              string
	// Exact refuses a failure that has been retried, instead of going on to the failure of that retry.
	Exact bool
}
