package wire

import (
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Requests of minions and commands.
const (
	// Send commits events, returns and grains.
	Send Method[Batch, Receipt] = "send"
)

// Requests of minions.
const (
	// Sync reports the jobs that are running, and may ask for those that are not yet answered.
	Sync Method[Pulse, Backlog] = "sync"
)

// Requests of commands.
const (
	// Submit starts a job.
	Submit Method[Order, Started] = "submit"
	// Await returns a job's further verdicts, as soon as there are any.
	Await Method[Progress, Verdicts] = "await"
	// Inspect calls a wheel function that changes nothing, and makes no job of it.
	Inspect Method[Call, value.Box] = "inspect"
	// Preview returns the minions that a job's target selects, and starts nothing.
	Preview Method[Spec, []string] = "preview"
)

// Minion is a minion's id, and the public key that is accepted for it.
type Minion struct{ ID, Key string }

// Number identifies one send among all that a sender ever makes. A process picks a random epoch and counts from 1.
type Number struct {
	Epoch   uint64 `cbor:"1,keyasint"`
	Counter uint64 `cbor:"2,keyasint"`
}

// Batch is items with consecutive numbers.
type Batch struct {
	First Number
	Items []Item
	// User is who runs a command. It is not read of a minion.
	User string `cbor:",omitempty"`
}

// Item is one thing to commit. One of its first three fields is set. A minion's outbox stores it.
type Item struct {
	Event  *Event      `cbor:"1,keyasint,omitempty"`
	Return *Return     `cbor:"2,keyasint,omitempty"`
	Grains *value.Dict `cbor:"3,keyasint,omitempty"`
	// Report is set beside the return of a job that no master sent.
	Report *Report `cbor:"4,keyasint,omitempty"`
}

// Report describes a job that a minion ran of its own accord. The master gives it an id: the one in its return only
// names the job that caused it, if any.
type Report struct {
	Call     Call        `cbor:"1,keyasint"`
	Schedule string      `cbor:"2,keyasint,omitempty"`
	Metadata *value.Dict `cbor:"3,keyasint,omitempty"`
}

// Values returns the report's data, which it shares.
func (r *Report) Values() *value.Dict {
	args := r.Call.Arguments()
	values := value.NewDict("fun", r.Call.Fun, "arg", value.NewList(args.Positional...), "schedule", r.Schedule)
	if args.Keywords != nil {
		values.Set("kwarg", args.Keywords)
	}
	if r.Metadata != nil {
		values.Set("metadata", r.Metadata)
	}
	return values
}

// Receipt says that a batch is committed, but for the items that it names, which never will be.
type Receipt struct {
	Refused map[int]string
}

// Event is an event as its sender gives it.
type Event struct {
	Tag  string    `cbor:"1,keyasint"`
	Data value.Box `cbor:"2,keyasint"`
	// JID is the job that sent the event, if any.
	JID string `cbor:"3,keyasint,omitempty"`
	// Flat puts a minion's data at the top of the event, as beacons have it, and not under "data".
	Flat bool `cbor:"4,keyasint,omitempty"`
}

// Verdict is how a job ended for one target.
type Verdict string

// The verdicts. They are stored.
const (
	Returned Verdict = "returned"
	// Expired jobs provably never started.
	Expired Verdict = "expired"
	// Lost jobs were not heard of again. A late return is still kept.
	Lost Verdict = "lost"
	// Interrupted jobs were cut off by a crash, with unknown effect.
	Interrupted Verdict = "interrupted"
)

// Return is one target's answer to a job.
type Return struct {
	JID string `cbor:"1,keyasint"`
	// Minion is set by the master, from the connection. It is empty for a job that ran on the master.
	Minion  string    `cbor:"2,keyasint,omitempty"`
	Verdict Verdict   `cbor:"3,keyasint"`
	Value   value.Box `cbor:"4,keyasint"`
	Code    int       `cbor:"5,keyasint,omitempty"`
	// Raised is true if Value is a message in place of the function's result.
	Raised bool `cbor:"6,keyasint,omitempty"`
}

// ReturnOf returns the answer to a job whose function has been called.
func ReturnOf(jid string, outcome fn.Outcome) *Return {
	return &Return{JID: jid, Verdict: Returned, Value: value.Box{V: outcome.Result}, Code: outcome.Code, Raised: outcome.Raised}
}

// NoReturn returns the verdict on a job whose function gave no result.
func NoReturn(jid string, verdict Verdict, why string) *Return {
	return &Return{JID: jid, Verdict: verdict, Value: value.Box{V: why}, Code: 1, Raised: true}
}

// Unanswered is NoReturn for a minion's job. It begins with Salt's words, which tools look for.
func Unanswered(jid string, verdict Verdict, why string) *Return {
	return NoReturn(jid, verdict, "Minion did not return. "+why)
}

// Call is a function and its arguments.
type Call struct {
	Fun    string      `cbor:"1,keyasint"`
	Args   *value.List `cbor:"2,keyasint,omitempty"`
	Kwargs *value.Dict `cbor:"3,keyasint,omitempty"`
}

// CallOf returns a call of a function.
func CallOf(fun string, args fn.Args) Call {
	call := Call{Fun: fun}
	if len(args.Positional) > 0 {
		call.Args = value.NewList(args.Positional...)
	}
	if args.Keywords.Len() > 0 {
		call.Kwargs = args.Keywords
	}
	return call
}

// Arguments returns the arguments for binding.
func (c Call) Arguments() fn.Args {
	items, _ := value.Items(c.Args)
	return fn.Args{Positional: items, Keywords: c.Kwargs}
}

// Kind says where a job runs.
type Kind string

// The kinds of job. They are stored.
const (
	Local  Kind = "local"
	Runner Kind = "runner"
	Wheel  Kind = "wheel"
	// State is an ordinary state that an orchestration applies on the master.
	State Kind = "state"
)

// Spec is what the author of a job asks for.
type Spec struct {
	Kind       Kind      `cbor:"1,keyasint"`
	Call       Call      `cbor:"2,keyasint"`
	Target     value.Box `cbor:"3,keyasint,omitzero"`
	TargetType string    `cbor:"4,keyasint,omitempty"`
	User       string    `cbor:"5,keyasint,omitempty"`
	// TTL is the time within which the job must start on a minion, counted from that minion's turn.
	TTL time.Duration `cbor:"6,keyasint,omitempty"`
	// Batch is how many minions run the job at once, as a number or a percentage. Empty means all.
	Batch string `cbor:"7,keyasint,omitempty"`
	// BatchWait is the pause between one minion's end and the next one's turn.
	BatchWait time.Duration `cbor:"8,keyasint,omitempty"`
	// Failhard gives no further minion of a batch its turn after a failure.
	Failhard bool `cbor:"9,keyasint,omitempty"`
	// Subset picks so many of the targets at random.
	Subset int `cbor:"10,keyasint,omitempty"`
	// Options travel beside the arguments, such as "ret" for returners and "metadata".
	Options *value.Dict `cbor:"11,keyasint,omitempty"`
	// Delimiter, if not ":", parts the keys of a grain or pillar target.
	Delimiter string `cbor:"12,keyasint,omitempty"`
	// MaxTargets, if not 0, refuses the job if its target matches more minions.
	MaxTargets int `cbor:"19,keyasint,omitempty"`
	// Groups are those of User, as the door found them. Only a job that answers an approval has them.
	Groups []string `cbor:"50,keyasint,omitempty"`
	// Requester is the user of the event to which a reaction's runner responds.
	Requester string `cbor:"51,keyasint,omitempty"`
	// Resolution holds what the leader has found a target with a regular expression to select. Only the job service
	// reads it, and it is neither sent nor stored.
	Resolution any `cbor:"-"`
	// Inspection is set for a job whose guard had work to do before the writer's loop. It is neither sent nor stored.
	Inspection *Inspection `cbor:"-"`
}

// Inspection is what the leader has found out about a job for its guard.
type Inspection struct {
	// Results holds, for each minion that was inspected, nil or the reason to refuse the job.
	Results map[string]error
	Rounds  int
}

// DefaultTTL is the TTL of a job that nobody waits for.
const DefaultTTL = 5 * time.Minute

// Order is a command's request for a job.
type Order struct {
	Number Number
	Spec   Spec
	// Parent is the job that ran the command, if any.
	Parent string
}

// Started is a committed job. JID is empty if the target matched no minion.
type Started struct {
	JID     string
	Minions []string
	// Unknown are the ids of a list that have no accepted key.
	Unknown []string
}

// Progress says how many of a job's verdicts the caller has.
type Progress struct {
	JID  string
	Have int
}

// Verdicts are a job's next verdicts, in the order of their commits.
type Verdicts struct {
	Returns []Return
	Ended   bool
}

// Job is a job as a minion is sent it, and as it stores it while it runs.
type Job struct {
	JID        string      `cbor:"1,keyasint"`
	Call       Call        `cbor:"2,keyasint"`
	Target     value.Box   `cbor:"3,keyasint,omitzero"`
	TargetType string      `cbor:"4,keyasint,omitempty"`
	User       string      `cbor:"5,keyasint,omitempty"`
	Options    *value.Dict `cbor:"6,keyasint,omitempty"`
	// Remaining is the time left in which to start, at the moment Backlog.Now.
	Remaining time.Duration `cbor:"7,keyasint,omitempty"`
	// Own is set if the minion started the job itself.
	Own *Own `cbor:"8,keyasint,omitempty"`
}

// Own is what a minion notes of a job that no master sent.
type Own struct {
	// Unreported keeps the return from the master.
	Unreported bool `cbor:"1,keyasint,omitempty"`
}

// ScheduleUser is who scheduled jobs are said to come from.
const ScheduleUser = "Schedule"

// Pulse is a minion's heartbeat.
type Pulse struct {
	Running []string
	// CatchUp asks for the unanswered jobs whose ids come after After.
	CatchUp bool
	After   string
}

// Backlog is jobs for one minion. It is both pushed and the reply to a Pulse.
type Backlog struct {
	// Now is the leader's clock, in Unix microseconds.
	Now  int64
	Jobs []Job
	// More tells the minion to ask for further jobs.
	More bool
}
