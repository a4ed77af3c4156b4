package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// seenJob is a job of a step, with the minions that have begun it.
type seenJob struct {
	spec    wire.Spec
	minions []string
}

// noteJob keeps a job if it is a step's work. Guards and checks are not.
func (p *player) noteJob(s *store.State, job *record.Job) {
	seen := &seenJob{spec: job.Spec}
	p.jobs[job.JID] = seen
	if job.Spec.Kind == wire.State {
		task := orchestrate.TaskOf(s, job)
		if task == nil {
			return
		}
		if seen.spec.Call.Fun, seen.spec.Call.Kwargs = task.Stated(); seen.spec.Call.Kwargs == nil {
			return
		}
		seen.spec.Call.Args = nil
	}
	step := record.Owner{Run: job.Owner.Run, Step: job.Owner.Step}
	p.jobsOf[step] = append(p.jobsOf[step], seen)
}

// stepNames returns what a test may call the step that owns a job, and nil if none does.
func (p *player) stepNames(s *store.State, owner record.Owner) []string {
	run := s.Runs.Get(owner.Run)
	if !isStep(owner) || run == nil {
		return nil
	}
	chunk := &run.Record.Plan[run.PlanIndex(owner.Step)].Chunk
	id := value.Str(chunk.ID.V)
	names := []string{id, id + "/" + value.Str(chunk.Name())}
	if step := s.Step(owner.Run, owner.Step); step != nil && step.Child != nil {
		names = append(names, id+"/"+strconv.Itoa(step.Child.Index))
	}
	return names
}

func (j *seenJob) describe() *value.Dict {
	args := j.spec.Call.Arguments()
	job := value.NewDict("type", string(j.spec.Kind), "fun", j.spec.Call.Fun, "arg", value.NewList(args.Positional...), "kwarg", args.Keywords.Clone())
	if j.spec.Kind == wire.Local {
		job.Update(value.NewDict("tgt", j.spec.Target.V, "tgt_type", j.spec.TargetType))
	}
	job.Set("minions", value.Strings(slices.Sorted(slices.Values(j.minions))))
	return job
}

// describe returns how the run stands, in the shape of what a test expects. Secrets are masked.
func (p *player) describe() (run *value.Dict, err error) {
	failure := p.master.Store.View(func(s *store.State) {
		var view wire.RunView
		if view, err = orchestrate.Show(s, wire.RunQuery{JID: p.jid}); err != nil {
			return
		}
		run = value.NewDict("status", view.Status, "steps", p.describeSteps(s, view))
		if len(view.Steps) == 0 && view.Status == record.RunFailed {
			run.Set("error", strings.Join(view.Notes, "\n"))
		}
		run = value.Mask(run).(*value.Dict)
	})
	return run, cmp.Or(failure, err)
}

func (p *player) describeSteps(s *store.State, run wire.RunView) *value.Dict {
	steps := value.NewDict()
	for _, view := range run.Steps {
		for _, view := range append([]wire.StepView{view}, view.Items...) {
			steps.Set(view.Address, p.describeStep(s, run.JID, view))
		}
	}
	return steps
}

// jobsOfStep returns a step's jobs, or with for_each those of its children.
func (p *player) jobsOfStep(jid string, view wire.StepView) (jobs []*seenJob) {
	if view.Item != nil && view.Started == 0 { // it has no index of its own yet
		return nil
	}
	jobs = slices.Clone(p.jobsOf[record.Owner{Run: jid, Step: view.Index}])
	for _, child := range view.Items {
		jobs = append(jobs, p.jobsOfStep(jid, child)...)
	}
	return jobs
}

func (p *player) describeStep(s *store.State, jid string, view wire.StepView) *value.Dict {
	jobs, nested := value.NewList(), value.NewDict()
	var minions []string
	for _, job := range p.jobsOfStep(jid, view) {
		jobs.Items, minions = append(jobs.Items, job.describe()), append(minions, job.minions...)
	}
	slices.Sort(minions)
	if view.Started != 0 && view.Result == nil { // Show has gone by the real clock
		view.Elapsed = time.Duration(p.master.Store.Now()-view.Started) * time.Microsecond
	}
	step := value.NewDict("status", view.Status, "minions", value.Strings(slices.Compact(minions)), "jobs", jobs, "attempts", view.Attempt,
		"duration", view.Elapsed.Seconds(), "comment", view.Result.Str("comment"), "changes", view.Result.Dict("changes").Clone())
	if view.WaitsFor != "" && view.Items == nil {
		step.Set("waits_for", view.WaitsFor)
	}
	for _, jid := range view.Runs {
		if run, err := orchestrate.Show(s, wire.RunQuery{JID: jid}); err == nil {
			nested.Update(p.describeSteps(s, run))
		}
	}
	if nested.Len() > 0 {
		step.Set("steps", nested)
	}
	return step
}
