package orchestrate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// startJobs starts all of a move's jobs, or none if one is known to be wrong. If one cannot be started, it aborts those
// before it, and returns them with the error.
func (d *Driver) startJobs(tx *store.Tx, run *liveRun, move Move) ([]StartedJob, error) {
	step := move.Step
	if move.Announce != nil {
		if err := value.Storable(move.Announce); err != nil {
			return nil, fmt.Errorf("the step's arguments: %w", err)
		}
		tx.Append(run.stored.Effect, &record.Event{Name: argsTag(run.jid), Fields: move.Announce})
	}
	if err := run.machine.CheckEventArgs(move, d.Jobs); err != nil {
		return nil, err
	}
	specs := make([]wire.Spec, len(move.Jobs))
	for j, spec := range move.Jobs {
		var err error
		if specs[j], err = d.checkJob(spec); err != nil {
			return nil, err
		}
	}
	if move.Selects {
		job, err := d.Jobs.Plan(tx, specs[0])
		if err != nil {
			return nil, err
		}
		return []StartedJob{{Minions: job.Minions}}, nil
	}
	var started []StartedJob
	for j, spec := range specs {
		next := call{spec: spec}
		if step.Attempt == 1 && len(step.Calls) == len(specs) {
			next = resumed(tx.State, run.stored, spec, step.Calls[j], len(specs) == 1)
		}
		jid := next.done
		if jid == "" {
			next.spec.TTL = cmp.Or(next.spec.TTL, d.Timeout)
			job, err := d.Jobs.Start(tx, next.spec, run.stored.Effect, record.Owner{Run: step.Run, Step: step.Index})
			if err != nil {
				for _, earlier := range started {
					d.abort(tx, run, earlier.JID)
				}
				return started, err
			}
			jid = job.JID
		}
		started = append(started, StartedJob{JID: jid, FirstJID: cmp.Or(next.first, jid)})
	}
	return started, nil
}

// checkJob returns a job as it is to be started. Any step may have a saltenv, so that is dropped where a function on the
// master refuses the call with it.
func (d *Driver) checkJob(spec wire.Spec) (wire.Spec, error) {
	if spec.Kind == wire.State {
		return spec, nil
	}
	err := d.Jobs.Check(spec)
	if err == nil || spec.Kind == wire.Local || !spec.Call.Kwargs.Has("saltenv") {
		return spec, err
	}
	args := spec.Call.Arguments().With()
	args.Keywords.Delete("saltenv")
	spec.Call = wire.CallOf(spec.Call.Fun, args)
	return spec, d.Jobs.Check(spec)
}

// collect moves a step on if all of its jobs have ended.
func (d *Driver) collect(tx *store.Tx, run *liveRun, i int) {
	step := run.machine.Step(i)
	if step.Status() != record.Running || step.FansOut() || slices.ContainsFunc(step.Jobs, func(jid string) bool { return tx.Jobs.Get(jid) != nil }) {
		return
	}
	returns := make([][]*wire.Return, len(step.Jobs))
	var large referable
	for j, jid := range step.Jobs {
		returns[j] = returnsOf(tx.State, jid, func(job *record.Job, ret *store.StoredReturn) {
			if job.Owner.Run == run.jid { // a nested run that was retried by itself has a job that may expire sooner
				large.add(job.Spec.Kind, ret)
			}
		})
	}
	d.wake(run)
	run.noteStop()
	move := run.machine.JobsEnded(i, returns, tx.Now)
	move.returns = large
	d.commit(tx, run, move)
}

// returnsOf returns the verdicts of an ended job, of which there is at least one. Note, if set, is told of each.
func returnsOf(s *store.State, jid string, note func(*record.Job, *store.StoredReturn)) []*wire.Return {
	job := s.Job(jid)
	if job == nil {
		return []*wire.Return{wire.NoReturn(jid, wire.Interrupted, "The result of the job "+jid+" is past retention.")}
	}
	returns := make([]*wire.Return, len(job.Answered))
	for i, minion := range job.Answered {
		stored := s.StoredReturn(jid, minion)
		returns[i] = &stored.Return
		if note != nil {
			note(job.Record, stored)
		}
	}
	return returns
}

func (d *Driver) abort(tx *store.Tx, run *liveRun, jid string) {
	user := run.stored.Record.User
	if run.stored.Cancel != nil {
		user = run.stored.Cancel.User
	}
	abort(tx, d.Jobs, jid, user, run.stored.Forced)
}
