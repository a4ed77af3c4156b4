package wire

import "github.com/natronhq/natron/internal/lang/value"

// Requests of the console's page of rules. Each takes a bounded time, and its reply has secrets masked.
const (
	// RuleProblems returns what is wrong now with an edit of the rules, and with the files of those in force.
	RuleProblems Method[Nothing, value.Box] = "rules.problems"
	// SearchFailures returns a page of the failed reactions that are neither retried nor dismissed, the latest first.
	SearchFailures Method[RuleSearch, value.Box] = "rules.failures.search"
	// RetryOutcome returns what has become of the retry of a failed reaction.
	RetryOutcome Method[uint64, value.Box] = "rules.retry.outcome"
	// SearchDecisions returns a page of a rule's decisions not to react, the latest first.
	SearchDecisions Method[RuleSearch, value.Box] = "rules.decisions"
)

// RuleSearch asks for one page of a list. What is empty narrows nothing.
type RuleSearch struct {
	Rule string
	// Text is a part of a failure's rule, tag, file or cause in any case, or the whole reason of a decision.
	Text string
	// Before is the seq below which the page begins.
	Before uint64
	Limit  int
}
