// Package orchestrate runs orchestrations. A Machine is one run as a pure function of its stored plan and steps. The
// Driver commits what a machine decides, and the jobs in that commit are then sent.
package orchestrate

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// Machine is one run. It does no I/O and reads no clock; times are Unix microseconds.
//
// A step whose turn has come passes its requisites and its "when", queues for its lock, and then makes attempts. An
// attempt may have its guards and slots evaluated on the master, then does its work, and may then have fail_function
// called and check_cmd run. Each of those is a phase, and each change of phase a record.
type Machine struct {
	*parsedPlan
	run   *record.Run
	steps []*record.Step
	order *requisite.Machine
	// held has the steps whose turn has come, by the parallel step whose result they read and still lack.
	held     map[int][]requisite.Decision
	released []requisite.Decision
	halted   bool
	// waits holds the waits that are listening, by step.
	waits map[int]*listener
	// skippedApprovals holds, for each step that did not run because an approval was skipped, that approval.
	skippedApprovals map[int]int
	fanOuts
	// working holds the actions of the steps whose jobs are under way. One that is missing is described again.
	working map[int]*action
	// stop is set once the run is cancelled or has passed its deadline.
	stop *Stop
	// passedOver holds the steps that did not run after a halt, in a plan that hasAlways.
	passedOver map[int]bool
	hasAlways  bool
	// begun is set once any step has. Active counts those that have not ended, and activeAlways those of them with "always".
	begun                bool
	active, activeAlways int
}

// NewMachine returns a run's machine in the state that its stored steps describe. Seen returns the ids that a wait
// has seen so far.
func NewMachine(run *record.Run, stored []*record.Step, seen func(step int) []any) *Machine {
	m := &Machine{
		parsedPlan: newParsedPlan(run.Plan), run: run, steps: make([]*record.Step, len(run.Plan)),
		held: map[int][]requisite.Decision{}, waits: map[int]*listener{}, skippedApprovals: map[int]int{},
		fanOuts: fanOuts{fanOutOf: map[int]*fanOut{}}, passedOver: map[int]bool{}, working: map[int]*action{},
	}
	m.order, m.hasAlways = startOrder(run.Plan)
	for _, step := range stored {
		if step != nil {
			m.passOverFor(step)
			m.Apply(step)
		}
	}
	for i := range m.waits {
		m.See(i, seen(i))
	}
	for i := range m.waits {
		m.inheritSeen(i)
	}
	return m
}

// Step returns a step as it was last applied, or nil. The caller does not change it.
func (m *Machine) Step(i int) *record.Step { return m.steps[i] }

// Apply takes a step's state, once that is in the log.
func (m *Machine) Apply(step *record.Step) {
	i := step.Index
	m.countActive(step)
	m.steps[i] = step
	if step.Phase != record.Working || step.Result != nil {
		delete(m.working, i)
	}
	if m.isChild(i) {
		m.applyChild(step)
		return
	}
	if step.Items != nil {
		m.applyParent(step)
	}
	if step.Result == nil {
		if step.Started != 0 {
			m.order.Resume(i)
		}
		m.listen(i)
		return
	}
	delete(m.waits, i)
	m.noteSkippedApproval(step)
	m.order.Finish(i, step.Result)
	m.released = append(m.released, m.held[i]...)
	delete(m.held, i)
	if step.Result.Failed() && m.plan[i].Failhard {
		m.halt()
	}
}

// halt starts no further step but those with "always".
func (m *Machine) halt() {
	m.halted = true
	if m.hasAlways {
		return
	}
	m.order.Halt()
	for _, held := range m.held {
		m.released = append(m.released, held...)
	}
	slices.SortFunc(m.released, func(a, b requisite.Decision) int { return a.Index - b.Index })
	clear(m.held)
}

// copyStep returns a copy of a step's state, for a move to change.
func (m *Machine) copyStep(i int) *record.Step {
	if m.steps[i] == nil {
		return &record.Step{Run: m.run.JID, Index: i, ID: m.plan[i].Chunk.ID, Child: m.childRecord(i)}
	}
	step := *m.steps[i]
	return &step
}

// dry reports whether a step is to change nothing.
func (m *Machine) dry(i int) bool { return isDry(m.run, m.planIndex(i)) }

func isDry(run *record.Run, i int) bool { return run.Test || run.Plan[i].Role == requisite.Probe }

func end(step *record.Step, result *requisite.Result, now int64) Move {
	result.Started, result.Duration = step.Started, time.Duration(now-step.Started)*time.Microsecond
	noteReached(step, result)
	step.Result, step.Deadline, step.Args, step.Unchecked, step.Reached = result, 0, nil, nil, nil
	step.References = nil
	return Move{Step: step}
}

func (m *Machine) failure(i int, err error) *requisite.Result {
	return requisite.Resultf(requisite.Failed, "%v", m.plan[i].Chunk.Origin.Errorf("%w", err))
}

func halted() *requisite.Result {
	return requisite.Resultf(requisite.Blocked, "Not run, because the run was halted.")
}

// Next returns the beginning of a step or a child whose turn has come, or the end of a step whose children have ended.
func (m *Machine) Next(now int64) (Move, bool) {
	if move, ok := m.EndFanOut(now); ok {
		return move, true
	}
	if m.startsNoMore() || m.awaitsInterrupted() {
		return Move{}, false
	}
	for {
		var d requisite.Decision
		ok := len(m.released) > 0
		if ok {
			d, m.released = m.released[0], m.released[1:]
		} else if d, ok = m.order.Next(); !ok {
			return m.nextChild(now)
		}
		o, err := m.optionsOf(d.Index)
		lacks := slices.IndexFunc(o.reads, func(on int) bool { return m.order.Results()[on] == nil })
		switch {
		case err != nil:
			d.Result = requisite.Resultf(requisite.Failed, "%v", err)
		case m.halted && !m.hasAlways:
			d.Result = halted()
		case m.halted && !isAlways(&m.plan[d.Index]):
			m.passOver(d.Index, now)
			continue
		case d.Result == nil && lacks >= 0:
			m.held[o.reads[lacks]] = append(m.held[o.reads[lacks]], d)
			continue
		}
		return m.begin(d, o, now), true
	}
}

func (m *Machine) begin(d requisite.Decision, o *options, now int64) Move {
	step := m.copyStep(d.Index)
	step.Started, step.Watched = now, d.Watched
	if d.Result == nil {
		d.Result = cmp.Or(m.withoutFailure(d.Index), m.withoutApproval(d.Index))
	}
	if d.Result == nil {
		d.Result = m.checkWhen(d.Index, o)
	}
	if d.Result != nil {
		return end(step, d.Result, now)
	}
	switch lock, err := m.lockOf(d.Index, o); {
	case err != nil:
		return end(step, m.failure(d.Index, err), now)
	case lock != "" && !m.dry(d.Index):
		step.Phase, step.Lock = record.ForLock, lock
		return Move{Step: step}
	}
	return m.attempt(step, now)
}

// checkWhen returns the result of a step that is not to run because of what its expressions read, and else nil.
func (m *Machine) checkWhen(i int, o *options) *requisite.Result {
	for _, on := range o.reads {
		if m.steps[on].Result.Status == requisite.WouldChange && m.dry(i) {
			return requisite.Resultf(requisite.WouldChange, "It reads the result of %s, which a dry run does not have.", value.Show(m.steps[on].ID.V))
		}
	}
	if o.when == nil {
		return nil
	}
	switch holds, err := o.when.eval(m.variables(i, o)); {
	case err != nil:
		return m.failure(i, fmt.Errorf("when: %w", err))
	case holds == false:
		return requisite.Resultf(requisite.Skipped, "Not run, because its when is false.")
	}
	return nil
}

// Proceed returns the next attempt of a step that has got its lock, or whose pause is over, or the next wave of a step
// that waits for that.
func (m *Machine) Proceed(i int, now int64) Move {
	step := m.copyStep(i)
	switch {
	case m.Interrupted(step, now):
		return m.interrupt(step, nil, now)
	case step.Phase == record.ForWave:
		return m.beginWave(step)
	case m.isHalted(i) && step.Attempt == 0:
		return end(step, halted(), now)
	}
	return m.attempt(step, now)
}

// arguments returns a step's arguments with their slots filled, as far as that has been done.
func (m *Machine) arguments(step *record.Step) (*value.Dict, error) {
	if step.Args != nil {
		return step.Args, nil
	}
	o, err := m.optionsOf(step.Index)
	if err != nil || o.slots == nil {
		return o.args, err
	}
	return o.fill(m.variables(step.Index, o))
}

func (m *Machine) attempt(step *record.Step, now int64) Move {
	if o, _ := m.optionsOf(step.Index); o.forEach != nil {
		return m.fanOut(step, o, now)
	}
	step.Attempt++
	step.Reached = reachedBy(step)
	step.Args, step.Jobs, step.Deadline, step.Unchecked, step.Waves = nil, nil, 0, nil, nil
	args, err := m.arguments(step)
	switch {
	case err != nil:
		return m.conclude(step, m.failure(step.Index, err), now)
	case isOwn(&m.plan[step.Index]) && needsPreparing(args):
		step.Phase = record.Preparing
		return Move{Step: step, Jobs: []wire.Spec{m.taskSpec(prepareFunction, nil, args)}}
	}
	return m.work(step, now)
}

func (m *Machine) work(step *record.Step, now int64) Move {
	act := m.action(step)
	if act.result != nil {
		return m.conclude(step, act.warn(act.result), now)
	}
	step.Phase, step.Jobs, step.Approval = act.phase, nil, act.approval
	if act.phase == record.Working {
		m.working[step.Index] = &act
	}
	if act.timeout != nil {
		step.Deadline = now + act.timeout.Microseconds()
	}
	return Move{Step: step, Jobs: act.jobs, Announce: act.announce, Selects: act.hasWaves(), requests: act.requests}
}

// JobsEnded returns what follows when a step's jobs have ended, given each job's verdicts.
func (m *Machine) JobsEnded(i int, returns [][]*wire.Return, now int64) Move {
	step := m.copyStep(i)
	if m.Interrupted(step, now) {
		return m.interrupt(step, returns, now)
	}
	if step.Phase == record.Preparing {
		step.Args = unpackArgs(returns[0][0])
		if step.Args != nil {
			return m.work(step, now)
		}
		return m.conclude(step, unpackResult(returns[0][0]), now)
	}
	if step.Phase == record.Checking {
		verdict, result := unpackResult(returns[len(returns)-1][0]), *step.Unchecked
		result.Status, result.Comment.V = verdict.Status, value.Concat(result.Dict().Get("comment"), "\n", verdict.Comment.V)
		return noteLost(m.conclude(step, &result, now), slices.Concat(returns...))
	}
	act := m.workingAction(step)
	if act.result != nil {
		return m.conclude(step, act.result, now)
	}
	if act.review != nil && step.Phase == record.Working {
		step.Phase = record.Judging
		return Move{Step: step, Jobs: []wire.Spec{act.review(returns[0])}}
	}
	if inWaves(step) {
		return m.endWave(step, act, returns)
	}
	if step.Waves != nil {
		return noteLost(m.check(step, act.warn(judgeWaves(step, act, returns)), now), slices.Concat(returns...))
	}
	return noteLost(m.check(step, act.warn(act.judge(returns)), now), returns[0])
}

// noteLost names, in a step that is to try again, the minions on which its job was lost.
func noteLost(move Move, returns []*wire.Return) Move {
	var lost []string
	for _, ret := range returns {
		if ret.Verdict == wire.Lost {
			lost = append(lost, ret.Minion)
		}
	}
	if step := move.Step; step.Phase == record.ForRetry && lost != nil {
		step.LostOn = slices.Compact(slices.Sorted(slices.Values(slices.Concat(step.LostOn, lost))))
	}
	return move
}

// check has the check_cmd of a step that has done its work, if there is one, decide whether it succeeded.
func (m *Machine) check(step *record.Step, result *requisite.Result, now int64) Move {
	planned := &m.plan[step.Index]
	if !isOwn(planned) || m.dry(step.Index) || result.Status == requisite.WouldChange || !value.Truth(planned.Chunk.Args.Get("check_cmd")) {
		return m.conclude(step, result, now)
	}
	args, _ := m.arguments(step) // they were filled before the step got here
	step.Phase, step.Deadline, step.Unchecked = record.Checking, 0, result
	return Move{Step: step, Jobs: []wire.Spec{m.taskSpec(checkFunction, nil, args)}}
}

// conclude ends an attempt, and with it the step unless its retry asks for another.
func (m *Machine) conclude(step *record.Step, result *requisite.Result, now int64) Move {
	o, _ := m.optionsOf(step.Index)
	// The splay is a hash, so that a new leader makes the same move.
	splay := func() float64 {
		hash := fnv.New32()
		fmt.Fprint(hash, step.Attempt, step.Index, step.Run)
		return float64(hash.Sum32()) / math.MaxUint32
	}
	if pause, again := o.retry.Next(step.Attempt, result, m.dry(step.Index), splay); again {
		noteTry(step, result, now)
		step.Phase = record.ForRetry
		step.Deadline = now + pause.Microseconds()
		return Move{Step: step}
	}
	if step.Attempt > 1 {
		result.Comment.V = value.Concat(fmt.Sprintf("Attempt %d of %d: ", step.Attempt, o.retry.Attempts), result.Dict().Get("comment"))
	}
	if step.LostOn != nil {
		result.Warn("The job of an earlier attempt was lost on " + strings.Join(step.LostOn, ", ") + ", and may have run beside a later one.")
	}
	return end(step, result, now)
}

// Expire returns what follows when the time of a wait or an approval has run out.
func (m *Machine) Expire(i int, now int64) Move {
	step := m.copyStep(i)
	if step.Phase == record.ForEvent {
		return m.check(step, m.waits[i].result(), now)
	}
	return m.conclude(step, requisite.Resultf(requisite.Failed, "Nobody approved it in time."), now)
}

// Answer returns the end of an approval, if it is still waiting. A denial is final, whatever the step's retry says.
func (m *Machine) Answer(command *record.Steer, now int64) (Move, bool) {
	if step := m.steps[command.Step]; step.Result != nil || step.Phase != record.ForApproval {
		return Move{}, false
	}
	status, verb := requisite.Succeeded, "approved"
	if command.Verb == record.Deny {
		status, verb = requisite.Failed, "denied"
	}
	result := requisite.Resultf(status, "It was %s by %s.", verb, command.User)
	result.Changes = value.NewDict(verb+"_by", command.User)
	if comment := command.Comment.V; comment != nil {
		result.Comment.V = value.Concat("It was "+verb+" by "+command.User+": ", comment)
		result.Changes.Set("comment", comment)
	}
	return end(m.copyStep(command.Step), result, now), true
}

// Done reports whether the run has ended.
func (m *Machine) Done() bool {
	if m.startsNoMore() {
		return m.active == 0
	}
	return m.order.Done()
}
