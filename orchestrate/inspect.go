package orchestrate

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// Inspected is what can be said of a step of the orchestration's own before its turn.
type Inspected struct {
	Step *requisite.Step
	// Jobs are those that it would start.
	Jobs []wire.Spec
	// Unknown has a message for each argument that its function does not have.
	Unknown []string
	// Err is why it would fail without starting any.
	Err error
}

// Inspect binds the arguments of the steps of a plan that has passed Check. Slots are left as they are written.
func Inspect(run *record.Run, jobs Dispatcher) (steps []Inspected) {
	m, d := NewMachine(run, nil, nil), &Driver{Jobs: jobs}
	for i := range m.plan {
		planned := &m.plan[i]
		if planned.Role != requisite.Ordinary || !isOwn(planned) {
			continue
		}
		o, _ := m.optionsOf(i) // Check has read them
		act, err := m.describe(&stepContext{Machine: m, planned: planned}, o.args)
		for j := 0; j < len(act.jobs) && err == nil; j++ {
			act.jobs[j], err = d.checkJob(act.jobs[j])
		}
		steps = append(steps, Inspected{Step: planned, Jobs: act.jobs, Unknown: act.warnings, Err: err})
	}
	return steps
}

// Orchestrated returns the SLS files that a job would run as an orchestration, and nil for any other job.
func Orchestrated(spec *wire.Spec) any {
	if !Begins(spec) || spec.Call.Fun == "state.orchestrate_single" || spec.Call.Fun == "state.orchestrate_high" {
		return nil
	}
	return value.From(firstArgument(spec.Call, "mods"))
}
