package rules

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

// maxKeyBytes is the length above which a key is kept as its hash.
const maxKeyBytes = 128

// State holds what rules remember, and takes their decisions. It stands for one moment, and for the event if there
// is one.
type State interface {
	// Now is in Unix microseconds.
	Now() int64
	// Wall is Now by the wall clock.
	Wall() int64
	// Event is asked for only if a rule has an expression or hours.
	Event() *wire.Logged
	Grains(minion string) *value.Dict
	// Window returns what is kept under a record.RuleKey, or nil.
	Window(id string) *record.WindowState
	// Keys returns the number of windows that a rule has.
	Keys(rule string) int
	// Decide acts on a decision. Window and Keys show its Change at once.
	Decide(Decision)
}

// Decision is what one rule makes of an event, or of time passing.
type Decision struct {
	Rule, Key string
	// Timed is set if time passed, and the decision is about the event that the window held.
	Timed bool
	// Match is set if the rule reacts, and Err if it cannot decide. Otherwise Why says why it does not.
	Match *record.Match
	Err   error
	Why   string
	// Reason is set with Why, and is recorded with Until and Detail. See record.Decision.
	Reason record.Reason
	Until  int64
	Detail string
	// Displaces is set if the window gives up the event that it holds for this one, and says why.
	Displaces record.Reason
	// Cancels is set if the event cancels the waiting and running reactions of the key.
	Cancels bool
	// Item is what the decision is about, if the rule has for_each. Items is set instead if it is about so many.
	Item  *record.Item
	Items int
	// Change is nil if the window stays as it is.
	Change *record.Window
}

// Engine applies rules. One goroutine uses it, and may replace its Set between calls.
type Engine struct {
	Set    *Set
	timers timerHeap
}

// Event has every rule that a tag concerns decide on the current event, but for the rule named except.
func (e *Engine) Event(state State, tag, except string) {
	var named []string
	for _, rule := range e.Set.Match(tag) {
		switch {
		case rule.Name == except:
			const why = "a rule is not given its own failure"
			state.Decide(Decision{Rule: rule.Name, Reason: record.ReasonLoop, Why: why, Detail: why})
		case rule.Short:
			state.Decide(rule.decideShort(named))
			named = append(named, rule.Files...)
		default:
			err := panics.Catch(func() error {
				e.Apply(state, rule, tag)
				return nil
			})
			if err != nil {
				state.Decide(Decision{Rule: rule.Name, Err: rule.fault(err)})
			}
		}
	}
}

// decideShort leaves out the files that earlier short rules have named: as in Salt, each runs once.
func (r *Rule) decideShort(named []string) Decision {
	match := &record.Match{Rule: r.Name, Files: r.Files}
	if named != nil {
		match.Files = slices.DeleteFunc(slices.Clone(r.Files), func(file string) bool { return slices.Contains(named, file) })
		if slices.ContainsFunc(named, glob.IsFilePattern) || slices.ContainsFunc(match.Files, glob.IsFilePattern) {
			match.Except = slices.Clone(named)
		}
	}
	if len(match.Files) == 0 {
		const why = "it names no file that an earlier rule has not named"
		return Decision{Rule: r.Name, Reason: record.ReasonDuplicate, Why: why, Detail: why}
	}
	return Decision{Rule: r.Name, Match: match}
}

// applyOnce has one long-form rule decide on the current event, or on the item that the state stands for.
func (e *Engine) applyOnce(state State, r *Rule, tag string) {
	if e.cancels(state, r, tag) {
		return
	}
	starts := matchesAny(r.Tags, tag)
	follows := r.absence.Tag != "" && glob.Match(r.absence.Tag, tag)
	why := "the tag does not match"
	if !starts && r.cancel.concerns(tag) {
		why = "cancel_on: when is false: " + r.cancel.when.String()
	}
	if starts && r.when != nil {
		var err error
		if starts, err = r.when.Bool(variables(state, r.when)); err != nil {
			state.Decide(Decision{Rule: r.Name, Err: r.fault(fmt.Errorf("when: %w", err))})
		} else if !starts {
			why = "when is false: " + r.when.String()
		}
		if err != nil && !follows {
			return
		}
	}
	if starts && r.hours.limited() {
		closed := r.hours.closed(state.Event().Time)
		if starts = closed == ""; !starts && !follows {
			state.Decide(Decision{Rule: r.Name, Reason: record.ReasonOutsideHours, Why: closed, Detail: closed})
			return
		}
	}
	if !starts && !follows {
		state.Decide(Decision{Rule: r.Name, Reason: record.ReasonConditionFalse, Why: why})
		return
	}
	key, err := r.keyOf(state)
	if err != nil {
		state.Decide(Decision{Rule: r.Name, Err: r.fault(fmt.Errorf("key: %w", err))})
		return
	}
	id := record.RuleKey(r.Name, key)
	if old := state.Window(id); old != nil && wakeTime(old) <= state.Now() {
		e.wake(state, id)
	}
	w := open(r, key, state.Window(id), state.Now())
	if follows {
		w.follow()
	}
	if starts && w.joined(tag) && w.counted() && !w.delayed() {
		w.fire()
	}
	d := w.close()
	if d.Change != nil && state.Window(id) == nil && state.Keys(r.Name) >= MaxKeys {
		d = Decision{Rule: r.Name, Err: r.fault(fmt.Errorf("it holds windows for %d keys, which is the limit; choose a coarser key or a shorter time", MaxKeys))}
	}
	e.decide(state, id, d)
}

func matchesAny(patterns []string, tag string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, tag) })
}

func (r *Rule) keyOf(state State) (string, error) {
	if r.key == nil {
		return "", nil
	}
	vars := variables(state, r.key)
	v, err := r.key.Value(vars)
	if err != nil {
		return "", err
	}
	if v == nil {
		return "", fmt.Errorf("%q is nil for this event; give it a default with ??, or leave the event out with when", r.key)
	}
	key := value.Str(v)
	// Keys are shown everywhere. The result has the marks of all that the expression could read, so it is searched as well.
	isInKey := func(secret *value.Text) bool { return strings.Contains(key, secret.S) }
	if value.SecretsIn(v) != nil && slices.ContainsFunc(value.SecretsIn(vars), isInKey) {
		return digestOf(key), nil
	}
	return StoredKey(key), nil
}

func digestOf(key string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(key))) }

// HasKey reports whether the rule has a key.
func (r *Rule) HasKey() bool { return r.key != nil }

// StoredKey returns the value of a rule's key as it is kept.
func StoredKey(key string) string {
	if len(key) > maxKeyBytes || strings.Contains(key, "\x00") {
		return digestOf(key)
	}
	return key
}

func (e *Engine) decide(state State, id string, d Decision) {
	state.Decide(d)
	if d.Change != nil {
		e.Track(id, state.Window(id))
	}
}

// Track tells the engine of a window that the state already has, or with nil that it is gone.
func (e *Engine) Track(id string, window *record.WindowState) {
	if window == nil {
		e.timers.remove(id)
	} else {
		e.timers.set(id, wakeTime(window))
	}
}

// Next returns the time at which Wake has something to do, or 0.
func (e *Engine) Next() int64 {
	if len(e.timers.entries) == 0 {
		return 0
	}
	return e.timers.entries[0].time
}

// Wake deals with the earliest window whose time has come, and reports whether there was one.
func (e *Engine) Wake(state State) bool {
	if next := e.Next(); next == 0 || next > state.Now() {
		return false
	}
	id := e.timers.entries[0].id
	e.timers.remove(id) // a window that cannot be dealt with must not hold up the others
	e.wake(state, id)
	return true
}

func (e *Engine) wake(state State, id string) {
	const gone = "the rule is gone"
	name, key, _ := strings.Cut(id, "\x00")
	d := Decision{Rule: name, Key: key, Reason: record.ReasonDropped, Why: gone, Detail: gone, Change: &record.Window{Rule: name, Key: key}}
	if r := e.Set.Named(name); r != nil {
		w := open(r, key, state.Window(id), state.Now())
		w.changed = true
		if w.next.Due != 0 {
			w.release(state.Wall())
		}
		d = w.close()
	}
	d.Timed = true
	e.decide(state, id, d)
}

func wakeTime(w *record.WindowState) int64 {
	if w.Due != 0 {
		return w.Due
	}
	return w.Expires
}
