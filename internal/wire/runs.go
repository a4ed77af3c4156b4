package wire

import (
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Requests of commands about orchestrations. Their replies have secrets masked.
const (
	// ListRuns returns runs without their steps, newest first.
	ListRuns Method[RunFilter, []RunView] = "runs.list"
	// ShowRun returns one run.
	ShowRun Method[RunQuery, RunView] = "runs.show"
)

// RunFilter selects runs. A zero field selects all.
type RunFilter struct {
	Status string
	// SLS, User and Key are globs.
	SLS, User, Key string
	// Since is the earliest beginning, and Until the first that is too late, in Unix microseconds.
	Since, Until int64
	// Before selects the runs whose ids are lower.
	Before string
	Limit  int
}

// RunQuery names a run.
type RunQuery struct {
	JID string
	// Brief leaves out the pillar, and the steps' results, requisites, arguments, attempts and waits.
	Brief bool
}

// RunView is how a run stands. Times are Unix microseconds.
type RunView struct {
	JID, Status, User string
	Mods              []string
	Test              bool
	Began, Ended      int64
	// Cancelling is set from a run's cancel to its end. Status says meanwhile what its last steps do.
	Cancelling bool
	// Elapsed is how long it took, or has taken so far, whatever the wall clock did.
	Elapsed time.Duration
	// Job is the runner job that the run's end answers.
	Job, Env, Lock string
	// Rule and Key are those of the reaction that began the run, and Parent is the run that nests it.
	Rule, Key, Parent string
	URL               string
	// Version changes when the run is paused, resumed, cancelled or retried, and when it ends.
	Version string
	// Pillar is the inline pillar.
	Pillar *value.Dict
	// Wait is set while the run waits for its lock.
	Wait *Wait
	// Notes say why the run has no steps, or who cancelled it.
	Notes []string
	Steps []StepView
	// Earlier are the attempts before the last retry.
	Earlier []AttemptView
	// History holds the latest commands that the run has taken, oldest first.
	History []CommandView
}

// CommandView is something that was done to a run.
type CommandView struct {
	// Action is approve, deny, pause, resume, cancel, retry, or deadline if the run's time was up.
	Action, User string
	Time         int64
	// Step is the address of the step that was approved or denied.
	Step, Comment string
	// WithMaster is set for the pause of the whole master, and for its end.
	WithMaster bool
}

// AttemptView is how a run stood before it was retried.
type AttemptView struct {
	Status, RetriedBy string
	Ended             int64
	// Steps are those that the retry did not keep.
	Steps []StepView
}

// StepView is how a step stands.
type StepView struct {
	ID, Function, Status string
	// Address is what commands call the step. It is the ID, unless other steps have that too.
	Address string
	// Version is set while the step waits for approval, and differs each time that it asks.
	Version string
	// Index is its position in the stored plan.
	Index int
	// WaitsFor is "lock", "event", "approval", "retry" or "wave" while the step waits.
	WaitsFor       string
	Started, Ended int64
	Elapsed        time.Duration
	Attempt        int
	Parallel       bool
	// Answered of Targets minions have answered the step's job.
	Answered, Targets int
	// Jobs are those of the latest attempt, and Runs the nested runs.
	Jobs, Runs []string
	Name       value.Box
	// Waves are those of the latest attempt.
	Waves []WaveView
	// Target is that of a step on minions, and Args are its arguments beside that and its name.
	Target value.Box
	Args   *value.Dict
	// Tries are the attempts that its retry has followed with another.
	Tries []TryView
	// Wait is set while the step waits.
	Wait *Wait
	// Needs are the step's requisites, by position in the view.
	Needs []StepNeed
	// Result is in Salt's shape, and nil until the step has ended.
	Result *value.Dict
	// A step with for_each has ItemCount children, of which ItemsEnded have ended. Items holds them, except in a brief view.
	ItemCount, ItemsEnded int
	Items                 []StepView
	// Item is set in such a child.
	Item *ItemView
}

// ItemView is the item for which a child runs.
type ItemView struct {
	Index int
	Value value.Box
}

// WaveView is how one wave of a step stands.
type WaveView struct {
	// Status is pending, running, succeeded, failed, cancelled or not-reached.
	Status, Job string
	// Minions is empty in a brief view.
	Minions []string
}

// StepNeed is one edge of a run's graph.
type StepNeed struct {
	Kind string
	On   int
}

// TryView is how an earlier attempt of a step ended.
type TryView struct {
	Attempt         int
	Status, Comment string
	Ended           int64
	Jobs            []string
}

// Wait is what a step or a run waits for. Only the fields of its kind of wait are set.
type Wait struct {
	Question     string
	Approvers    []string
	NotRequester bool
	// HolderStep is empty if the whole of HolderRun holds the lock.
	Lock, HolderRun, HolderStep string
	// Missing are the ids that have not yet sent an event with the Tag.
	Tag     string
	Missing []string
	// Deadline is when the wait gives up or the next attempt is due, or 0.
	Deadline int64
}
