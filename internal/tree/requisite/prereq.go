package requisite

import "slices"

// addProbes rewrites "a prereq b" as: a runs if a dry run of b has changes, and b requires a.
func (b *builder) addProbes() {
	count := len(b.steps)
	probes, required := map[int]int{}, map[int][]int{}
	var probed []int
	for i := range count {
		for _, target := range b.steps[i].take("prereq") {
			if _, ok := probes[target]; !ok {
				probes[target] = count + len(probed)
				probed = append(probed, target)
			}
			b.steps[i].add("prereq", probes[target])
			required[target] = append(required[target], i)
		}
	}
	for _, target := range probed {
		b.steps = append(b.steps, b.steps[target].probe(required[target]))
		b.steps[target].add("require", required[target]...)
	}
	if probed != nil {
		b.breakProbeCycles(count, probes)
	}
}

// probe returns a dry run of a step, with its requisites but for some targets.
func (s *Step) probe(without []int) Step {
	probe := Step{Chunk: s.Chunk, Role: Probe, Fault: s.Fault}
	for _, need := range s.Needs {
		for _, on := range need.On {
			if !slices.Contains(without, on) {
				probe.add(need.Kind, on)
			}
		}
	}
	return probe
}

// breakProbeCycles deals with a probe that needs a step which itself waits for that probe, as when one target of a
// prereq requires another. The probe then needs a dry run of that step. The probes are the steps from first on.
func (b *builder) breakProbeCycles(first int, probes map[int]int) {
	component := b.steps.components()
	// undecided steps have a prereq in the cycle, so not even a dry run of them can come first.
	undecided := make([]bool, first)
	for i := range first {
		for _, need := range b.steps[i].Needs {
			if need.Kind == "prereq" {
				undecided[i] = slices.ContainsFunc(need.On, func(on int) bool { return component[on] == component[i] })
			}
		}
	}
	for i := first; i < len(b.steps); i++ {
		needs := b.steps[i].Needs
		b.steps[i].Needs = nil
		for _, need := range needs {
			for _, on := range need.On {
				if on >= first || component[on] != component[i] {
					b.steps[i].add(need.Kind, on)
					continue
				}
				if undecided[on] {
					continue
				}
				if _, ok := probes[on]; !ok {
					probes[on] = len(b.steps)
					b.steps = append(b.steps, b.steps[on].probe(nil))
					component = append(component, component[on])
				}
				b.steps[i].add(need.Kind, probes[on])
			}
		}
	}
}

// components numbers the strongly connected components, by Tarjan's algorithm: two steps get the same number if each
// needs the other, directly or not.
func (p Plan) components() []int {
	component, low := make([]int, len(p)), make([]int, len(p))
	var stack []int
	visited := 0
	var visit func(int)
	visit = func(i int) {
		visited++
		number, height := visited, len(stack)
		low[i] = number
		stack = append(stack, i)
		for _, need := range p[i].Needs {
			for _, on := range need.On {
				if low[on] == 0 {
					visit(on)
				}
				if component[on] == 0 {
					low[i] = min(low[i], low[on])
				}
			}
		}
		if low[i] == number {
			for _, member := range stack[height:] {
				component[member] = number
			}
			stack = stack[:height]
		}
	}
	for i := range p {
		if low[i] == 0 {
			visit(i)
		}
	}
	return component
}
