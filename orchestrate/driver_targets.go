package orchestrate

import (
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// postpone reports whether a move must wait, because one of its jobs has yet to be resolved outside the writer's loop, as for
// a regular expression in its target. Nothing of the move is stored until then, so a new leader makes it again.
func (d *Driver) postpone(tx *store.Tx, run *liveRun, move Move) bool {
	if !slices.ContainsFunc(move.Jobs, func(spec wire.Spec) bool { return !d.Jobs.Resolved(tx.State, &spec) }) {
		return false
	}
	if run.resolving[move.Step.Index] {
		return true // the step's returns were collected twice
	}
	if run.resolving == nil {
		run.resolving = map[int]bool{}
	}
	run.resolving[move.Step.Index] = true
	tx.After(func() {
		d.Tasks.Go("step target", func() {
			move.Jobs = slices.Clone(move.Jobs)
			for j := range move.Jobs {
				d.Jobs.Resolve(&move.Jobs[j])
			}
			d.Store.Go(func(tx *store.Tx) {
				run.resolved = append(run.resolved, move)
				d.wake(run)
				d.advanceRunnable(tx)
			})
		})
	})
	return true
}

// redoPostponed makes the moves that an earlier leader had postponed after a step's guards had passed. Such a step is
// stored as running, and none of its jobs is left to end.
func (d *Driver) redoPostponed(tx *store.Tx, run *liveRun) {
	for _, i := range run.activeSteps() {
		if run.machine.Step(i).Phase == record.Preparing {
			d.collect(tx, run, i)
		}
	}
}

// takeResolved returns the first postponed move whose targets have been matched.
func (run *liveRun) takeResolved() Move {
	move := run.resolved[0]
	run.resolved = run.resolved[1:]
	delete(run.resolving, move.Step.Index)
	return move
}
