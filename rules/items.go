package rules

import (
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// MaxItems is the most items that for_each may give for one event.
const MaxItems = 10_000

// eventNames are the variables of every expression of a rule.
var eventNames = []string{"tag", "data", "id", "grains", condition.Now}

// HasItems reports whether the rule has for_each.
func (r *Rule) HasItems() bool { return r.forEach != nil }

// readForEach is called before the rule's other expressions are compiled, since it gives them their item.
func (r *Rule) readForEach(written any) error {
	if written == nil && r.Written.Has("for_each") {
		return errors.New("for_each is empty, want an expression that gives a list")
	}
	return r.compile("for_each", written, &r.forEach)
}

// variables returns what an expression sees of the current event, and of its item.
func variables(state State, e *condition.Expr) *value.Dict {
	if each, ok := state.(*itemState); ok {
		return each.variables
	}
	return eventVariables(state, e.Uses)
}

func eventVariables(state State, uses func(name string) bool) *value.Dict {
	event := state.Event()
	vars := value.NewDict("tag", event.Tag, "data", event.Data)
	if uses(condition.Now) {
		vars.Set(condition.Now, time.UnixMicro(event.Time).UTC())
	}
	if event.Sender != "" {
		vars.Set("id", event.Sender)
		if uses("grains") {
			vars.Set("grains", value.From(state.Grains(event.Sender)))
		}
	}
	return vars
}

// Apply has one long-form rule decide on the current event, or on each item of it.
func (e *Engine) Apply(state State, r *Rule, tag string) {
	if r.forEach == nil {
		e.applyOnce(state, r, tag)
		return
	}
	if !r.endsByItem(tag) { // the event that ends the rule's work then needs no list
		if !matchesAny(r.Tags, tag) {
			e.applyOnce(state, r, tag)
			return
		}
		if e.cancels(state, r, tag) {
			return
		}
	}
	items, err := r.itemsOf(state)
	switch {
	case err != nil:
		state.Decide(Decision{Rule: r.Name, Err: r.fault(fmt.Errorf("for_each: %w", err))})
	case len(items) == 0:
		state.Decide(Decision{Rule: r.Name, Reason: record.ReasonNoItems, Why: "for_each gives no item"})
	default:
		e.applyEach(state, r, tag, items)
	}
}

// endsByItem reports whether it takes an item to say which work an event cancels, or which wait it ends.
func (r *Rule) endsByItem(tag string) bool {
	usesItem := func(e *condition.Expr) bool { return e != nil && e.Uses("item") }
	return usesItem(r.key) || usesItem(r.cancel.when) && r.cancel.concerns(tag)
}

// Retry has a rule decide again on the current event, or only on an item on which it could not.
func (e *Engine) Retry(state State, r *Rule, tag string, item *record.Item) {
	if item == nil {
		e.Apply(state, r, tag)
	} else {
		e.applyEach(state, r, tag, []*record.Item{item})
	}
}

func (r *Rule) itemsOf(state State) ([]*record.Item, error) {
	values, err := r.forEach.Items(variables(state, r.forEach), MaxItems)
	if err == nil {
		err = wire.CheckValue("the list", value.Tuple(values), wire.MaxReturn)
	}
	if err != nil {
		return nil, err
	}
	items := make([]*record.Item, len(values))
	for i, v := range values {
		items[i] = &record.Item{Number: i + 1, Value: value.Box{V: v}}
	}
	return items, nil
}

func (e *Engine) applyEach(state State, r *Rule, tag string, items []*record.Item) {
	each := &itemState{State: state, variables: eventVariables(state, func(string) bool { return true })}
	for _, name := range []string{"data", "grains"} {
		each.variables.Set(name, condition.Share(each.variables.Get(name)))
	}
	condition.Repeat(each.variables, len(items))
	for _, each.item = range items {
		each.variables.Set("item", each.item.Value.V)
		e.applyOnce(each, r, tag)
	}
	for _, d := range each.summed {
		state.Decide(d)
	}
}

// itemState is a State that stands for one item of the event.
type itemState struct {
	State
	item      *record.Item
	variables *value.Dict
	// summed has one decision for each reason that says nothing about an item but that it was left out.
	summed []Decision
}

func (s *itemState) Decide(d Decision) {
	switch {
	case d.Timed: // it is about what a window held
	case d.Reason == record.ReasonConditionFalse || d.Reason == record.ReasonOutsideHours:
		s.sum(d)
		return
	default:
		d.About(s.item)
	}
	s.State.Decide(d)
}

func (s *itemState) sum(d Decision) {
	for i := range s.summed {
		if s.summed[i].Reason == d.Reason {
			s.summed[i].Items++
			return
		}
	}
	d.Items = 1
	s.summed = append(s.summed, d)
}

// About ties the decision's match and window to an item, which may be nil.
func (d *Decision) About(item *record.Item) {
	d.Item = item
	if d.Match != nil {
		d.Match.Item = item
	}
	if d.Change != nil && d.Change.Hold {
		d.Change.Item = item
	}
}
