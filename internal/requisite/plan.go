// Package requisite orders chunks by their requisites and decides, as results come in, which may run next. It does no
// I/O and reads no clock, so state runs and orchestrations can both resume it from stored results.
package requisite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/sls"
	"github.com/natronhq/natron/internal/value"
)

// Role says why a step is in the plan.
type Role string

// The roles. They are stored.
const (
	// Ordinary steps were written in an SLS.
	Ordinary Role = ""
	// Probe is a dry run of a step that another names in prereq. It is never reported.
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
	// Fault, if set, is why the step fails without running: a requisite of it names nothing.
	Fault string `cbor:"6,keyasint,omitempty"`
}

// Plan is steps in the order in which they may start.
type Plan []Step

// kinds lists the requisites, in the order in which their targets are run. Each but listen and use may also be written
// with "_in".
var kinds = []string{
	"require", "require_any", "watch", "watch_any", "prereq", "onfail", "onfail_any", "onfail_all",
	"onchanges", "onchanges_any", "listen", "use",
}

// Build resolves requisites and orders the steps. A cycle is an error. Failhard is the default for that argument.
func Build(chunks []sls.Chunk, failhard bool) (Plan, error) {
	b := builder{steps: make(Plan, len(chunks)), index: newIndex(chunks)}
	for i, chunk := range chunks {
		chunk.Args = chunk.Args.Clone()
		b.steps[i].Chunk = chunk
	}
	for i := range chunks {
		if err := b.resolve(i); err != nil {
			return nil, chunks[i].Origin.Errorf("%s: %w", chunks[i].Function(), err)
		}
	}
	for i := range chunks {
		b.use(i)
		if err := b.steps[i].takeOptions(failhard); err != nil {
			return nil, chunks[i].Origin.Errorf("%s: %w", chunks[i].Function(), err)
		}
	}
	b.addListeners()
	b.addProbes()
	return b.order()
}

type builder struct {
	steps Plan
	index *index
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
		i, s.Needs = len(s.Needs), append(s.Needs, Need{Kind: kind})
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

func (b *builder) resolve(i int) error {
	step := &b.steps[i]
	for _, kind := range kinds {
		for _, name := range []string{kind, kind + "_in"} {
			written, _ := step.Chunk.Args.Delete(name)
			on, missing, err := b.index.resolve(written, i)
			if err != nil {
				return fmt.Errorf("%s %w", name, err)
			}
			if len(missing) > 0 {
				step.Fault = fmt.Sprintf("%s names %s, which is not in this run", name, strings.Join(missing, " and "))
			}
			for _, other := range on {
				if name == kind {
					step.add(kind, other)
				} else {
					b.steps[other].add(kind, i)
				}
			}
		}
	}
	return nil
}

// use gives a step the arguments that it lacks from the steps that it names.
func (b *builder) use(i int) {
	args := b.steps[i].Chunk.Args
	for _, model := range b.steps[i].take("use") {
		for _, e := range b.steps[model].Chunk.Args.Entries() {
			if !args.Has(e.Key) {
				args.Put(e)
			}
		}
	}
}

func (b *builder) addListeners() {
	for i := range len(b.steps) {
		if on := b.steps[i].take("listen"); on != nil {
			listener := Step{Chunk: b.steps[i].Chunk, Role: Listener, Needs: []Need{{"listen", on}}}
			listener.Chunk.ID.V = value.Concat("listener_", listener.Chunk.ID.V)
			b.steps = append(b.steps, listener)
		}
	}
}

// addProbes rewrites "a prereq b" as: a runs if a dry run of b has changes, and b requires a.
func (b *builder) addProbes() {
	count := len(b.steps)
	probes, required := map[int]int{}, map[int][]int{}
	var probed []int
	for i := range count {
		for _, target := range b.steps[i].take("prereq") {
			if _, ok := probes[target]; !ok {
				probes[target], probed = count+len(probed), append(probed, target)
			}
			b.steps[i].add("prereq", probes[target])
			required[target] = append(required[target], i)
		}
	}
	for _, target := range probed {
		probe := Step{Chunk: b.steps[target].Chunk, Role: Probe, Fault: b.steps[target].Fault}
		for _, need := range b.steps[target].Needs {
			probe.add(need.Kind, slices.DeleteFunc(slices.Clone(need.On), func(on int) bool {
				return slices.Contains(required[target], on)
			})...)
		}
		probe.Needs = slices.DeleteFunc(probe.Needs, func(n Need) bool { return len(n.On) == 0 })
		b.steps = append(b.steps, probe)
		b.steps[target].add("require", required[target]...)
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
		place[i], path = open, append(path, i)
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
		plan, path = append(plan, step), path[:len(path)-1]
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
