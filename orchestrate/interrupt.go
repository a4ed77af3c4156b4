package orchestrate

import (
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// ParseDeadline reads the deadline of a step or of a run, which is 0 for None.
func ParseDeadline(written any) (time.Duration, error) {
	if written == nil {
		return 0, nil
	}
	deadline, err := fn.Convert[time.Duration](written)
	if err != nil || deadline < time.Microsecond {
		return 0, fmt.Errorf("deadline is %s, want seconds above 0, or a time such as 90s, 5m or 2h", value.Show(written))
	}
	return deadline, nil
}

// Stop says why a run is to end before its steps have.
type Stop struct {
	// Overdue is set if the run's deadline has passed, and else it was cancelled.
	Overdue bool
	// Force stops the steps with "always" too.
	Force bool
}

// Stop starts no further step but those with "always", and not even those if no step has begun. The caller then ends each
// step that is Interrupted: it aborts the step's jobs and awaits them as usual, or calls Cancel if it has none.
func (m *Machine) Stop(stop Stop) {
	if m.stop == nil {
		m.halt()
	}
	stop.Force = stop.Force || !m.begun
	m.stop = &stop
}

// stopped reports whether the run's Stop applies to a step.
func (m *Machine) stopped(i int) bool {
	return m.stop != nil && (m.stop.Force || !isAlways(&m.plan[i]))
}

// limit returns when the deadline of a step that has begun passes, or 0 if it has none. A child has its parent's.
func (m *Machine) limit(step *record.Step) int64 {
	if step.Child != nil {
		step = m.steps[step.Child.Parent]
	}
	if o, _ := m.optionsOf(step.Index); o.deadline > 0 {
		return step.Started + o.deadline.Microseconds()
	}
	return 0
}

// Due returns when a step that has begun next needs attention, or 0 for never: its deadline passes, a wait or an approval
// gives up, or its next attempt is due.
func (m *Machine) Due(step *record.Step) int64 {
	if limit := m.limit(step); limit != 0 && (step.Deadline == 0 || limit < step.Deadline) {
		return limit
	}
	return step.Deadline
}

// Interrupted reports whether a step that has begun is to end now, because of its deadline or the run's Stop.
func (m *Machine) Interrupted(step *record.Step, now int64) bool {
	limit := m.limit(step)
	return m.stopped(step.Index) || limit != 0 && now >= limit
}

// Cancel returns what follows for an interrupted step, given the verdicts of its jobs if it has any. There is no further
// attempt. Work that was done when the run was cancelled counts, and work that has passed a deadline fails.
func (m *Machine) Cancel(i int, returns [][]*wire.Return, now int64) Move {
	return m.interrupt(m.copyStep(i), returns, now)
}

func (m *Machine) interrupt(step *record.Step, returns [][]*wire.Return, now int64) Move {
	if inWaves(step) {
		return cancelWaves(step)
	}
	why, cancelled := m.interruption(step, now)
	result := requisite.Resultf(requisite.Failed, "%s", why)
	if judged := m.judgeSoFar(step, returns); judged != nil {
		if cancelled && !judged.Failed() && step.Waves == nil {
			return end(step, judged, now)
		}
		result.Changes, result.Extra = judged.Changes, judged.Extra
		result.Comment.V = value.Concat(why, " ", judged.Dict().Get("comment"))
	}
	step.Cancelled = cancelled
	return end(step, result, now)
}

// interruption says why a step is interrupted.
func (m *Machine) interruption(step *record.Step, now int64) (why string, cancelled bool) {
	i := step.Index
	switch {
	case !m.stopped(i) && m.Interrupted(step, now):
		o, _ := m.optionsOf(i)
		return fmt.Sprintf("It did not end within its deadline of %v.", o.deadline), false
	case m.stop != nil && m.stop.Overdue && !isAlways(&m.plan[i]):
		return overdueNote(m.run), false
	}
	return "It was cancelled.", true
}

func overdueNote(run *record.Run) string {
	return fmt.Sprintf("The run did not end within its deadline of %v.", run.Deadline)
}

// judgeSoFar returns what the jobs of an interrupted step came to, or nil if that cannot be said.
func (m *Machine) judgeSoFar(step *record.Step, returns [][]*wire.Return) *requisite.Result {
	wavesOver := step.Waves != nil && step.Phase == record.Judging
	if !wavesOver && (returns == nil || step.Phase != record.Working) {
		return nil
	}
	switch act := m.action(step); {
	case act.result != nil:
		return nil
	case wavesOver:
		return judgeWaves(step, act, returns)
	case act.review == nil:
		return act.judge(returns)
	}
	return nil
}

// Reconsider returns what is to be done in place of a move that had to wait. It reports false if the step has ended meanwhile.
func (m *Machine) Reconsider(move Move, now int64) (Move, bool) {
	switch stored := m.steps[move.Step.Index]; {
	case stored != nil && stored.Result != nil:
		return Move{}, false
	case !m.Interrupted(move.Step, now):
		return move, true
	case isActive(stored):
		return m.Cancel(stored.Index, nil, now), true
	case move.Step.Child != nil && !m.fanOutOf[move.Step.Index].running[move.Step.Index]:
		return Move{}, false // CancelFanOut has counted it as not begun
	}
	return m.interrupt(new(*move.Step), nil, now), true
}
