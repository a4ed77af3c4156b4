package record

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

var runKinds = []func() Body{kind[Run], kind[Step], kind[Seen], kind[Steer], kind[Rerun], kind[RunEnd]}

// NoStep is the step of an Owner that is a job, and not a run.
const NoStep = math.MaxInt32

// Run is an orchestration's plan, rendered once. Its id is that of the runner job that began it.
type Run struct {
	JID       string         `cbor:"1,keyasint"`
	Plan      requisite.Plan `cbor:"2,keyasint"`
	Mods      []string       `cbor:"3,keyasint"`
	Env       string         `cbor:"4,keyasint"`
	Pillar    *value.Dict    `cbor:"5,keyasint,omitempty"`
	Test      bool           `cbor:"6,keyasint,omitempty"`
	User      string         `cbor:"7,keyasint,omitempty"`
	Pillarenv string         `cbor:"8,keyasint,omitempty"`
	// Lock is the name that the whole run holds.
	Lock string `cbor:"9,keyasint,omitempty"`
	// Refusal is why the run has no plan.
	Refusal []string `cbor:"10,keyasint,omitempty"`
	// Bare is set if the run's results are to be returned without "data" around them.
	Bare bool `cbor:"11,keyasint,omitempty"`
	// Warnings say what the plan of a dry run may lack.
	Warnings []string `cbor:"12,keyasint,omitempty"`
	// Deadline is how long the run, and each retry of it, may take. 0 means no limit.
	Deadline time.Duration `cbor:"60,keyasint,omitempty"`
	// URL is the run's page in the console.
	URL string `cbor:"50,keyasint,omitempty"`
	// Parent is the run that nests this one.
	Parent string `cbor:"51,keyasint,omitempty"`
	// SharesPillar is set if Pillar is only the run's own, which lies over that of its parent: see store.RunTables.WithPillar.
	SharesPillar bool `cbor:"53,keyasint,omitempty"`
	// Requester is that of the run's job.
	Requester string `cbor:"52,keyasint,omitempty"`
	// Rule is the rule whose reaction began the run, or the run that nests it. Key is the value of that rule's key, which
	// is event text.
	Rule string `cbor:"20,keyasint,omitempty"`
	Key  string `cbor:"21,keyasint,omitempty"`
}

// Phase is what a step that has not ended is doing.
type Phase string

// The phases. They are stored.
const (
	// Listening is a wait whose turn has not come, and which already notes events.
	Listening Phase = "listening"
	// Preparing is the job on the master that tries a step's guards and fills its slots.
	Preparing Phase = "preparing"
	Working   Phase = "working"
	// Judging is the job on the master that calls fail_function.
	Judging Phase = "judging"
	// FanningOut is a step with for_each whose children do the work.
	FanningOut Phase = "items"
	// Checking is the job on the master that runs check_cmd.
	Checking    Phase = "checking"
	ForLock     Phase = "lock"
	ForEvent    Phase = "event"
	ForApproval Phase = "approval"
	ForRetry    Phase = "retry"
	// ForWave is a step whose next wave is due.
	ForWave Phase = "wave"
)

// The statuses of runs and steps, beside those of requisite.Status.
const (
	NotStarted   = "pending"
	Running      = "running"
	Waiting      = "waiting"
	Paused       = "paused"
	RunSucceeded = "succeeded"
	RunFailed    = "failed"
	Cancelled    = "cancelled"
)

// Step is the whole new state of one step of a run. Times are Unix microseconds.
type Step struct {
	Run   string    `cbor:"1,keyasint"`
	Index int       `cbor:"2,keyasint"`
	ID    value.Box `cbor:"3,keyasint"`
	// Started is 0 until the step's turn has come.
	Started int64 `cbor:"4,keyasint,omitempty"`
	Phase   Phase `cbor:"5,keyasint,omitempty"`
	// Jobs are what the step waits for.
	Jobs []string `cbor:"6,keyasint,omitempty"`
	// Deadline is when a wait or an approval gives up, or the next attempt is due.
	Deadline int64 `cbor:"7,keyasint,omitempty"`
	// Result is set once the step has ended.
	Result    *requisite.Result `cbor:"8,keyasint,omitempty"`
	Cancelled bool              `cbor:"9,keyasint,omitempty"`
	// Attempt counts from 1.
	Attempt int `cbor:"10,keyasint,omitempty"`
	// Lock is the name that the step holds or waits for, and Ticket its place in the queue.
	Lock   string `cbor:"11,keyasint,omitempty"`
	Ticket uint64 `cbor:"12,keyasint,omitempty"`
	// Watched is true if something that the step watches has changed.
	Watched bool `cbor:"13,keyasint,omitempty"`
	// Args are the arguments of this attempt, if a job has filled their slots.
	Args *value.Dict `cbor:"14,keyasint,omitempty"`
	// LostOn names the minions on which the job of an earlier attempt was lost, and may still run.
	LostOn []string `cbor:"15,keyasint,omitempty"`
	// Calls holds, for each runner that the step calls, the job that first called it. It outlasts a Rerun.
	Calls []string `cbor:"16,keyasint,omitempty"`
	// Unchecked is the result of this attempt while check_cmd runs.
	Unchecked *requisite.Result `cbor:"17,keyasint,omitempty"`
	// Waves are those of this attempt, once its target has been matched.
	Waves *Waves `cbor:"60,keyasint,omitempty"`
	// Reached names the minions that the waves of earlier attempts reached, in order.
	Reached []string `cbor:"61,keyasint,omitempty"`
	// Approval is set for an approval that not everybody may answer.
	Approval *Approval `cbor:"50,keyasint,omitempty"`
	// Tries are the latest of the attempts that have ended and been followed by another.
	Tries []Try `cbor:"51,keyasint,omitempty"`
	// Items is the list of a step with for_each. The child for each is a step too, with an Index from FirstChild on, which
	// lies past the end of the plan, and with Child set. All three outlast a Rerun.
	Items      *value.List `cbor:"30,keyasint,omitempty"`
	FirstChild int         `cbor:"31,keyasint,omitempty"`
	Child      *Child      `cbor:"32,keyasint,omitempty"`
	// References stand for parts of the Result's changes.
	References []Reference `cbor:"70,keyasint,omitempty"`
}

// Seen adds to the ids that a wait has seen.
type Seen struct {
	Run   string      `cbor:"1,keyasint"`
	Index int         `cbor:"2,keyasint"`
	IDs   *value.List `cbor:"3,keyasint"`
}

// Verb is what somebody asks of a run.
type Verb string

// The verbs. They are stored.
const (
	Approve Verb = "approve"
	Deny    Verb = "deny"
	Pause   Verb = "pause"
	Resume  Verb = "resume"
	Cancel  Verb = "cancel"
	// Overdue is the leader's own, when the run's deadline has passed.
	Overdue Verb = "deadline"
)

// Steer is an operator's command for a live run.
type Steer struct {
	JID  string `cbor:"1,keyasint"`
	Verb Verb   `cbor:"2,keyasint"`
	User string `cbor:"3,keyasint,omitempty"`
	// Step is the one that is approved or denied.
	Step int `cbor:"4,keyasint,omitempty"`
	// Force is set in a cancel that stops the steps with "always" too.
	Force bool `cbor:"60,keyasint,omitempty"`
	// Comment is what the user gave with an approval or a denial.
	Comment value.Box `cbor:"50,keyasint,omitzero"`
	// WithMaster is set for a pause that ends with the master's.
	WithMaster bool `cbor:"40,keyasint,omitempty"`
}

// Rerun makes an ended run live again, under its own id.
type Rerun struct {
	JID string `cbor:"1,keyasint"`
	// Job is the runner job that the run's new end answers.
	Job string `cbor:"2,keyasint"`
	// Keep holds the steps whose results stand.
	Keep []int `cbor:"3,keyasint,omitempty"`
	// Fresh holds the steps that make their calls and their lists anew, where the others retry their nested runs and children.
	Fresh []int `cbor:"4,keyasint,omitempty"`
	// Confirmed is set if the user chose what to keep, so that a nested run's rollback refuses nothing.
	Confirmed bool   `cbor:"5,keyasint,omitempty"`
	User      string `cbor:"6,keyasint,omitempty"`
}

// RunEnd ends a run. The return of its job is in the same frame.
type RunEnd struct {
	JID    string `cbor:"1,keyasint"`
	Status string `cbor:"2,keyasint"`
	// Error is set if an error in the master ended the run before its steps did.
	Error string `cbor:"3,keyasint,omitempty"`
	// Mods and URL repeat those of the Run, for those who see this event alone.
	Mods []string `cbor:"20,keyasint,omitempty"`
	URL  string   `cbor:"21,keyasint,omitempty"`
}

// End returns the record that ends the run.
func (r *Run) End(status, failure string) *RunEnd {
	return &RunEnd{JID: r.JID, Status: status, Error: failure, Mods: r.Mods, URL: r.URL}
}

func (*Run) Kind() string    { return "run" }
func (*Step) Kind() string   { return "step" }
func (*Seen) Kind() string   { return "step.seen" }
func (*Steer) Kind() string  { return "run.steer" }
func (*Rerun) Kind() string  { return "run.again" }
func (*RunEnd) Kind() string { return "run.end" }

// RunTag returns the beginning of the tags of a run's own events.
func RunTag(jid string) string { return "natron/orch/" + jid + "/" }

func (r *Run) Tag() string { return RunTag(r.JID) + "start" }

func (r *Run) Data(*Record) *value.Dict {
	return value.NewDict("jid", r.JID, "mods", r.Mods, "saltenv", r.Env, "test", r.Test, "user", r.User)
}

func (s *Steer) Tag() string { return RunTag(s.JID) + string(s.Verb) }

func (s *Steer) Data(*Record) *value.Dict {
	data := value.NewDict("jid", s.JID, "user", s.User)
	if s.Comment.V != nil {
		data.Set("comment", s.Comment.V)
	}
	return data
}

func (r *Rerun) Tag() string { return RunTag(r.JID) + "retry" }

func (r *Rerun) Data(*Record) *value.Dict {
	return value.NewDict("jid", r.JID, "job", r.Job, "user", r.User)
}

func (e *RunEnd) Tag() string { return RunTag(e.JID) + "end" }

// Data has mods as state.orchestrate takes them, so that a message can quote them.
func (e *RunEnd) Data(*Record) *value.Dict {
	return value.NewDict("jid", e.JID, "status", e.Status, "mods", strings.Join(e.Mods, ","), "url", e.URL)
}

// Status returns how the step stands. The step may be nil.
func (s *Step) Status() string {
	switch {
	case s == nil || s.Started == 0:
		return NotStarted
	case s.Cancelled:
		return Cancelled
	case s.Result != nil:
		return string(s.Result.Status)
	case s.Phase == Preparing || s.Phase == Working || s.Phase == Judging || s.Phase == Checking || s.Phase == FanningOut:
		return Running
	}
	return Waiting
}

func (s *Step) Tag() string {
	if s.Result == nil && (s.Started == 0 || s.Phase == Preparing || s.Phase == Judging || s.Phase == Checking || s.Phase == ForWave) {
		return ""
	}
	const longest = 200
	id := value.Str(value.Mask(s.ID.V))
	id = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, strings.ToValidUTF8(id[:min(len(id), longest)], ""))
	if s.Child != nil {
		id += "/" + strconv.Itoa(s.Child.Index)
	}
	return RunTag(s.Run) + "step/" + id + "/" + s.Status()
}

// Data has no key "id", which a wait would take for a minion's.
func (s *Step) Data(*Record) *value.Dict {
	data := value.NewDict("jid", s.Run, "step", s.ID.V, "status", s.Status(), "attempt", s.Attempt, "jobs", s.Jobs)
	if s.Result != nil {
		data.Update(s.Result.Dict())
	} else if s.Status() == Waiting {
		data.Set("waits_for", string(s.Phase))
	}
	if s.Child != nil {
		data.Update(value.NewDict("item", wire.ConcealOptions(s.Child.Item.V), "index", s.Child.Index))
	}
	if s.Waves != nil {
		data.Set("wave", int64(s.Waves.Begun))
	}
	if s.LostOn != nil {
		data.Set("may_still_run_on", value.Strings(s.LostOn))
	}
	return data
}
