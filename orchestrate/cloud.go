package orchestrate

import (
	"slices"

	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// dryRunCloud turns the dry run of a step that brings up machines into its runner's own, which returns their merged
// options. It leaves any other action as it is.
func (s *stepContext) dryRunCloud(act action) action {
	spec, judge := act.jobs[0], act.judge
	if !s.test || spec.Kind != wire.Runner || !slices.Contains([]string{"cloud.profile", "cloud.create", "cloud.map_run"}, spec.Call.Fun) {
		return act
	}
	spec.Call = wire.CallOf(spec.Call.Fun, spec.Call.Arguments().With("test", true))
	act.jobs, act.supportsDryRun = []wire.Spec{spec}, true
	act.judge = func(returns [][]*wire.Return) *requisite.Result {
		result := judge(returns)
		if !result.Failed() {
			pending := wouldRun(s.planned)
			result.Status, result.Comment = pending.Status, pending.Comment
		}
		return result
	}
	return act
}

// machineNotes says what there is of each machine that a stopped run had begun or joined the creation of.
func machineNotes(s *store.State, run *store.Run) (notes []string) {
	if !run.Stopping() {
		return nil
	}
	for _, m := range s.MachinesOfRun(run.Record.JID) {
		notes = append(notes, "The machine "+m.Name+" "+m.Describe()+".")
	}
	slices.Sort(notes)
	return notes
}
