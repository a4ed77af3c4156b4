package orchestrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/delegation"
	"github.com/natronhq/natron/internal/wire"
)

// Dispatcher starts and stops the jobs of steps, and answers the job of a run.
type Dispatcher interface {
	delegation.Functions
	// Check refuses a job that is known to be wrong before it is sent.
	Check(spec wire.Spec) error
	// Resolved reports whether a job can be started now. If not, Resolve must be called outside the writer's loop.
	Resolved(state *store.State, spec *wire.Spec) bool
	Resolve(spec *wire.Spec)
	Start(tx *store.Tx, spec wire.Spec, cause record.Cause, owner record.Owner) (*record.Job, error)
	Finish(tx *store.Tx, ret *wire.Return)
	// Abort sees to it that a live job starts nowhere else, is killed where it runs, and soon ends.
	Abort(tx *store.Tx, jid string)
}

// Driver drives the runs of one leader, inside the writer's loop. A step's end, the next step's start and that step's
// job are therefore one commit, unless its target has a regular expression.
type Driver struct {
	Store *store.Store
	Jobs  Dispatcher
	// NoMatch is wrapped by the error of Jobs.Start for a target that selects nobody.
	NoMatch error
	// MasterID is the key under which results are reported.
	MasterID string
	// Timeout is the time within which a minion must start the job of a step that states none.
	Timeout time.Duration

	runs, listening map[string]*live
	locks           map[string][]claim
	// stirred holds the runs that may be able to go on.
	stirred []*live
}

type live struct {
	*Machine
	stored *store.Run
	// locked is set while the run waits for its lock.
	locked bool
	// due holds the steps that have got their lock, or whose pause is over.
	due []int
	// resolving holds the steps whose move is postponed, and resolved those moves that can now be made.
	resolving []int
	resolved  []Move
	// active holds the steps that have begun and not ended, each with its timer or nil.
	active map[int]*time.Timer
	// since holds, for each wait, the last record from before it listened.
	since map[int]uint64
	// queues holds the key of the queue in which each claim of the run stands.
	queues map[int]string
	// resultBytes estimates the size of its steps' results.
	resultBytes int
}

// Observe starts, steers and resumes runs, and tells them of ended jobs and of events.
func (d *Driver) Observe(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		d.resume(tx)
	case *record.Run:
		d.isolate(tx, body.JID, func() { d.admit(tx, body.JID) })
	case *record.Rerun:
		d.isolate(tx, body.JID, func() { d.admit(tx, body.JID) })
	case *record.Steer:
		if run := d.runs[body.JID]; run != nil {
			d.isolate(tx, body.JID, func() { d.steer(tx, run, body) })
		}
	case *record.Job:
		holdBatch(tx, body.JID)
	case *record.JobEnd:
		if run := d.runs[body.Owner.Run]; run != nil && body.Owner.Step != record.NoStep {
			d.isolate(tx, body.Owner.Run, func() { d.judge(tx, run, body.Owner.Step) })
		}
	}
	if len(d.listening) > 0 {
		d.overhear(tx, r)
	}
	d.settle(tx)
}

func (d *Driver) resume(tx *store.Tx) {
	d.runs, d.listening, d.locks = map[string]*live{}, map[string]*live{}, map[string][]claim{}
	var claims []claim
	for _, jid := range tx.Runs.Keys() {
		d.isolate(tx, jid, func() { claims = append(claims, d.adopt(tx, tx.Runs.Get(jid))...) })
	}
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(a.ticket, b.ticket) })
	for _, c := range claims {
		d.enqueue(tx, c)
	}
	for _, jid := range tx.Runs.Keys() {
		if run := d.runs[jid]; run != nil && run.stored.Cancel != nil {
			d.isolate(tx, jid, func() { d.cancel(tx, run) })
		} else if run != nil {
			d.isolate(tx, jid, func() { d.judgeAgain(tx, run) })
		}
	}
}

func (d *Driver) admit(tx *store.Tx, jid string) {
	stored := tx.Runs.Get(jid)
	for _, c := range d.adopt(tx, stored) {
		d.enqueue(tx, c)
	}
	if parent, _ := Parent(tx.State, stored.Job); parent != nil && parent.Paused {
		tx.Append(stored.Effect, &record.Steer{JID: jid, Verb: record.Pause, User: stored.Record.User})
	}
}

// adopt takes up a run where its stored steps leave it, and returns its claims to locks.
func (d *Driver) adopt(tx *store.Tx, stored *store.Run) (claims []claim) {
	jid, steps := stored.Record.JID, tx.Steps(stored)
	run := &live{
		Machine: NewMachine(stored.Record, steps), stored: stored,
		active: map[int]*time.Timer{}, since: map[int]uint64{}, queues: map[int]string{},
	}
	d.runs[jid], d.stirred = run, append(d.stirred, run)
	if name := stored.Record.Lock; name != "" && !stored.Record.Test && len(steps) > 0 {
		run.locked, claims = true, append(claims, claim{run, wholeRun, name, stored.Effect.Seq})
	}
	for i, step := range steps {
		run.resultBytes += resultSize(step)
		if run.waits[i] != nil {
			run.See(i, tx.Seen(jid, i))
		}
		if step != nil && step.Started != 0 && step.Result == nil {
			if d.track(run, step); step.Lock != "" {
				claims = append(claims, claim{run, i, step.Lock, step.Ticket})
			}
		}
	}
	d.arm(tx, run, -1)
	return claims
}

// settle advances each stirred run.
func (d *Driver) settle(tx *store.Tx) {
	for ; len(d.stirred) > 0; d.stirred = d.stirred[1:] {
		if run := d.stirred[0]; d.runs[run.run.JID] == run {
			d.isolate(tx, run.run.JID, func() { d.advance(tx, run) })
		}
	}
	d.stirred = nil
}

// advance starts every step of a run whose turn has come, and ends the run after its last.
func (d *Driver) advance(tx *store.Tx, run *live) {
	jid, cancelled := run.run.JID, run.stored.Cancel != nil
	for !cancelled && !run.locked && !run.stored.Paused {
		if len(run.resolved) > 0 {
			d.commit(tx, run, run.takeResolved())
		} else if len(run.due) > 0 {
			i := run.due[0]
			run.due = run.due[1:]
			d.commit(tx, run, run.Proceed(i, tx.Now))
		} else if move, ok := run.Next(tx.Now); ok {
			d.commit(tx, run, move)
		} else {
			break
		}
	}
	delete(d.listening, jid)
	if run.Done() || cancelled && len(run.active) == 0 {
		d.finish(tx, run)
	} else if len(run.waits) > 0 {
		d.listening[jid] = run
	}
}

// commit starts a move's jobs, and stores its step.
func (d *Driver) commit(tx *store.Tx, run *live, move Move) {
	if d.postpone(tx, run, move) {
		return
	}
	step, i := move.Step, move.Step.Index
	_, begun := run.active[i]
	if !begun {
		d.arm(tx, run, i)
	}
	if err := d.start(tx, run, move); err != nil {
		run.Refuse(step, err, errors.Is(err, d.NoMatch), tx.Now)
	}
	if step.Phase == record.ForLock && step.Result == nil {
		step.Ticket = tx.Seq + 1
	}
	if step.Phase != "" && run.isWait(i) && run.waits[i] == nil {
		run.since[i] = tx.Seq
	}
	if step.Result != nil {
		step.Result.Started = tx.Clock.Wall(step.Started)
	}
	d.storeStep(tx, run, step)
	run.Apply(step)
	d.track(run, step)
	switch {
	case step.Result != nil:
		d.ended(tx, run, step)
	case step.Phase == record.ForLock:
		d.enqueue(tx, claim{run, i, step.Lock, step.Ticket})
	case step.Phase == record.ForEvent:
		if next, ok := run.Satisfied(i, tx.Now); ok {
			d.commit(tx, run, next)
		}
	default:
		d.judge(tx, run, i) // a retried step may have nothing left to do
	}
}

func (d *Driver) arm(tx *store.Tx, run *live, i int) {
	for _, step := range run.Arm(i) {
		run.since[step.Index] = tx.Append(run.stored.Effect, step).Seq
		run.Apply(step)
	}
}

func (d *Driver) ended(tx *store.Tx, run *live, step *record.Step) {
	d.release(run, step.Index)
	planned := &run.plan[step.Index]
	label := planned.Chunk.Args.Get("fire_event")
	if !value.Truth(label) || run.dry(step.Index) || !planned.Reports(step.Result) {
		return
	}
	if label == true {
		label = planned.Chunk.Name()
	}
	tag := "salt/state_result/" + step.Run + "/" + d.MasterID + "/" + value.Str(value.Mask(label))
	if data := value.NewDict("ret", planned.Entry(step.Result, step.Index)); wire.CheckEvent("", tag, nil) == nil {
		tx.Append(run.stored.Effect, &record.Event{Name: tag, Fields: data})
	}
}

// start starts all of a move's jobs, or none if one is known to be wrong.
func (d *Driver) start(tx *store.Tx, run *live, move Move) error {
	if move.Announce != nil {
		if err := value.Storable(move.Announce); err != nil {
			return fmt.Errorf("the step's arguments: %w", err)
		}
		tx.Append(run.stored.Effect, &record.Event{Name: "salt/run/" + move.Step.Run + "/args", Fields: move.Announce})
	}
	if err := run.checkDelegation(move, d.Jobs); err != nil {
		return err
	}
	step := move.Step
	for j, spec := range move.Jobs {
		if spec.Kind == wire.State {
			continue
		}
		err := d.Jobs.Check(spec)
		if err != nil && spec.Kind != wire.Local && spec.Call.Kwargs.Has("saltenv") { // any step may have one
			args := spec.Call.Arguments().With()
			args.Keywords.Delete("saltenv")
			move.Jobs[j].Call = wire.CallOf(spec.Call.Fun, args)
			err = d.Jobs.Check(move.Jobs[j])
		}
		if err != nil {
			return err
		}
	}
	earlier, calls := step.Calls, make([]string, 0, len(move.Jobs))
	for j, spec := range move.Jobs {
		next := call{spec: spec}
		if step.Attempt == 1 && len(earlier) == len(move.Jobs) {
			next = resumed(tx.State, run.stored, spec, earlier[j], len(earlier) == 1)
		}
		jid := next.done
		if jid == "" {
			next.spec.TTL = cmp.Or(next.spec.TTL, d.Timeout)
			job, err := d.Jobs.Start(tx, next.spec, run.stored.Effect, record.Owner{Run: step.Run, Step: step.Index})
			if err != nil {
				for _, started := range step.Jobs {
					d.abort(tx, run, started)
				}
				return err
			}
			jid = job.JID
		}
		if step.Jobs = append(slices.Clip(step.Jobs), jid); move.Jobs[j].Kind == wire.Runner {
			calls = append(calls, cmp.Or(next.first, jid))
			step.Calls = calls
		}
	}
	return nil
}

// track notes whether a step is active, and sets the timer for its deadline.
func (d *Driver) track(run *live, step *record.Step) {
	i := step.Index
	if timer := run.active[i]; timer != nil {
		timer.Stop()
	}
	if step.Result != nil {
		delete(run.active, i)
		return
	}
	if run.active[i] = nil; step.Deadline == 0 {
		return
	}
	run.active[i] = d.Store.At(step.Deadline, func(tx *store.Tx) {
		switch {
		case d.runs[step.Run] != run || run.steps[i] != step:
		case tx.Now < step.Deadline:
			d.track(run, step) // the clock was set back
		case step.Phase == record.ForRetry:
			run.due = append(run.due, i)
		default:
			d.isolate(tx, step.Run, func() { d.commit(tx, run, run.Expire(i, tx.Now)) })
		}
		d.stirred = append(d.stirred, run)
		d.settle(tx)
	})
}

// judge moves a step on if all of its jobs have ended.
func (d *Driver) judge(tx *store.Tx, run *live, i int) {
	step := run.steps[i]
	if step.Status() != record.Running || slices.ContainsFunc(step.Jobs, func(jid string) bool { return tx.Jobs.Get(jid) != nil }) {
		return
	}
	returns := make([][]*wire.Return, len(step.Jobs))
	for j, jid := range step.Jobs {
		returns[j] = returnsOf(tx.State, jid)
	}
	if d.stirred = append(d.stirred, run); run.stored.Cancel != nil {
		d.commit(tx, run, run.Cancel(i, returns, tx.Now))
	} else {
		d.commit(tx, run, run.Judge(i, returns, tx.Now))
	}
}

// returnsOf returns the verdicts of an ended job, of which there is at least one.
func returnsOf(s *store.State, jid string) []*wire.Return {
	if job := s.Job(jid); job != nil {
		return s.Returns(job)
	}
	return []*wire.Return{wire.NoReturn(jid, wire.Interrupted, "The result of the job "+jid+" is past retention.")}
}

// overhear shows an event to the waits. The events about a run and its steps are not for that run's own.
func (d *Driver) overhear(tx *store.Tx, r *record.Record) {
	tag := r.Tag()
	if tag == "" {
		return
	}
	var heard []*record.Seen
	for jid, run := range d.listening {
		for i, w := range run.waits {
			if ids := w.news(r, tag); len(ids) > 0 && r.Seq > run.since[i] && !strings.HasPrefix(tag, record.RunTag(jid)) && tag != "salt/run/"+jid+"/args" {
				heard = append(heard, &record.Seen{Run: jid, Index: i, IDs: value.NewList(ids...)})
			}
		}
	}
	slices.SortFunc(heard, func(a, b *record.Seen) int { return cmp.Or(cmp.Compare(a.Run, b.Run), a.Index-b.Index) })
	for _, seen := range heard {
		if run := d.runs[seen.Run]; run != nil {
			d.isolate(tx, seen.Run, func() { d.see(tx, run, seen) })
		}
	}
}

func (d *Driver) see(tx *store.Tx, run *live, seen *record.Seen) {
	tx.Append(run.stored.Effect, seen)
	run.See(seen.Index, seen.IDs.Items)
	if move, ok := run.Satisfied(seen.Index, tx.Now); ok {
		d.commit(tx, run, move)
		d.stirred = append(d.stirred, run)
	}
}

func (d *Driver) steer(tx *store.Tx, run *live, word *record.Steer) {
	d.stirred = append(d.stirred, run)
	switch word.Verb {
	case record.Approve, record.Deny:
		if step := run.steps[word.Step]; step.Result == nil && step.Phase == record.ForApproval {
			d.commit(tx, run, run.Answer(word, tx.Now))
		}
	case record.Pause, record.Resume:
		for _, jid := range tx.Jobs.Keys() {
			holdBatch(tx, jid)
		}
		for _, i := range slices.Sorted(maps.Keys(run.active)) {
			for _, jid := range run.steps[i].Calls {
				if nested := tx.Runs.Get(jid); nested != nil && nested.Paused != run.stored.Paused {
					tx.Append(run.stored.Effect, &record.Steer{JID: jid, Verb: word.Verb, User: word.User})
				}
			}
		}
	case record.Cancel:
		d.cancel(tx, run)
	}
}

// cancel ends the steps that only wait, and aborts the jobs of the others, which end when those do.
func (d *Driver) cancel(tx *store.Tx, run *live) {
	for _, i := range slices.Sorted(maps.Keys(run.active)) {
		step := run.steps[i]
		if step.Status() != record.Running || slices.Contains(run.resolving, i) {
			d.commit(tx, run, run.Cancel(i, nil, tx.Now))
			continue
		}
		for _, jid := range step.Jobs {
			d.abort(tx, run, jid)
		}
	}
}

func (d *Driver) abort(tx *store.Tx, run *live, jid string) {
	user := run.run.User
	if run.stored.Cancel != nil {
		user = run.stored.Cancel.User
	}
	Abort(tx, d.Jobs, jid, user)
}

func (d *Driver) finish(tx *store.Tx, run *live) {
	jid := run.run.JID
	results, ok := run.plan.Report(run.order.Results())
	var report any = results
	status, code := record.RunSucceeded, 0
	if !ok || run.run.Refusal != nil {
		status, code = record.RunFailed, 1
	}
	if run.stored.Cancel != nil {
		status, code = record.Cancelled, 1
	}
	if notes := notesOf(run.stored); notes != nil && results.Len() == 0 {
		report = value.Strings(notes)
	} else if run.run.Warnings != nil {
		first := results.Dict(results.Keys()[0])
		own, _ := value.Items(first.Get("warnings"))
		first.Set("warnings", value.NewList(append(value.Strings(run.run.Warnings).Items, own...)...))
	}
	if report = value.NewDict(d.MasterID, report); !run.run.Bare {
		report = value.NewDict("data", report, "outputter", "highstate", "retcode", code)
	}
	if err := value.Storable(report); err != nil {
		report = fmt.Sprintf("The run %s, and its results cannot be returned: %v. See natron orch show %s.", status, err, jid)
	}
	delete(d.runs, jid)
	d.release(run, wholeRun)
	tx.Append(run.stored.Effect, &record.RunEnd{JID: jid, Status: status})
	d.Jobs.Finish(tx, wire.ReturnOf(run.stored.Job, fn.Outcome{Result: report, Code: code}))
}
