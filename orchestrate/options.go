package orchestrate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/requisite"
	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/value"
)

// options are what any step may say beside the arguments of its function.
type options struct {
	when  *expression
	slots map[string]*expression
	lock  string
	retry requisite.Retry
	// reads holds the earlier steps whose results the expressions read.
	reads []int
	// args are the other arguments.
	args *value.Dict
}

// script is a plan with its steps' options, which are read when first needed.
type script struct {
	plan    requisite.Plan
	byID    map[string][]int
	options []*options
}

func newScript(plan requisite.Plan) *script {
	s := &script{plan: plan, byID: make(map[string][]int, len(plan)), options: make([]*options, len(plan))}
	for i := range plan {
		if plan[i].Role == requisite.Ordinary {
			id := value.Str(plan[i].Chunk.ID.V)
			s.byID[id] = append(s.byID[id], i)
		}
	}
	return s
}

// Check refuses a plan with a requisite that names nothing, a bad expression, or an option that cannot be honoured.
func Check(plan requisite.Plan) error {
	s := newScript(plan)
	var faults []error
	for i := range plan {
		if _, err := s.optionsOf(i); err != nil && plan[i].Role == requisite.Ordinary {
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}

// optionsOf returns a step's options. They are never nil, and incomplete if there is an error.
func (s *script) optionsOf(i int) (*options, error) {
	if s.options[i] != nil {
		return s.options[i], nil
	}
	chunk := &s.plan[i].Chunk
	o := &options{args: chunk.Args.Clone()}
	if argument, err := s.read(i, o); err != nil {
		origin := chunk.Origin
		if e, _ := chunk.Args.Entry(argument); e.Line > origin.Line {
			origin.Line = e.Line
		}
		return o, origin.Errorf("the step %s: %w", value.Show(chunk.ID.V), err)
	}
	s.options[i] = o
	return o, nil
}

// read fills in a step's options. With an error it returns the argument at fault.
func (s *script) read(i int, o *options) (argument string, err error) {
	step := &s.plan[i]
	if step.Fault != "" {
		return "", errors.New(step.Fault)
	}
	if step.Chunk.Function() == "natron.approval" && o.args.Has("check_cmd") {
		return "check_cmd", errors.New("an approval takes no check_cmd")
	}
	retry, _ := o.args.Delete("retry")
	if o.retry, err = requisite.ParseRetry(retry); err != nil {
		return "retry", err
	}
	lock, _ := o.args.Delete("lock")
	if o.lock, err = LockName(lock); err != nil {
		return "lock", err
	}
	// The "when" of a schedule is a time.
	if step.Chunk.State != "schedule" && o.args.Has("when") {
		when, _ := o.args.Delete("when")
		if o.when, err = s.compileWhen(i, o, when); err != nil {
			return "when", fmt.Errorf("when: %w", err)
		}
	}
	for name, v := range o.args.All() {
		for _, body := range slotsIn(v, exprPrefix) {
			if o.slots == nil {
				o.slots = map[string]*expression{}
			}
			if o.slots[value.Str(body)], err = s.compile(i, o, body, false); err != nil {
				return value.Str(name), fmt.Errorf("the slot in %s: %w", value.Show(name), err)
			}
		}
	}
	slices.Sort(o.reads)
	o.reads = slices.Compact(o.reads)
	return "", nil
}

// LockName reads the name of a lock, which is "" for None.
func LockName(written any) (string, error) {
	name, err := fn.Convert[string](written)
	if _, isSlot := slotBody(written, slotPrefix); err != nil || isSlot || value.Marks(written)&value.Secret != 0 {
		return "", fmt.Errorf("lock is %s, want a name that is neither a slot nor a secret", value.Show(written))
	}
	return name, nil
}

func (s *script) compileWhen(i int, o *options, written any) (*expression, error) {
	if body, ok := slotBody(written, exprPrefix); ok {
		written = body
	}
	switch written.(type) {
	case string, *value.Text:
		return s.compile(i, o, written, true)
	case bool, int64:
		return &expression{eval: func(*value.Dict) (any, error) { return value.Truth(written), nil }}, nil
	}
	return nil, fmt.Errorf("it is %s, want an expression, True or False", value.Show(written))
}

func (s *script) compile(i int, o *options, written any, test bool) (*expression, error) {
	e, err := compileExpression(written, test)
	if err != nil {
		return nil, err
	}
	for _, id := range e.ids {
		named := s.byID[id]
		if named == nil {
			return nil, fmt.Errorf("there is no step %q%s", id, source.Suggest(id, slices.Sorted(maps.Keys(s.byID))))
		} else if named[len(named)-1] >= i {
			return nil, fmt.Errorf("the step %q does not come before this one; move it up, or require it", id)
		}
		o.reads = append(o.reads, named...)
	}
	for earlier := 0; e.everyStep && earlier < i; earlier++ {
		if s.plan[earlier].Role == requisite.Ordinary {
			o.reads = append(o.reads, earlier)
		}
	}
	return e, nil
}

// variables returns what the expressions of a step can read. Of several steps with one id, the first that failed
// stands for all, or else the last.
func (o *options) variables(run *record.Run, steps []*record.Step) *value.Dict {
	results := value.NewDict()
	for _, i := range o.reads {
		if id := value.Str(steps[i].ID.V); results.Dict(id).Get("result") != false {
			entry := steps[i].Result.Dict()
			entry.Set("status", steps[i].Status())
			results.Set(id, value.MarkAll(entry, value.Event))
		}
	}
	return value.NewDict("steps", results, "pillar", run.Pillar)
}

// fill returns the arguments with each expr slot replaced by its value.
func (o *options) fill(variables *value.Dict) (_ *value.Dict, err error) {
	filled := value.MapLeaves(o.args, func(leaf any) any {
		body, ok := slotBody(leaf, exprPrefix)
		if !ok || err != nil || o.slots[value.Str(body)] == nil {
			return leaf
		}
		var v any
		if v, err = o.slots[value.Str(body)].eval(variables); err != nil {
			err = fmt.Errorf("a slot cannot be filled: %w", err)
		}
		return v
	})
	return filled.(*value.Dict), err
}

// Kept returns the steps of an ended run whose results stand when it is retried: those that succeeded, unless they ran
// in answer to a failure, as a rollback does, or follow from one that did, or listen to one that is to run again.
func Kept(plan requisite.Plan, steps []*record.Step) (kept []int) {
	s, answered := newScript(plan), make([]bool, len(plan))
	for i, step := range steps {
		if status := requisite.Status(step.Status()); status != requisite.Succeeded && status != requisite.WouldChange {
			continue
		}
		failed := func(on int) bool { return steps[on].Result.Failed() }
		follows := func(on int) bool { return answered[on] }
		o, _ := s.optionsOf(i)
		answered[i] = slices.ContainsFunc(o.reads, failed) || slices.ContainsFunc(o.reads, follows)
		for _, need := range plan[i].Needs {
			answered[i] = answered[i] || strings.HasPrefix(need.Kind, "onfail") || slices.ContainsFunc(need.On, follows) ||
				need.Kind == "listen" && slices.ContainsFunc(need.On, failed)
		}
		if !answered[i] {
			kept = append(kept, i)
		}
	}
	return kept
}
