package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

// WhenBusy says what becomes of a reaction whose key is at its rule's concurrency.
type WhenBusy string

// The choices. A rule that states none waits.
const (
	Wait    WhenBusy = "wait"
	Latest  WhenBusy = "latest"
	Replace WhenBusy = "replace"
	Drop    WhenBusy = "drop"
)

// cancellation says which events cancel the work of their key. It has no tags if the rule has no cancel_on.
type cancellation struct {
	tags []string
	when *condition.Expr
}

type cancelOn struct {
	Tag  []string `arg:"tag"`
	When any      `arg:"when"`
}

// Cancels reports whether the rule may cancel the work that it has started.
func (r *Rule) Cancels() bool { return r.WhenBusy == Replace || r.cancel.tags != nil }

// readWhenBusy is called once the rule has its concurrency.
func (r *Rule) readWhenBusy(written string) error {
	if !r.Written.Has("when_busy") {
		return nil
	}
	r.WhenBusy = WhenBusy(written)
	if !slices.Contains([]WhenBusy{Wait, Latest, Replace, Drop}, r.WhenBusy) {
		return fmt.Errorf("when_busy is %s, want wait, latest, replace or drop", value.Show(r.Written.Get("when_busy")))
	}
	r.Concurrency = max(r.Concurrency, 1)
	return nil
}

// readCancelOn is called once the rule has its tags.
func (r *Rule) readCancelOn(written *value.Dict) error {
	if !r.Written.Has("cancel_on") {
		return nil
	}
	form, err := fn.Bind[cancelOn](fn.Args{Keywords: written})
	if err == nil {
		err = r.compile("when", form.When, &r.cancel.when)
	}
	if err != nil {
		return fmt.Errorf("cancel_on: %w", err)
	}
	r.cancel.tags = r.Tags
	if written.Has("tag") {
		r.cancel.tags = form.Tag
	}
	switch starts := func(tag string) bool { return !r.cancel.concerns(tag) && !slices.Contains(r.cancel.tags, tag) }; {
	case len(r.cancel.tags) == 0 || slices.Contains(r.cancel.tags, ""):
		return errors.New("cancel_on: the tag is empty")
	case r.cancel.when == nil && !slices.ContainsFunc(r.Tags, starts):
		return errors.New("cancel_on: every event of the rule would cancel, and none start it; give another tag, or when")
	}
	return nil
}

func (c *cancellation) concerns(tag string) bool { return matchesAny(c.tags, tag) }

// cancels decides on an event that cancel_on is true for, or fails on. It reports false for any other.
func (e *Engine) cancels(state State, r *Rule, tag string) bool {
	if !r.cancel.concerns(tag) {
		return false
	}
	if when := r.cancel.when; when != nil {
		holds, err := when.Bool(variables(state, when))
		if err != nil {
			state.Decide(Decision{Rule: r.Name, Err: r.fault(fmt.Errorf("cancel_on: when: %w", err))})
		}
		if err != nil || !holds {
			return err != nil
		}
	}
	key, err := r.keyOf(state)
	if err != nil {
		state.Decide(Decision{Rule: r.Name, Err: r.fault(fmt.Errorf("key: %w", err))})
		return true
	}
	id := record.RuleKey(r.Name, key)
	w := open(r, key, state.Window(id), state.Now())
	w.cancel()
	e.decide(state, id, w.close())
	return true
}

// cancel forgets the events that the window holds or has counted. The throttle goes on, or an event that comes and goes
// would pass it.
func (w *window) cancel() {
	w.decline(record.ReasonFollowUp, "cancel_on cancels the work of its key")
	w.decision.Cancels = true
	if w.next.Due != 0 {
		w.decision.Displaces = record.ReasonCancelled
	}
	w.changed = w.next.Due != 0 || len(w.next.Seen) > 0 || len(w.times) > 0
	w.next.Due, w.next.Seen, w.next.Forget = 0, nil, len(w.times)
}
