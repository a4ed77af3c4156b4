// Package reactor turns events into jobs. A rule's decision is committed with its event; the reaction is then rendered
// outside the writer's loop, and its jobs are committed together with its end.
package reactor

import (
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

// wakesPerProposal bounds the windows that are dealt with before other work gets its turn in the writer's loop.
const wakesPerProposal = 1000

var errRestored = errors.New("its event is from a restored backup, and it may have been dispatched since; retry it if it was not")

// Dispatcher starts the jobs of reactions.
type Dispatcher interface {
	Start(tx *store.Tx, spec wire.Spec, cause record.Cause, owner record.Owner) (*record.Job, error)
	// NeedsResolve reports whether a job can be started only from Commit.
	NeedsResolve(spec *wire.Spec) bool
	// Commit is Store.Do for work that starts some jobs. It does their slow part first, such as a target's regular expressions.
	Commit(f func(*store.Tx) error, specs ...*wire.Spec) error
}

// Reactor reacts to the events of one leader.
type Reactor struct {
	// Tasks starts the goroutines, which the leader waits for when it stops. Its context ends then.
	Tasks *tasks.Group
	// Configured are the rules of the configuration. Once the leader has begun, only its loop changes them.
	Configured []*rules.Rule
	Site       *Site
	Store      *store.Store
	Jobs       Dispatcher
	Log        *slog.Logger

	// current is the engine's set, for readers outside the writer's loop.
	current atomic.Pointer[rules.Set]
	// refusal is why the latest edit of the rules is not in force, or nil.
	refusal atomic.Pointer[error]
	workers workers
	warned  sync.Map

	// These belong to the writer's loop.
	engine rules.Engine
	queues map[string]*queue
	// busy holds the lane of each reaction whose jobs count against a limit, by the reaction's key.
	busy    map[string]string
	running runningJobs
	alarm   *time.Timer
	alarmAt int64
	// inlineFrame is the last frame that has waited for a reaction.
	inlineFrame *store.Tx
	// pauseTimers end the pauses that have a time.
	pauseTimers map[Scope]*time.Timer
}

// Observe matches events, and queues the reactions.
func (r *Reactor) Observe(tx *store.Tx, rec *record.Record) {
	var except string
	switch body := rec.Body.(type) {
	case *record.Lead:
		r.resume(tx)
	case *record.RuleChange:
		r.index(tx)
	case *record.JobEnd:
		r.watchBreaker(tx, rec, body.Owner.Rule)
		r.running.remove(body.JID, body.Owner)
		r.release(tx, body.Owner.Reaction)
	case *record.ReactionFailed:
		r.watchBreaker(tx, rec, body.Rule)
		except = body.Rule
		if !mayReactToFailure(rec.Cause) {
			r.explainLoop(tx, rec)
			return
		}
	}
	if tag := rec.Tag(); tag != "" {
		l := &ruleState{reactor: r, tx: tx, record: rec, cause: rec.Effect()}
		r.engine.Event(l, tag, except)
		l.flush()
		r.arm()
	}
}

func (r *Reactor) resume(tx *store.Tx) {
	r.index(tx)
	r.queues, r.busy = map[string]*queue{}, map[string]string{}
	for reaction, busy := range tx.BusyReactions.All() {
		r.busy[reaction] = busy.Lane
	}
	r.resumePauses(tx)
	r.advanceAll(tx, tx.Lanes.Keys())
	for id, window := range tx.Windows.All() {
		r.engine.Track(id, window)
	}
	r.arm()
}

// arm makes sure that the writer's loop wakes for the earliest window.
func (r *Reactor) arm() {
	next := r.engine.Next()
	if next == 0 || r.alarmAt != 0 && r.alarmAt <= next {
		return
	}
	if r.alarm != nil {
		r.alarm.Stop()
	}
	r.alarmAt = next
	r.alarm = r.Store.At(next, func(tx *store.Tx) {
		defer r.arm()
		r.alarmAt = 0
		l := &ruleState{reactor: r, tx: tx}
		for range wakesPerProposal {
			if !r.engine.Wake(l) {
				break
			}
		}
	})
}

// ruleState is the store as rules see it.
type ruleState struct {
	reactor *Reactor
	tx      *store.Tx
	// record is the event's, if that is in this frame. Cause is that of what follows from the event.
	record *record.Record
	event  *wire.Logged
	cause  record.Cause
	// reaction is the id of the latest reaction or failure that was decided on.
	reaction uint64
	// decisions are those about the event that are not recorded yet.
	decisions []record.Decision
}

func (l *ruleState) Now() int64                           { return l.tx.Now }
func (l *ruleState) Wall() int64                          { return l.tx.Clock.Wall(l.tx.Now) }
func (l *ruleState) Window(id string) *record.WindowState { return l.tx.Windows.Get(id) }

func (l *ruleState) Event() *wire.Logged {
	if l.event == nil {
		l.event = new(l.record.Event())
	}
	return l.event
}

func (l *ruleState) Grains(minion string) *value.Dict {
	if known := l.tx.Minions.Get(minion); known != nil {
		return known.Grains
	}
	return nil
}

func (l *ruleState) Keys(rule string) int {
	if counts := l.tx.RuleCounts.Get(rule); counts != nil {
		return counts.Keys
	}
	return 0
}

func (l *ruleState) Decide(d rules.Decision) {
	cause, carried := l.cause, l.event
	if l.record != nil {
		carried = nil
	}
	if d.Timed {
		cause, carried = record.Cause{}, nil
		if id := record.RuleKey(d.Rule, d.Key); l.Window(id).Due != 0 {
			held := l.tx.HeldEvents.Get(id)
			cause, carried = held.Effect, &held.Event
			d.About(held.Item)
			if l.reactor.engine.Set.Named(d.Rule) == nil {
				l.tx.After(func() {
					l.reactor.Log.Warn("a deleted rule's held event is dropped", "rule", d.Rule, "event", held.Event.Seq)
				})
			}
		}
	}
	if d.Match != nil && l.muted(cause, &d) {
		d.Match = nil
	}
	l.reactor.applyBusy(l.tx, &d, cause.Seq)
	l.explainDecision(cause, &d)
	if d.Change != nil {
		if d.Change.Hold {
			d.Change.Event = l.tx.Carry(carried)
		}
		l.tx.Append(cause, d.Change)
	}
	switch {
	case d.Err != nil:
		l.reaction = l.tx.Seq + 1
		l.reactor.fail(l.tx, cause, &record.ReactionFailed{Reaction: l.reaction, Rule: d.Rule, Event: l.tx.Carry(carried), Item: d.Item}, d.Err)
	case d.Match != nil:
		d.Match.Event = l.tx.Carry(carried)
		l.reaction = l.reactor.react(l.tx, cause, d.Match)
	}
}

// react queues a reaction and returns its id.
func (r *Reactor) react(tx *store.Tx, cause record.Cause, match *record.Match) uint64 {
	chooseLane(tx, match)
	queued := tx.Append(cause, match)
	if !held(tx, queued, match) && !r.renderInline(tx, match) {
		r.advance(tx, record.RuleKey(match.Rule, match.Key))
	}
	return queued.Seq
}

// commit ends a reaction, with the jobs and failures that its rendering gave.
func (r *Reactor) commit(tx *store.Tx, reaction *store.Reaction, actions []Action) {
	match := &reaction.Match
	end := &record.Reacted{Reaction: reaction.ID, Rule: match.Rule, Key: match.Key}
	for _, a := range actions {
		if a.Err == nil && reaction.Event.Seq < tx.Restored && match.Only == nil {
			a.fail(errRestored)
		}
		if a.Err == nil {
			a.fail(tx.Try(func() error { return r.dispatch(tx, reaction, &a) }))
		}
		if a.Err != nil {
			r.fail(tx, reaction.Effect, &record.ReactionFailed{Reaction: reaction.ID, Rule: match.Rule, Key: match.Key, ReactionPart: a.ReactionPart}, a.Err)
		} else if match.Limit > 0 && !match.Shadow {
			end.Jobs++
		}
	}
	if end.Jobs > 0 {
		r.busy[store.SeqKey(reaction.ID)] = record.RuleKey(match.Rule, match.Key)
	}
	tx.Append(reaction.Effect, end)
}

func (r *Reactor) dispatch(tx *store.Tx, reaction *store.Reaction, a *Action) error {
	if reaction.Match.Shadow {
		return shadow(tx, reaction, a)
	}
	cause, err := extend(tx, reaction, a)
	if err != nil {
		return err
	}
	if a.Spec.Kind == wire.Runner {
		a.Spec.Requester = reaction.Event.User
	}
	job, err := r.Jobs.Start(tx, a.Spec, cause, record.Owner{Reaction: reaction.ID, Rule: reaction.Match.Rule, Key: keyOf(&reaction.Match)})
	if err == nil {
		r.noteRunning(job)
	}
	return err
}

func (r *Reactor) fail(tx *store.Tx, cause record.Cause, failure *record.ReactionFailed, err error) {
	failure.Message = clip(err.Error())
	failure.File, failure.Line = source.Place(err)
	tx.Append(withLink(cause, failureLink), failure)
	tx.After(func() {
		r.Log.Error("a reaction failed", "reaction", failure.Reaction, "rule", failure.Rule, "cause", failure.Message)
	})
}

// clip shortens a message, which may quote any amount of event text. It keeps both ends: the place comes first, and the cause last.
func clip(message string) string {
	const most = 4096
	if len(message) <= most {
		return message
	}
	return strings.ToValidUTF8(message[:most/2]+"..."+message[len(message)-most/2:], "")
}
