package store

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

// RunTables hold orchestrations by id. A live run's steps are rows of their own, so that a checkpoint writes only
// those that changed.
type RunTables struct {
	Runs  Live[Run]
	steps stepTable
	seen  Live[value.List]
	// inner holds, by live job, the jobs that its function has started.
	inner Live[innerJobs]
	// leadSeq is the seq of the last lead record, and leadJID the last job id before it. They are not in the checkpoint,
	// since only a leader reads them, and it has folded its own lead record.
	leadSeq uint64
	leadJID string
	// RunHeads lets ended runs be listed and expired without reading their plans.
	RunHeads  Archive[RunHead]
	endedRuns Archive[EndedRun]
}

func (t *RunTables) tables() map[string]table {
	return map[string]table{
		"runs": &t.Runs, "steps": &t.steps.rows, "steps.seen": &t.seen, "jobs.inner": &t.inner, "runs.heads": &t.RunHeads, "runs.ended": &t.endedRuns,
	}
}

type innerJobs struct {
	JIDs []string `cbor:"1,keyasint"`
}

// Inherited reports whether an earlier leader started a job.
func (t *RunTables) Inherited(job *Job) bool { return job.Effect.Seq < t.leadSeq }

// InheritedInnerJobs returns the ids of the jobs that a live job's function started under earlier leaders, oldest first.
// The caller does not change them.
func (t *RunTables) InheritedInnerJobs(parent string) []string {
	inner := t.inner.Get(parent)
	if inner == nil {
		return nil
	}
	count, found := slices.BinarySearch(inner.JIDs, t.leadJID) // job ids only grow
	if found {
		count++
	}
	return inner.JIDs[:count]
}

// Run is a run's plan and beginning.
type Run struct {
	Record *record.Run `cbor:"1,keyasint"`
	Time   int64       `cbor:"2,keyasint"`
	// Effect is the cause of the run's steps. Its Seq is the run's place in the queue for its lock.
	Effect record.Cause `cbor:"3,keyasint"`
	// Job is the runner job that the run's end answers.
	Job    string `cbor:"4,keyasint"`
	Paused bool   `cbor:"5,keyasint,omitempty"`
	// Cancel is the command that cancelled the run, or nil.
	Cancel *record.Steer `cbor:"6,keyasint,omitempty"`
	// Error is that of the run's record.RunEnd.
	Error string `cbor:"7,keyasint,omitempty"`
	// Confirmed is that of the last record.Rerun, and Earlier holds the attempts before it.
	Confirmed bool      `cbor:"8,keyasint,omitempty"`
	Earlier   []Attempt `cbor:"9,keyasint,omitempty"`
	// WithMaster is set while the run is paused only because the master is.
	WithMaster bool `cbor:"40,keyasint,omitempty"`
	// Children says where the children of each step with for_each are.
	Children []record.Children `cbor:"30,keyasint,omitempty"`
	// Deadline is when the run's time is up, or 0. Overdue is set once that has stopped it.
	Deadline int64 `cbor:"60,keyasint,omitempty"`
	Overdue  bool  `cbor:"61,keyasint,omitempty"`
	// Forced is set by a cancel that stops the steps with "always" too.
	Forced bool `cbor:"62,keyasint,omitempty"`
	// History holds the latest commands, of all attempts.
	History []RunCommand `cbor:"70,keyasint,omitempty"`
}

// Stopping reports whether the run has been cancelled, or has passed its deadline.
func (r *Run) Stopping() bool { return r.Cancel != nil || r.Overdue }

// deadlineOf returns when the time is up for a run that begins, or is retried, now.
func deadlineOf(run *record.Run, now int64) int64 {
	if run.Deadline == 0 {
		return 0
	}
	return now + run.Deadline.Microseconds()
}

// maxAttempts is how many earlier attempts a run keeps.
const maxAttempts = 100

// Attempt is how a run stood before it was retried.
type Attempt struct {
	Status    string `cbor:"1,keyasint"`
	Ended     int64  `cbor:"2,keyasint"`
	RetriedBy string `cbor:"3,keyasint,omitempty"`
	// Steps are those that ended and that the retry did not keep. Their changes are left to their jobs.
	Steps []*record.Step `cbor:"4,keyasint,omitempty"`
}

func withoutChanges(step *record.Step) *record.Step {
	short, result := *step, *step.Result
	result.Changes, short.Result, short.Items, short.References = nil, &result, nil, nil
	return &short
}

// RunHead is a run without its plan.
type RunHead struct {
	Mods   []string `cbor:"1,keyasint"`
	User   string   `cbor:"2,keyasint,omitempty"`
	Test   bool     `cbor:"3,keyasint,omitempty"`
	Status string   `cbor:"4,keyasint"`
	Began  int64    `cbor:"5,keyasint"`
	Ended  int64    `cbor:"6,keyasint"`
	Rule   string   `cbor:"20,keyasint,omitempty"`
	Key    string   `cbor:"21,keyasint,omitempty"`
	Parent string   `cbor:"52,keyasint,omitempty"`
}

// EndedRun is a run and what became of its steps.
type EndedRun struct {
	Run   *Run           `cbor:"1,keyasint"`
	Steps []*record.Step `cbor:"2,keyasint"`
}

// Head returns the head of a run with a status and, unless that is 0, an end.
func (r *Run) Head(status string, ended int64) *RunHead {
	return &RunHead{
		Mods: r.Record.Mods, User: r.Record.User, Test: r.Record.Test, Status: status, Began: r.Time, Ended: ended,
		Rule: r.Record.Rule, Key: r.Record.Key, Parent: r.Record.Parent,
	}
}

func stepKey(jid string, index int) string { return jid + "/" + strconv.Itoa(index) }

// Steps returns the state of each step of a live run, or nil where it has none. The children of steps with for_each
// follow those of the plan, so it may be longer than that.
func (t *RunTables) Steps(run *Run) []*record.Step {
	steps := make([]*record.Step, run.stepCount())
	for i := range steps {
		steps[i] = t.Step(run.Record.JID, i)
	}
	return steps
}

// Step returns the state of one step of a live run, or nil.
func (t *RunTables) Step(jid string, index int) *record.Step { return t.steps.get(stepKey(jid, index)) }

// LiveSteps yields the steps of all live runs, in no order. Their references are not resolved.
func (t *RunTables) LiveSteps() iter.Seq2[string, *record.Step] { return t.steps.rows.All() }

// Seen returns the ids that a wait of a live run has seen. The caller does not change them.
func (t *RunTables) Seen(jid string, index int) []any {
	ids, _ := value.Items(t.seen.Get(stepKey(jid, index)))
	return ids
}

func (s *State) foldRuns(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		s.leadSeq, s.leadJID = r.Seq, s.LastJID
	case *record.Job:
		if parent := body.Owner.Run; body.Owner.Step == record.NoStep {
			inner := cmp.Or(s.inner.Get(parent), &innerJobs{})
			inner.JIDs = append(inner.JIDs, body.JID)
			s.inner.put(parent, inner)
		}
	case *record.JobEnd:
		s.inner.delete(body.JID)
	case *record.Run:
		s.Runs.put(body.JID, &Run{Record: body, Time: r.Time, Effect: r.Effect(), Job: body.JID, Deadline: deadlineOf(body, r.Time)})
	case *record.Step:
		s.putStep(body.After(s.Step(body.Run, body.Index)))
		s.noteReferences(body.References, "", r.Time)
	case *record.Seen:
		s.seen.put(stepKey(body.Run, body.Index), value.NewList(append(s.Seen(body.Run, body.Index), body.IDs.Items...)...))
	case *record.Steer:
		s.foldSteer(body, r.Time)
	case *record.Rerun:
		s.foldRerun(r, body)
	case *record.RunEnd:
		run := s.Runs.Get(body.JID)
		run.Error = body.Error
		ended := EndedRun{Run: run, Steps: s.Steps(run)}
		s.endedRuns.put(body.JID, ended.resolved(record.Omit))
		s.RunHeads.put(body.JID, run.Head(body.Status, r.Time))
		for i := range run.stepCount() {
			key := stepKey(body.JID, i)
			s.steps.delete(key)
			if s.seen.Get(key) != nil {
				s.seen.delete(key)
			}
		}
		s.Runs.delete(body.JID)
	case *record.Expire:
		s.expireRuns(body)
	}
}

func (s *State) foldSteer(command *record.Steer, now int64) {
	run := s.Runs.Get(command.JID)
	switch command.Verb {
	case record.Pause, record.Resume:
		run.Paused, run.WithMaster = command.Verb == record.Pause, command.WithMaster
	case record.Cancel:
		run.Cancel, run.Forced = command, command.Force
	case record.Overdue:
		run.Overdue = true
	default:
	}
	run.History = withCommand(run.History, s.commandOf(command, now))
	s.Runs.put(command.JID, run)
}

func (s *State) foldRerun(r *record.Record, again *record.Rerun) {
	ended, head := s.EndedRun(again.JID), s.RunHeads.Get(again.JID)
	attempt := Attempt{Status: head.Status, Ended: head.Ended, RetriedBy: again.User}
	var carried []*record.Step
	for i, step := range ended.Steps {
		if step == nil {
			continue
		}
		if _, kept := slices.BinarySearch(again.Keep, i); kept {
			carried = append(carried, step)
			continue
		}
		if step.Result != nil {
			attempt.Steps = append(attempt.Steps, withoutChanges(step))
		}
		if _, fresh := slices.BinarySearch(again.Fresh, i); (step.Calls != nil || step.Items != nil) && !fresh {
			carried = append(carried, &record.Step{
				Run: step.Run, Index: i, ID: step.ID, Calls: step.Calls, Items: step.Items, FirstChild: step.FirstChild, Child: step.Child,
			})
		}
	}
	run := ended.Run.Record
	if job := s.Jobs.Get(again.Job); job == nil || job.Record.Owner.Run != run.Parent {
		run = s.WithPillar(run) // retried by itself, it may be kept for longer than its parent
	}
	earlier := append(slices.Clip(ended.Run.Earlier), attempt)
	s.Runs.put(again.JID, &Run{
		Record: run, Time: ended.Run.Time, Effect: r.Effect(), Job: again.Job, Confirmed: again.Confirmed,
		Earlier: earlier[max(0, len(earlier)-maxAttempts):], Deadline: deadlineOf(run, r.Time),
		History: withCommand(ended.Run.History, RunCommand{Verb: Retried, User: again.User, Time: r.Time}),
	})
	for _, step := range carried {
		s.putStep(step)
	}
	s.endedRuns.delete(again.JID)
	s.RunHeads.delete(again.JID)
}

func (s *State) expireRuns(expire *record.Expire) {
	before := *cmp.Or(expire.RunsBefore, &expire.Before)
	var old []string
	for jid, head := range s.RunHeads.Scan("", false) {
		if expire.RunsBefore != nil && head.Began >= before {
			break // the rest began later still
		}
		if head.Ended < before {
			old = append(old, jid)
		}
	}
	for _, jid := range old {
		s.endedRuns.delete(jid)
		s.RunHeads.delete(jid)
	}
}
