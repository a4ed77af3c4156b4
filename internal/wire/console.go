package wire

import "github.com/natronhq/natron/internal/lang/value"

// Requests of the console. Their replies have secrets masked, and are small enough to be asked for again and again.
const (
	// OutlineRun returns a run with its requisites, and without its steps' results.
	OutlineRun Method[string, RunView] = "runs.outline"
	// SearchRuns returns a page of the runs that a filter selects, which has a limit.
	SearchRuns Method[RunFilter, RunPage] = "runs.search"
	// ListApprovals returns the steps that wait for approval.
	ListApprovals Method[Nothing, Approvals] = "runs.approvals"
	// ShowStep returns one step of a run.
	ShowStep Method[StepQuery, StepDetail] = "runs.step"
	// JobOutcomes returns what a job's further verdicts come to. It does not wait for any.
	JobOutcomes Method[Progress, Outcomes] = "jobs.outcomes"
	// JobReturn returns one minion's verdict on a job.
	JobReturn Method[ReturnQuery, Return] = "jobs.return"
	// ShowFleet returns the accepted minions and the pending keys.
	ShowFleet Method[Nothing, Fleet] = "fleet"
	// TryEvent returns a row for each rule in force: what it would make of an event. It commits and dispatches nothing.
	TryEvent Method[TrialEvent, value.Box] = "rules.try"
)

// RunPage is a part of a list of runs.
type RunPage struct {
	Runs []RunView
	// Next is the Before of the next page, or "" if there is none. Reached is when the run with that id began.
	Next    string
	Reached int64
}

// Approvals are the first of Total steps that wait for approval. Each run has only those among its steps.
type Approvals struct {
	Runs  []RunView
	Total int
}

// StepQuery names a step by its position in the view of its run.
type StepQuery struct {
	JID      string
	Position int
}

// StepDetail is a step with its result.
type StepDetail struct {
	StepView
	// MinionJob is the step's job on minions, if that is kept. The result's changes, which repeat its returns, are
	// then left out.
	MinionJob string
}

// Outcome is what a verdict comes to: "ok", "changed", "would-change", "failed", "not-reached", or a verdict other than "returned".
type Outcome struct {
	Minion, Status string
}

// Outcomes are a job's next outcomes, in the order of their commits.
type Outcomes struct {
	// Targets is set for a caller that has no outcome yet.
	Targets []string
	Next    []Outcome
	// More says that further ones are there already.
	More bool
	// Running are the targets that have the job and have not answered.
	Running []string
}

// ReturnQuery names one target of a job.
type ReturnQuery struct {
	JID, Minion string
}

// Fleet is the minions that a master knows, by id.
type Fleet struct {
	Minions []FleetMinion
	Pending []PendingKey
}

// FleetMinion is an accepted minion. Address is empty unless it is connected, and OS until it has reported its grains.
type FleetMinion struct {
	ID, Address, OS string
	Connected       bool
	// Kind is what KeyKind gives for its key.
	Kind string
}

// PendingKey is a key that is neither accepted nor rejected.
type PendingKey struct {
	ID, Public string
}

// TrialEvent is an event that is not sent. With a minion, rules see that minion's grains.
type TrialEvent struct {
	Tag, Minion string
	Data        *value.Dict
}
