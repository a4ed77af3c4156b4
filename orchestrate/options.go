package orchestrate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/target"
)

// options are what any step may say beside the arguments of its function.
type options struct {
	when  *expression
	slots map[string]*expression
	lock  string
	retry requisite.Retry
	// deadline is how long the step may take from its turn on, or 0.
	deadline time.Duration
	// forEach is nil unless the step fans out. Each of its children may have a lockSlot in place of a lock.
	forEach  *forEach
	lockSlot *expression
	// reads holds the earlier steps whose results the expressions read.
	reads []int
	// undoes holds the earlier steps whose work this one takes back. It is nil if the step does not say.
	undoes []int
	// args are the other arguments.
	args *value.Dict
}

// parsedPlan is a plan with its steps' options, which are read when first needed.
type parsedPlan struct {
	plan    requisite.Plan
	byID    map[string][]int
	options []*options
	// addresses is filled when first needed.
	addresses []string
}

func newParsedPlan(plan requisite.Plan) *parsedPlan {
	s := &parsedPlan{plan: plan, byID: make(map[string][]int, len(plan)), options: make([]*options, len(plan))}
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
	s := newParsedPlan(plan)
	var errs []error
	for i := range plan {
		if plan[i].Role != requisite.Ordinary {
			continue
		}
		o, err := s.optionsOf(i)
		if err == nil {
			err = s.checkNames(i, o)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// checkNames refuses a misspelt name in what is Natron's own: a natron step or an argument of it, or a field of a step's
// result. Salt's steps only warn of an unknown argument, as in Salt.
func (s *parsedPlan) checkNames(i int, o *options) error {
	chunk := &s.plan[i].Chunk
	expressions := slices.Collect(maps.Values(o.slots))
	if o.when != nil {
		expressions = append(expressions, o.when)
	}
	for _, e := range append(expressions, o.forEach.expressions()...) {
		for _, field := range e.fields {
			if !slices.Contains(resultFields, field) {
				return s.errorAt(i, "", fmt.Errorf("a step has no field %q%s; its fields are %s",
					field, source.Suggest(field, resultFields), strings.Join(resultFields, ", ")))
			}
		}
	}
	if chunk.State != "natron" {
		return nil
	}
	f, err := Steps.Find(chunk.Function())
	if err != nil {
		return s.errorAt(i, "", err)
	}
	known := slices.Concat(guards, common)
	for _, param := range f.Params() {
		known = append(known, param.Name)
	}
	for key := range o.args.All() {
		if name := value.Str(key); !slices.Contains(known, name) {
			return s.errorAt(i, name, fmt.Errorf("%s has no argument %s%s", f.Name, value.Show(key), source.Suggest(name, known)))
		}
	}
	return nil
}

// errorAt places an error at a step's argument, or at the step.
func (s *parsedPlan) errorAt(i int, argument string, err error) error {
	chunk := &s.plan[i].Chunk
	origin := chunk.Origin
	if e, _ := chunk.Args.Entry(argument); e.Line > origin.Line {
		origin.Line = e.Line
	}
	return origin.Errorf("the step %s: %w", value.Show(chunk.ID.V), err)
}

// optionsOf returns a step's options. They are never nil, and incomplete if there is an error.
func (s *parsedPlan) optionsOf(i int) (*options, error) {
	if s.options[i] != nil {
		return s.options[i], nil
	}
	o := &options{args: s.plan[i].Chunk.Args.Clone()}
	if argument, err := s.read(i, o); err != nil {
		return o, s.errorAt(i, argument, err)
	}
	s.options[i] = o
	return o, nil
}

// read fills in a step's options. With an error it returns the argument that is wrong.
func (s *parsedPlan) read(i int, o *options) (argument string, err error) {
	step := &s.plan[i]
	if step.Fault != "" {
		return "", errors.New(step.Fault)
	}
	if step.Chunk.Function() == "natron.approval" {
		if argument, err := checkApprovalArgs(o.args); err != nil {
			return argument, err
		}
	}
	if err := target.CheckMax(o.args); err != nil && step.Chunk.State == "salt" {
		return "max_targets", err
	}
	retry, _ := o.args.Delete("retry")
	if o.retry, err = requisite.ParseRetry(retry); err != nil {
		return "retry", err
	}
	if argument, err := s.readForEach(i, o); err != nil {
		return argument, err
	}
	lock, _ := o.args.Delete("lock")
	if err := s.readLock(i, o, lock); err != nil {
		return "lock", err
	}
	if argument, err := o.readLimits(&step.Chunk); err != nil {
		return argument, err
	}
	// The "when" of a schedule is a time.
	if step.Chunk.State != "schedule" && o.args.Has("when") {
		when, _ := o.args.Delete("when")
		if o.when, err = s.compileWhen(i, o, when); err != nil {
			return "when", fmt.Errorf("when: %w", err)
		}
	}
	if o.args.Has("undoes") {
		undoes, _ := o.args.Delete("undoes")
		if err := s.readUndoes(i, o, undoes); err != nil {
			return "undoes", fmt.Errorf("undoes: %w", err)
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
	if step.Chunk.Function() == assertFunction {
		if argument, err := s.readAssertion(i, o); err != nil {
			return argument, err
		}
	}
	slices.Sort(o.reads)
	o.reads = slices.Compact(o.reads)
	o.splitChild()
	return "", nil
}

// readLimits reads "deadline" and "always", and checks "waves". With an error it returns the argument that is wrong.
func (o *options) readLimits(chunk *sls.Chunk) (argument string, err error) {
	deadline, _ := o.args.Delete("deadline")
	if o.deadline, err = ParseDeadline(deadline); err != nil {
		return "deadline", err
	}
	if always, _ := o.args.Delete("always"); always != nil && always != true && always != false {
		return "always", fmt.Errorf("always is %s, want True or False", value.Show(always))
	}
	return "waves", checkWaves(chunk.Function(), o.args)
}

func (s *parsedPlan) readUndoes(i int, o *options, written any) error {
	if s.plan[i].Role == requisite.Ordinary && o.when == nil && !hasOnfail(&s.plan[i]) && !isAlways(&s.plan[i]) {
		return errors.New("it is for a step that answers a failure; give the step an onfail")
	}
	ids, err := fn.Convert[[]string](written)
	if err != nil {
		return fmt.Errorf("it is %s, want a list of steps' ids", value.Show(written))
	}
	o.undoes = []int{}
	for _, id := range ids {
		named, err := s.earlier(i, id)
		if err != nil {
			return err
		}
		o.undoes = append(o.undoes, named...)
	}
	return nil
}

// earlier returns the steps with an id, all of which must come before step i.
func (s *parsedPlan) earlier(i int, id string) ([]int, error) {
	named := s.byID[id]
	if named == nil {
		return nil, fmt.Errorf("there is no step %q%s", id, source.Suggest(id, slices.Sorted(maps.Keys(s.byID))))
	}
	if named[len(named)-1] >= i {
		return nil, fmt.Errorf("the step %q does not come before this one; move it up, or require it", id)
	}
	return named, nil
}

// LockName reads the name of a lock, which is "" for None.
func LockName(written any) (string, error) {
	name, err := fn.Convert[string](written)
	if _, isSlot := slotBody(written, slotPrefix); err != nil || isSlot || value.Marks(written)&value.Secret != 0 {
		return "", fmt.Errorf("lock is %s, want a name that is neither a slot nor a secret", value.Show(written))
	}
	return name, nil
}

func (s *parsedPlan) compileWhen(i int, o *options, written any) (*expression, error) {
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

func (s *parsedPlan) compile(i int, o *options, written any, test bool) (*expression, error) {
	e, err := compileExpression(written, test)
	if err != nil {
		return nil, err
	}
	if e.readsItem && o.forEach == nil {
		return nil, errors.New("only a step with for_each has an item and an index")
	}
	if err := checkRunFields(e.runFields); err != nil {
		return nil, err
	}
	for _, id := range e.ids {
		named, err := s.earlier(i, id)
		if err != nil {
			return nil, err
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

// resultFields are what an expression can read of a step.
var resultFields = []string{"result", "status", "changes", "comment", "warnings", "start_time", "duration", "__jid__", "items", "reached", "not_reached"}

// variables returns what the expressions of a step can read. Of several steps with one id, the first that failed
// stands for all, or else the last.
func (o *options) variables(run *record.Run, steps []*record.Step) *value.Dict {
	results := value.NewDict()
	for _, i := range o.reads {
		if id := value.Str(steps[i].ID.V); results.Dict(id).Get("result") != false {
			entry := steps[i].Result.Dict()
			entry.Set("status", steps[i].Status())
			if run.Plan[i].Chunk.Args.Has("for_each") {
				entry.Set("items", itemResults(steps[i], steps))
			}
			results.Set(id, value.MarkAll(entry, value.Event))
		}
	}
	variables := value.NewDict("steps", results, "run", RunVariable(run))
	variables.Set("pillar", condition.ShareLasting(run.Pillar))
	return variables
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
