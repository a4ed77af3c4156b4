package runners

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

func jobsRunners() []*Func {
	return []*Func{
		fn.New("jobs.active", "List the jobs that minions are running.", jobsActive, fn.ReadOnly),
		fn.New("jobs.lookup_jid", "Return what each minion answered to a job.", jobsLookup, fn.ReadOnly),
		fn.New("jobs.list_job", "Describe a job and its verdicts.", jobsListJob, fn.ReadOnly),
		fn.New("jobs.print_job", "Describe a job and its verdicts, under its id.", jobsPrintJob, fn.ReadOnly),
		fn.New("jobs.exit_success", "Report for each minion whether it answered a job with success.", jobsExitSuccess, fn.ReadOnly),
		fn.New("jobs.list_jobs", "Describe the jobs that are kept, or those that a search finds.", jobsList, fn.ReadOnly),
		fn.New("jobs.list_jobs_filter", "List the latest jobs.", jobsListFilter, fn.ReadOnly),
		fn.New("jobs.last_run", "Describe the latest job that a search finds, and its verdicts.", jobsLastRun, fn.ReadOnly),
		fn.New("jobs.master", "List the other jobs that are running on the master.", jobsMaster, fn.ReadOnly),
	}
}

// startTime returns when a job began, by the wall clock.
func startTime(env *Env, job *store.Job) time.Time {
	return time.UnixMicro(env.Store.Folded().Clock.Wall(job.Time))
}

func describe(env *Env, job *store.Job) *value.Dict {
	spec := &job.Record.Spec
	function, target, kind := spec.Call.Fun, spec.Target.V, spec.TargetType
	if spec.Kind != wire.Local {
		function, target, kind = string(spec.Kind)+"."+function, env.Config.ID, "list"
	}
	entry := value.NewDict("Function", function, "Arguments", record.Arguments(spec.Call, true), "Target", target,
		"Target-type", kind, "User", spec.User, "StartTime", startTime(env, job).UTC().Format(startTimeLayout))
	if metadata, ok := spec.Options.Lookup("metadata"); ok {
		entry.Set("Metadata", metadata)
	}
	return entry
}

func jobsMaster(_ context.Context, env *Env, _ none) (running []any, err error) {
	err = env.View(func(s *store.State) {
		for _, jid := range s.Jobs.Keys() {
			if spec := &s.Jobs.Get(jid).Record.Spec; spec.Kind != wire.Local && jid != env.JID {
				running = append(running, value.NewDict("jid", jid, "fun", string(spec.Kind)+"."+spec.Call.Fun,
					"fun_args", record.Arguments(spec.Call, false), "user", spec.User))
			}
		}
	})
	return running, err
}

type activeArgs struct {
	_ fn.Ignores `arg:"display_progress"`
}

func jobsActive(_ context.Context, env *Env, _ activeArgs) (*value.Dict, error) {
	active := value.NewDict()
	// What the leader has sent is not in the log, and is read in its loop.
	err := env.Commit(func(tx *store.Tx) error {
		for _, jid := range tx.Jobs.Keys() {
			job, running := tx.Jobs.Get(jid), value.NewList()
			for _, minion := range slices.Sorted(maps.Keys(job.Turns)) {
				if env.Jobs.Sent(job, minion) {
					running.Items = append(running.Items, value.NewDict(minion, nil))
				}
			}
			if len(running.Items) > 0 {
				entry := describe(env, job)
				entry.Update(value.NewDict("Running", running, "Returned", job.Answered))
				active.Set(jid, entry)
			}
		}
		return nil
	})
	return active, err
}

type jidArgs struct {
	JID string     `arg:"jid,required" doc:"The job's id."`
	_   fn.Ignores `arg:"display_progress"`
	_   fn.Lacks   `arg:"ext_source"`
}

// read calls f with a job and its verdicts. That of a job on the master is under the master's id.
func (a jidArgs) read(env *Env, f func(*store.Job, []wire.Return)) error {
	missing := error(jobs.UnknownJob(a.JID))
	err := env.View(func(s *store.State) {
		job := s.Job(a.JID)
		if job == nil {
			missing = cmp.Or(s.JobDamage(a.JID), missing)
			return
		}
		var returns []wire.Return
		for _, ret := range s.Returns(job) {
			returns = append(returns, ret.ForReaders(job.Record.Spec.Call))
			if ret.Minion == "" {
				returns[len(returns)-1].Minion = env.Config.ID
			}
		}
		missing = nil
		f(job, returns)
	})
	if err != nil {
		return err
	}
	return missing
}

type lookupArgs struct {
	jidArgs
	Returned bool `arg:"returned,keyword" default:"True" doc:"Include the minions that answered."`
	Missing  bool `arg:"missing,keyword" doc:"Include those that did not, with the reason."`
}

func jobsLookup(_ context.Context, env *Env, a lookupArgs) (*value.Dict, error) {
	found := value.NewDict()
	return found, a.read(env, func(job *store.Job, returns []wire.Return) {
		for _, ret := range returns {
			if answered := ret.Verdict == wire.Returned || ret.Verdict == wire.Interrupted; answered && a.Returned || !answered && a.Missing {
				found.Set(ret.Minion, ret.Value.V)
			}
		}
		for _, minion := range slices.Concat(slices.Sorted(maps.Keys(job.Turns)), job.Queue) {
			if a.Missing && minion != "" {
				found.Set(minion, "The minion has not answered yet.")
			}
		}
	})
}

func jobsListJob(_ context.Context, env *Env, a jidArgs) (*value.Dict, error) {
	entry := value.NewDict("jid", a.JID)
	return entry, a.read(env, func(job *store.Job, returns []wire.Return) {
		results := value.NewDict()
		for _, ret := range returns {
			results.Set(ret.Minion, value.NewDict("return", ret.Value.V, "retcode", ret.Code, "success", ret.Code == 0, "verdict", string(ret.Verdict)))
			if out := record.Outputter(job.Record.Spec.Call.Fun); out != "" && job.Record.Spec.Kind == wire.Local {
				results.Dict(ret.Minion).Set("out", out)
			}
		}
		entry.Update(describe(env, job))
		minions := slices.DeleteFunc(slices.Clone(job.Record.Minions), func(id string) bool { return id == "" })
		entry.Update(value.NewDict("Minions", minions, "Result", results))
	})
}

func jobsPrintJob(ctx context.Context, env *Env, a jidArgs) (*value.Dict, error) {
	entry, err := jobsListJob(ctx, env, a)
	return value.NewDict(a.JID, entry), err
}

func jobsExitSuccess(_ context.Context, env *Env, a jidArgs) (*value.Dict, error) {
	found := value.NewDict()
	return found, a.read(env, func(job *store.Job, returns []wire.Return) {
		for _, minion := range job.Record.Minions {
			if minion != "" {
				found.Set(minion, false)
			}
		}
		for _, ret := range returns {
			found.Set(ret.Minion, ret.Code == 0)
		}
	})
}
