package orchestrate

import "github.com/natronhq/natron/internal/tree/requisite"

// planChildren decides on the children of each step with for_each, once that is done for the steps of the plan. A step
// that failed keeps its list and the children that succeeded, unless it is to be done anew as a whole.
func (p *retryPlan) planChildren() {
	for i, parent := range p.steps[:len(p.plan)] {
		if parent == nil || parent.Items == nil {
			continue
		}
		p.fresh[i] = p.fresh[i] || p.handlers[i] || parent.Status() == string(requisite.Skipped)
		children := parent.Children()
		for j := children.First; j < children.End(); j++ {
			p.handlers[j], p.declared[j] = p.handlers[i], p.declared[i]
			p.kept[j] = p.kept[i] || !p.fresh[i] && succeeded(p.steps[j])
			p.fresh[j] = p.fresh[j] || p.fresh[i]
		}
	}
}
