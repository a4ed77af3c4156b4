package orchestrate

import (
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// MaxDepth is how deep jobs may be nested below a run: a nested run is one level, as is a call of saltutil.runner.
const MaxDepth = 16

// Within returns the owner of a job that a function starts while it runs as another job.
func Within(jid string) record.Owner { return record.Owner{Run: jid, Step: record.NoStep} }

// SameJob reports whether two jobs make the same call on the same target.
func SameJob(a, b wire.Spec) bool {
	return a.Kind == b.Kind && a.Call.Fun == b.Call.Fun && value.Equal(a.Target.V, b.Target.V) &&
		value.Equal(record.Arguments(a.Call, true), record.Arguments(b.Call, true))
}

// owners yields the owner of a live job, that one's owner, and so on.
func owners(s *store.State, jid string) func(yield func(record.Owner) bool) {
	return func(yield func(record.Owner) bool) {
		for job := s.Jobs.Get(jid); job != nil && job.Record.Owner.Run != "" && yield(job.Record.Owner); job = s.Jobs.Get(jid) {
			jid = job.Record.Owner.Run
			if s.Runs.Get(jid) != nil {
				jid = s.Runs.Get(jid).Job
			}
		}
	}
}

// Parent returns the nearest run, and its step, as part of which a live job runs. It returns nil if there is none.
func Parent(s *store.State, jid string) (*store.Run, int) {
	for owner := range owners(s, jid) {
		if run := s.Runs.Get(owner.Run); run != nil && owner.Step != record.NoStep {
			return run, owner.Step
		}
	}
	return nil, 0
}

// CheckDepth refuses a job that is nested too deep.
func CheckDepth(s *store.State, jid string) error {
	depth := 0
	for range owners(s, jid) {
		depth++
	}
	if depth > MaxDepth {
		return fmt.Errorf("orchestrations and runners are nested more than %d deep; does one call itself?", MaxDepth)
	}
	return nil
}

// InheritFromJob is all that Inherit does for a run whose job is not nested.
func InheritFromJob(job *record.Job, run *record.Run) {
	run.Rule, run.Key, run.Requester = job.Owner.Rule, job.Owner.Key, job.Spec.Requester
}

// Inherit gives a run what it takes from the step that nests it, if one does: a dry run, its environments unless it
// names its own, and the parent's inline pillar below its own. It also notes the rule and key that began the run.
func Inherit(s *store.State, run *record.Run) {
	if job := s.Jobs.Get(run.JID); job != nil {
		InheritFromJob(job.Record, run)
	}
	stored, i := Parent(s, run.JID)
	if stored == nil {
		return
	}
	parent := stored.Record
	run.Parent = parent.JID
	i = stored.PlanIndex(i)
	run.Rule, run.Key = parent.Rule, parent.Key
	run.Test = run.Test || isDry(parent, i)
	if run.Env == "" {
		run.Env = parent.Plan[i].Chunk.Origin.Env
	}
	if run.Pillarenv == "" {
		run.Pillarenv = parent.Pillarenv
	}
	run.Pillar = value.Overlay(s.WithPillar(parent).Pillar, run.Pillar, false)
}

// Stored returns a run as it is to be stored, given the pillar of its own call. One that an item of for_each begins leaves
// out its parent's pillar, which often holds the whole list.
func Stored(s *store.State, run *record.Run, own *value.Dict) *record.Run {
	owner := s.Jobs.Get(run.JID).Record.Owner
	if parent := s.Runs.Get(owner.Run); parent == nil || owner.Step < len(parent.Record.Plan) {
		return run
	}
	stored := *run
	stored.Pillar, stored.SharesPillar = own, true
	return &stored
}

func firstArgument(call wire.Call, name string) any {
	if positional := call.Arguments().Positional; len(positional) > 0 {
		return positional[0]
	}
	return call.Kwargs.Get(name)
}

// rendering returns the run that a job is to become, if the job is live and has no plan yet.
func rendering(s *store.State, jid string) *store.Run {
	job := s.Jobs.Get(jid)
	if job == nil || len(job.Turns) == 0 || !Begins(&job.Record.Spec) || s.Runs.Get(jid) != nil {
		return nil
	}
	written := firstArgument(job.Record.Spec.Call, "mods")
	mods, _ := fn.Convert[fn.Names](value.Mask(written)) // the runner reports what does not convert
	owner := job.Record.Owner
	run := &record.Run{JID: jid, Mods: mods, User: job.Record.Spec.User, Rule: owner.Rule, Key: owner.Key}
	if parent, _ := Parent(s, jid); parent != nil {
		run.Parent, run.Rule, run.Key = parent.Record.JID, parent.Record.Rule, parent.Record.Key
	}
	return &store.Run{Record: run, Time: job.Time, Effect: job.Effect, Job: jid}
}

// Abort ends a live job. If it is that of a run, the run is cancelled, even one that is still being rendered. A run
// that is already stopping is left to its steps with "always".
func Abort(tx *store.Tx, jobs Dispatcher, jid, user string) { abort(tx, jobs, jid, user, false) }

// abort is Abort, and with force stops a run's steps with "always" too.
func abort(tx *store.Tx, jobs Dispatcher, jid, user string, force bool) {
	job := tx.Jobs.Get(jid)
	if job == nil {
		return
	}
	id := jid
	if spec := &job.Record.Spec; spec.Kind == wire.Runner && spec.Call.Fun == RetryRunner {
		id = value.Str(firstArgument(spec.Call, "jid"))
	}
	if run := tx.Runs.Get(id); run != nil && run.Job == jid || rendering(tx.State, jid) != nil {
		if force || run == nil || !run.Stopping() {
			_ = Steer(tx, job.Effect, &record.Steer{JID: id, Verb: record.Cancel, User: user, Force: force}, "") // such a run can be cancelled
		}
		return
	}
	jobs.Abort(tx, jid)
}
