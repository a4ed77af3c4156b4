// Package requisite orders chunks by their requisites and decides, as results come in, which may run next. It does no
// I/O and reads no clock, so state runs and orchestrations can both resume it from stored results.
package requisite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/sls"
)

// Role says why a step is in the plan.
type Role string

// The roles. They are stored.
const (
	// Ordinary steps were written in an SLS.
	Ordinary Role = ""
	// Probe is a dry run of a step that another names in prereq, or that such a step needs. It is never reported.
	Probe Role = "probe"
	// Listener is the call of mod_watch that listen adds to the end of a run.
	Listener Role = "listener"
)

// Need is one requisite of a step.
type Need struct {
	// Kind is a requisite without "_in", such as "require" or "onfail_all".
	Kind string `cbor:"1,keyasint"`
	// On holds positions in the plan, all before the step's own.
	On []int `cbor:"2,keyasint"`
}

// Step is a chunk in a plan. Its arguments have no requisite, order, parallel or failhard left in them.
type Step struct {
	Chunk    sls.Chunk `cbor:"1,keyasint"`
	Needs    []Need    `cbor:"2,keyasint,omitempty"`
	Role     Role      `cbor:"3,keyasint,omitempty"`
	Parallel bool      `cbor:"4,keyasint,omitempty"`
	Failhard bool      `cbor:"5,keyasint,omitempty"`
	// Fault, if set, is why the step fails without running, as when a requisite of it names nothing.
	Fault string `cbor:"6,keyasint,omitempty"`
}

// Plan is steps in the order in which they may start.
type Plan []Step

// kinds lists the requisites, in the order in which their targets are run. Each may also be written with "_in".
var kinds = []string{
	"require", "require_any", "watch", "watch_any", "prereq", "onfail", "onfail_any", "onfail_all",
	"onchanges", "onchanges_any", "listen", "use",
}

// Takes reports whether an argument is one that Build takes out of a chunk.
func Takes(name string) bool {
	return slices.Contains(kinds, strings.TrimSuffix(name, "_in")) || name == "order" || name == "parallel" || name == "failhard"
}

// Build resolves requisites and orders the steps. A cycle is an error. Failhard is the default for that argument.
func Build(chunks []sls.Chunk, failhard bool) (Plan, error) {
	b := builder{steps: make(Plan, len(chunks)), index: newIndex(chunks), listenErrors: map[int]string{}}
	for i, chunk := range chunks {
		chunk.Args = chunk.Args.Clone()
		b.steps[i].Chunk = chunk
	}
	var errs []error
	for _, pass := range []func(int) error{
		func(i int) error { return b.resolve(i, "") },
		func(i int) error { return b.resolve(i, "_in") },
		func(i int) error { b.use(i); return b.steps[i].takeOptions(failhard) },
	} {
		for i := range chunks {
			if err := pass(i); err != nil {
				errs = append(errs, chunks[i].Origin.Errorf("%s: %w", chunks[i].Function(), err))
			}
		}
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	b.addListeners()
	b.addProbes()
	return b.order()
}

// Only returns the plan of the steps that keep selects, and of those that they need.
func (p Plan) Only(keep func(*Step) bool) Plan {
	needed := make([]bool, len(p))
	for i := len(p) - 1; i >= 0; i-- {
		needed[i] = needed[i] || keep(&p[i])
		if needed[i] {
			for _, need := range p[i].Needs {
				for _, on := range need.On {
					needed[on] = true
				}
			}
		}
	}
	var only Plan
	place := make([]int, len(p))
	for i, step := range p {
		if !needed[i] {
			continue
		}
		step.Needs = nil
		for _, need := range p[i].Needs {
			for _, on := range need.On {
				step.add(need.Kind, place[on])
			}
		}
		place[i] = len(only)
		only = append(only, step)
	}
	return only
}

type builder struct {
	steps Plan
	index *index
	// listenErrors holds the error of each step whose listen names nothing. It fails the listener, and not the step.
	listenErrors map[int]string
}

func (s *Step) takeOptions(failhard bool) error {
	given := value.NewDict("failhard", failhard)
	for _, name := range []string{"parallel", "failhard"} {
		if v, _ := s.Chunk.Args.Delete(name); v != nil {
			given.Set(name, v)
		}
	}
	s.Chunk.Args.Delete("order")
	options, err := fn.Bind[struct {
		Parallel bool `arg:"parallel"`
		Failhard bool `arg:"failhard"`
	}](fn.Args{Keywords: given})
	s.Parallel, s.Failhard = options.Parallel, options.Failhard
	return err
}

func (s *Step) add(kind string, on ...int) {
	i := slices.IndexFunc(s.Needs, func(n Need) bool { return n.Kind == kind })
	if i < 0 {
		i = len(s.Needs)
		s.Needs = append(s.Needs, Need{Kind: kind})
	}
	s.Needs[i].On = append(s.Needs[i].On, on...)
}

// take removes a requisite and returns its targets.
func (s *Step) take(kind string) (on []int) {
	s.Needs = slices.DeleteFunc(s.Needs, func(n Need) bool {
		if n.Kind == kind {
			on = n.On
		}
		return n.Kind == kind
	})
	return on
}

// resolve reads the requisites of a step whose names have the suffix.
func (b *builder) resolve(i int, suffix string) error {
	step := &b.steps[i]
	for _, kind := range kinds {
		written, _ := step.Chunk.Args.Delete(kind + suffix)
		on, missing, err := b.index.resolve(written, i)
		if err != nil {
			return fmt.Errorf("%s %w", kind+suffix, err)
		}
		for _, other := range on {
			if suffix == "" {
				step.add(kind, other)
			} else {
				b.steps[other].add(kind, i)
			}
		}
		// Trees rely on what Salt passes over: any use, and an "_in" that names no module.
		var names []string
		for _, r := range missing {
			if kind != "use" && (suffix == "" || r.module != "id" && r.module != "sls") {
				names = append(names, r.String())
			}
		}
		if names == nil {
			continue
		}
		switch message := fmt.Sprintf("%s names %s, which is not in this run", kind+suffix, strings.Join(names, " and ")); {
		case kind == "listen":
			b.listenErrors[i] = message
		case suffix == "":
			step.Fault = message
		default:
			return errors.New(message)
		}
	}
	return nil
}

// use gives a step the arguments that it lacks from the steps that it names: not their requisites, nor what they use.
func (b *builder) use(i int) {
	args := b.steps[i].Chunk.Args
	// Where two have an argument, the later one's is taken.
	for _, model := range slices.Backward(b.steps[i].take("use")) {
		for _, e := range b.index.chunks[model].Args.Entries() {
			if !args.Has(e.Key) && !slices.Contains(kinds, strings.TrimSuffix(value.Str(e.Key), "_in")) {
				e.Line = 0 // it may be one of another file
				args.Put(e)
			}
		}
	}
}

func (b *builder) addListeners() {
	for i := range len(b.steps) {
		listener := Step{Chunk: b.steps[i].Chunk, Role: Listener, Fault: b.listenErrors[i]}
		if on := b.steps[i].take("listen"); on != nil {
			listener.add("listen", on...)
		} else if listener.Fault == "" {
			continue
		}
		listener.Chunk.ID.V = value.Concat("listener_", listener.Chunk.ID.V)
		b.steps = append(b.steps, listener)
	}
}

// order puts each step after what it needs, and otherwise keeps the order given.
func (b *builder) order() (Plan, error) {
	const unseen, open = 0, -1
	place := make([]int, len(b.steps)) // position in the plan plus one
	plan := make(Plan, 0, len(b.steps))
	var path []int
	var visit func(int) error
	visit = func(i int) error {
		if place[i] == open {
			return b.cycle(append(path[slices.Index(path, i):], i))
		} else if place[i] != unseen {
			return nil
		}
		place[i] = open
		path = append(path, i)
		step := b.steps[i]
		slices.SortFunc(step.Needs, func(a, b Need) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
		for _, need := range step.Needs {
			for j, on := range need.On {
				if err := visit(on); err != nil {
					return err
				}
				need.On[j] = place[on] - 1
			}
		}
		plan = append(plan, step)
		path = path[:len(path)-1]
		place[i] = len(plan)
		return nil
	}
	for i := range b.steps {
		if err := visit(i); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

func (b *builder) cycle(path []int) error {
	names := make([]string, len(path))
	for i, step := range path {
		names[i] = value.Show(b.steps[step].Chunk.ID.V)
	}
	return b.steps[path[0]].Chunk.Origin.Errorf("the requisites form a cycle: %s", strings.Join(names, " needs "))
}

// Required returns the states that a step's requisites name.
func (p Plan) Required(step *Step) (chunks []*sls.Chunk) {
	for _, need := range step.Needs {
		for _, on := range need.On {
			chunks = append(chunks, &p[on].Chunk)
		}
	}
	return chunks
}
