package orchestrate

import (
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// details adds to the views of a run's steps what a brief view leaves out.
type details struct {
	parsed *parsedPlan
	run    *store.Run
	steps  []*record.Step
	locks  *lockHolders
	// machine fills slots. It is made when first needed.
	machine *Machine
}

func newDetails(s *store.State, parsed *parsedPlan, run *store.Run, steps []*record.Step) *details {
	return &details{parsed: parsed, run: run, steps: steps, locks: &lockHolders{state: s}}
}

// concealed returns a copy of a map with its secrets masked, and also whatever lies under a name such as "password".
func concealed(d *value.Dict) *value.Dict {
	return value.Mask(wire.ConcealOptions(d.Clone())).(*value.Dict)
}

// concealWord masks the value in a word of "arg" such as password=x.
func concealWord(leaf any) any {
	word, _ := value.String(leaf)
	if name, _, isKeyword := strings.Cut(word, "="); isKeyword && !strings.Contains(name, " ") && wire.LooksSecret(name) {
		return value.Mask(value.Concat(name, "=", value.Marked(word[len(name)+1:], value.Secret)))
	}
	return leaf
}

// arguments returns those of the step with an index, with the slots filled that can be filled without calling a function.
func (d *details) arguments(i int) *value.Dict {
	step := d.steps[i]
	o, err := d.parsed.optionsOf(d.run.PlanIndex(i))
	unended := func(on int) bool { return d.steps[on] == nil || d.steps[on].Result == nil }
	if err != nil || step == nil || step.Attempt == 0 || o.forEach != nil && step.Child == nil {
		return o.args
	}
	if step.Args != nil {
		return step.Args
	}
	if o.slots == nil || slices.ContainsFunc(o.reads, unended) {
		return o.args
	}
	if d.machine == nil {
		d.machine = NewMachine(d.locks.state.WithPillar(d.run.Record), d.steps, func(int) []any { return nil })
	}
	filled, err := d.machine.arguments(step)
	if err != nil {
		return o.args
	}
	return filled
}

// addAll fills in a run's own details, and those of its steps.
func (d *details) addAll(view *wire.RunView) {
	run := d.locks.state.WithPillar(d.run.Record)
	view.URL, view.Pillar = run.URL, concealed(run.Pillar)
	if run.Lock != "" && !run.Test && view.Ended == 0 {
		view.Wait = d.locks.waitOf(d.run, wholeRun, run.Lock)
	}
	for i := range view.Steps {
		d.add(&view.Steps[i])
	}
}

// add fills in a step's target and arguments, and what it waits for.
func (d *details) add(view *wire.StepView) {
	planned, step := &d.parsed.plan[d.run.PlanIndex(view.Index)], d.steps[view.Index]
	args := d.arguments(view.Index)
	view.Args = concealed(args)
	view.Args.Delete("name")
	if words, given := view.Args.Lookup("arg"); given {
		view.Args.Set("arg", value.MapLeaves(words, concealWord))
	}
	if planned.Chunk.State == "salt" {
		view.Target.V, _ = view.Args.Delete("tgt")
	}
	if planned.Chunk.Function() == assertFunction {
		_, written := assertion(planned)
		view.Args.Set("that", value.Mask(written))
	}
	if step.Status() == record.Waiting && d.locks.state.Runs.Get(step.Run) != nil {
		view.Wait = stepWait(d.locks, step, args)
	}
	for i := range view.Items {
		d.add(&view.Items[i])
	}
}

// tryViews returns the attempts of a step that its retry has followed with another.
func tryViews(s *store.State, step *record.Step) (views []wire.TryView) {
	if step == nil {
		return nil
	}
	for _, try := range step.Tries {
		views = append(views, wire.TryView{Attempt: try.Attempt, Status: try.Status, Comment: try.Comment, Ended: s.Clock.Wall(try.Ended), Jobs: try.Jobs})
	}
	return views
}
