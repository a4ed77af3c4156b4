package orchestrate

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// Move is a step's new state, and what to start with it. The caller changes none of it: it reports back through
// Started and Refuse, stores the move's Record, and gives that to Apply.
type Move struct {
	Step *record.Step
	Jobs []wire.Spec
	// Announce is the data of Salt's "args" event, or nil.
	Announce *value.Dict
	// Selects is set if the one job is not to be started, but only to have its target matched.
	Selects  bool
	requests []request
	// returns are those to which the step's result may refer.
	returns referable
}

// StartedJob is what one of a move's jobs has become.
type StartedJob struct {
	JID string
	// FirstJID is the job that first made the call. It differs from JID only in a retried run.
	FirstJID string
	// Minions is all that is set for a move that Selects: those that the target matches.
	Minions []string
}

// Started returns a move whose step names its jobs, given those that were started, in order.
func (m *Machine) Started(move Move, jobs []StartedJob) Move {
	if len(jobs) == 0 {
		return move
	}
	if move.Selects {
		return m.selected(move, jobs[0].Minions)
	}
	step := *move.Step
	step.Jobs = slices.Clip(step.Jobs)
	var calls []string
	for j, job := range jobs {
		step.Jobs = append(step.Jobs, job.JID)
		if move.Jobs[j].Kind == wire.Runner {
			calls = append(calls, job.FirstJID)
		}
	}
	if calls != nil {
		step.Calls = calls
	}
	return Move{Step: &step}
}

// Refuse returns what takes the place of a move when one of its jobs cannot be started.
func (m *Machine) Refuse(move Move, err error, noMatch bool, now int64) Move {
	step := new(*move.Step)
	if inWaves(step) {
		return m.refuseWave(step, err.Error(), noMatch)
	}
	if noMatch && m.action(step).mayMatchNobody {
		return m.conclude(step, requisite.Resultf(requisite.Succeeded, "Nothing was done: %v.", err), now)
	}
	return m.conclude(step, m.failure(step.Index, err), now)
}

// Fail returns the end of a step that cannot be stored as it is. There is no further attempt.
func (m *Machine) Fail(step *record.Step, err error, now int64) Move {
	return end(new(*step), m.failure(step.Index, err), now)
}

// Abandon returns the end of a stored step whose run cannot go on.
func Abandon(step *record.Step, why string, now int64) Move {
	return end(new(*step), requisite.Resultf(requisite.Failed, "%s", why), now)
}

// Record returns the move's step as it is stored, given the seq of its record and the step's start by the wall clock.
func (move Move) Record(seq uint64, startedWall int64) *record.Step {
	step := *move.Step
	if step.Result != nil {
		step.Result = new(*step.Result)
		step.Result.Started = startedWall
		step.References = move.returns.within(step.Result.Changes)
	} else if step.Phase == record.ForLock {
		step.Ticket = seq
	}
	return &step
}
