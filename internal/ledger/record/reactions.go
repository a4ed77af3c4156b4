package record

import (
	"slices"
	"strconv"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

var reactionKinds = []func() Body{
	kind[Match], kind[Reacted], kind[ReactionFailed], kind[ReactionRetried], kind[Window], kind[RuleChange], kind[Withdrawn], kind[Decided],
	kind[ReactionDismissed],
}

// RuleKey names what one rule keeps for one value of its key.
func RuleKey(rule, key string) string { return rule + "\x00" + key }

// Match is the decision that a rule reacts to an event. Its seq is the reaction's id, and its cause is the event.
type Match struct {
	Rule  string   `cbor:"1,keyasint"`
	Files []string `cbor:"2,keyasint"`
	// Event is nil if the event is in the same frame.
	Event *wire.Logged `cbor:"3,keyasint,omitempty"`
	// Except holds the files and globs that are left to an earlier rule, where a glob may overlap with them.
	Except []string `cbor:"4,keyasint,omitempty"`
	// Limit, if not 0, is how many reactions of this rule and Key may have jobs that have not ended.
	Limit int    `cbor:"5,keyasint,omitempty"`
	Key   string `cbor:"6,keyasint,omitempty"`
	// TTL is that of the jobs that state none.
	TTL time.Duration `cbor:"7,keyasint,omitempty"`
	// Only is set in a retry. Nothing else is dispatched.
	Only []ReactionPart `cbor:"8,keyasint,omitempty"`
	// KeyValue is the value of the rule's key where Key is not, as the rule's keys then share a lane.
	KeyValue string `cbor:"40,keyasint,omitempty"`
	// Item is set if the rule has for_each.
	Item *Item `cbor:"20,keyasint,omitempty"`
	// Shadow is set if the jobs are only to be described.
	Shadow bool `cbor:"21,keyasint,omitempty"`
}

// ReactionPart is one file of a reaction, one id in it, or one call of that id.
type ReactionPart struct {
	// Source is the file, as a rule would name it. It is empty for the rule's own conditions.
	Source string `cbor:"3,keyasint"`
	// ID is empty for the whole file.
	ID string `cbor:"4,keyasint,omitempty"`
	// Call counts from 1, and is 0 for the whole id.
	Call int `cbor:"8,keyasint,omitempty"`
}

// Reacted ends the first waiting reaction of a rule and key. Its jobs and failures are in the same frame.
type Reacted struct {
	Reaction uint64 `cbor:"1,keyasint"`
	Rule     string `cbor:"2,keyasint"`
	Key      string `cbor:"3,keyasint,omitempty"`
	// Jobs is the number of jobs whose end the rule's limit waits for.
	Jobs int `cbor:"4,keyasint,omitempty"`
}

// Withdrawn ends the first or the last waiting reaction of a rule and key, which dispatches nothing.
type Withdrawn struct {
	Reaction uint64 `cbor:"1,keyasint"`
	Rule     string `cbor:"2,keyasint"`
	Key      string `cbor:"3,keyasint,omitempty"`
	Last     bool   `cbor:"4,keyasint,omitempty"`
}

// ReactionFailed says that a part of a reaction dispatched nothing. If a rule could not even decide whether to react,
// Reaction is this record's own seq, and its cause is the event.
type ReactionFailed struct {
	Reaction uint64 `cbor:"1,keyasint"`
	Rule     string `cbor:"2,keyasint"`
	ReactionPart
	File    string `cbor:"5,keyasint"`
	Line    int    `cbor:"6,keyasint,omitempty"`
	Message string `cbor:"7,keyasint"`
	Key     string `cbor:"9,keyasint,omitempty"`
	// Event is set if a rule could not decide, and the event is not in the same frame.
	Event *wire.Logged `cbor:"10,keyasint,omitempty"`
	// Item is set if a rule could not decide on one item.
	Item *Item `cbor:"20,keyasint,omitempty"`
}

// ReactionRetried says that a failure has had its one retry.
type ReactionRetried struct {
	Reaction uint64 `cbor:"1,keyasint"`
	// As is the new reaction, or 0 if the rule now decides against one.
	As uint64 `cbor:"2,keyasint,omitempty"`
	// Request tells a repeated request from a second one.
	Request uint64 `cbor:"3,keyasint"`
	User    string `cbor:"4,keyasint,omitempty"`
}

// ReactionDismissed says that a user has closed a failure without a retry.
type ReactionDismissed struct {
	Reaction uint64 `cbor:"1,keyasint"`
	User     string `cbor:"2,keyasint,omitempty"`
}

// WindowTimes are the times of a window, in Unix microseconds.
type WindowTimes struct {
	// Fired is when a throttled rule last reacted.
	Fired int64 `cbor:"1,keyasint,omitempty"`
	// Seen is when each tag of an all_of was last seen.
	Seen map[string]int64 `cbor:"2,keyasint,omitempty"`
	// Due, if not 0, is when the rule reacts to the event that it holds.
	Due int64 `cbor:"3,keyasint,omitempty"`
	// Grace is the least time that a new leader lets pass before that, for minions to deliver what they have kept.
	Grace int64 `cbor:"4,keyasint,omitempty"`
	// Expires is when none of this matters any more.
	Expires int64 `cbor:"5,keyasint,omitempty"`
}

// WindowState is what a rule remembers of one key. It is never changed.
type WindowState struct {
	WindowTimes
	// Counted holds the times of the events that count towards a threshold, in order.
	Counted []int64 `cbor:"6,keyasint,omitempty"`
}

// Window changes what a rule remembers of one key.
type Window struct {
	WindowTimes
	Rule string `cbor:"6,keyasint"`
	Key  string `cbor:"7,keyasint,omitempty"`
	// Forget drops so many of the earliest counted times, and Count then adds the present one.
	Forget int  `cbor:"8,keyasint,omitempty"`
	Count  bool `cbor:"9,keyasint,omitempty"`
	// Hold keeps the event that is this record's cause. Event is nil if that is in the same frame.
	Hold  bool         `cbor:"10,keyasint,omitempty"`
	Event *wire.Logged `cbor:"11,keyasint,omitempty"`
	// Item is the item that is held with the event.
	Item *Item `cbor:"20,keyasint,omitempty"`
}

// Apply returns the state that takes the place of an old one. Nil is the state of a key with nothing to remember.
func (w *Window) Apply(old *WindowState, now int64) *WindowState {
	if w.Due == 0 && w.Expires <= now {
		return nil
	}
	state := &WindowState{WindowTimes: w.WindowTimes}
	if old != nil {
		state.Counted = old.Counted[w.Forget:]
	}
	if w.Count {
		state.Counted = append(state.Counted, now)
	}
	return state
}

// RuleChange is what reactor.add or reactor.delete did.
type RuleChange struct {
	Name string `cbor:"1,keyasint"`
	// Files are those of an added rule. Without any, the rule is deleted: an added one for good, and one of the
	// configuration until there is a new leader.
	Files []string `cbor:"2,keyasint,omitempty"`
}

// Recurs reports whether the latest reaction of the chain is also among its own causes.
func (c Cause) Recurs() bool {
	last := len(c.Trail) - 1
	return last > 0 && slices.Contains(c.Trail[:last], c.Trail[last])
}

func (*Match) Kind() string             { return "match" }
func (*Withdrawn) Kind() string         { return "reaction.withdrawn" }
func (*Reacted) Kind() string           { return "reacted" }
func (*ReactionFailed) Kind() string    { return "reaction.failed" }
func (*ReactionRetried) Kind() string   { return "reaction.retried" }
func (*ReactionDismissed) Kind() string { return "reaction.dismissed" }
func (*Window) Kind() string            { return "window" }
func (*RuleChange) Kind() string        { return "rule.change" }

func (f *ReactionFailed) Tag() string {
	return "natron/reaction/" + strconv.FormatUint(f.Reaction, 10) + "/failed"
}

func (f *ReactionFailed) Data(*Record) *value.Dict {
	return value.NewDict("reaction", f.Reaction, "rule", f.Rule, "file", f.File, "line", f.Line, "cause", f.Message)
}

func (r *ReactionRetried) Tag() string {
	return "natron/reaction/" + strconv.FormatUint(r.Reaction, 10) + "/retry"
}

func (r *ReactionRetried) Data(*Record) *value.Dict {
	return value.NewDict("reaction", r.Reaction, "retry", r.As, "user", r.User)
}

func (d *ReactionDismissed) Tag() string {
	return "natron/reaction/" + strconv.FormatUint(d.Reaction, 10) + "/dismissed"
}

func (d *ReactionDismissed) Data(*Record) *value.Dict {
	return value.NewDict("reaction", d.Reaction, "user", d.User)
}
