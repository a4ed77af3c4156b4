package orchestrate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// maxItems is the longest list over which a step fans out.
const maxItems = 10_000

// forEach is what a step that fans out says of that.
type forEach struct {
	list        *expression
	concurrency int
	// child holds the options of each child.
	child *options
}

// expressions returns those that only a step with for_each has. The receiver may be nil.
func (f *forEach) expressions() []*expression {
	if f == nil {
		return nil
	}
	return slices.DeleteFunc([]*expression{f.list, f.child.when, f.child.lockSlot}, func(e *expression) bool { return e == nil })
}

// readForEach takes for_each and concurrency out of a step's arguments. With an error it returns the one that is wrong.
func (s *parsedPlan) readForEach(i int, o *options) (argument string, err error) {
	function := s.plan[i].Chunk.Function()
	written, given := o.args.Delete("for_each")
	if !given {
		// Any other function may have an argument of that name.
		if o.args.Has("concurrency") && (function == "salt.state" || function == "salt.function") {
			return "concurrency", errors.New("concurrency limits the items of for_each, which the step lacks; batch limits its minions")
		}
		return "", nil
	}
	o.forEach = &forEach{concurrency: 1}
	if function == "salt.wait_for_event" {
		o.forEach.concurrency = maxItems // a wait that has not begun may miss its event
	}
	if limit, given := o.args.Delete("concurrency"); given {
		_, isBool := limit.(bool)
		if o.forEach.concurrency, err = fn.Convert[int](limit); err != nil || isBool || o.forEach.concurrency < 1 {
			return "concurrency", fmt.Errorf("concurrency is %s, want a number from 1", value.Show(limit))
		}
	}
	if o.forEach.list, err = s.compileList(i, o, written); err != nil {
		return "for_each", fmt.Errorf("for_each: %w", err)
	}
	return "", nil
}

func (s *parsedPlan) compileList(i int, o *options, written any) (*expression, error) {
	if _, isList := value.Items(written); isList {
		if slotsIn(written, slotPrefix) != nil {
			return nil, errors.New("its list has a slot; write the whole list as one expression, in quotes")
		}
		_, err := itemsOf(written)
		return &expression{eval: func(*value.Dict) (any, error) { return written, nil }}, err
	}
	if body, ok := slotBody(written, exprPrefix); ok {
		written = body
	}
	if _, isText := value.String(written); !isText {
		return nil, fmt.Errorf("it is %s, want an expression or a list", value.Show(written))
	}
	e, err := s.compile(i, o, written, false)
	if err == nil && e.readsItem {
		err = errors.New("it cannot read item or index, which it defines")
	}
	return e, err
}

// itemsOf returns the value of a for_each as a list that can be stored.
func itemsOf(v any) (*value.List, error) {
	items, isList := value.Items(v)
	_, isMap := v.(*value.Dict)
	switch {
	case isMap:
		return nil, errors.New("it is a map, want a list; keys(), values() and toPairs() make one of a map")
	case !isList:
		return nil, fmt.Errorf("it is %s, want a list", value.Show(v))
	case len(items) > maxItems:
		return nil, fmt.Errorf("it has %d items, and the limit is %d", len(items), maxItems)
	}
	list := value.NewList(items...)
	return list, value.Storable(list)
}

// readLock reads a step's lock, which may be a slot where each child takes its own.
func (s *parsedPlan) readLock(i int, o *options, written any) (err error) {
	body, isSlot := slotBody(written, exprPrefix)
	if !isSlot || o.forEach == nil {
		o.lock, err = LockName(written)
		return err
	}
	if o.lockSlot, err = s.compile(i, o, body, false); err != nil {
		return fmt.Errorf("lock: %w", err)
	}
	return nil
}

// splitChild gives the children of a step that fans out their options. A "when" that does not read the item and a lock
// that is no slot stay with the step.
func (o *options) splitChild() {
	if o.forEach == nil {
		return
	}
	child := *o
	child.forEach, child.reads, child.undoes, child.lock = nil, nil, nil, ""
	if o.when != nil && o.when.readsItem {
		o.when = nil
	} else {
		child.when = nil
	}
	o.lockSlot, o.forEach.child = nil, &child
}
