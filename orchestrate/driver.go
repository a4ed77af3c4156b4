package orchestrate

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/requisite"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

// Dispatcher starts the jobs of steps, and answers the job of a run.
type Dispatcher interface {
	// Check refuses a job that is known to be wrong before it is sent.
	Check(spec wire.Spec) error
	Start(tx *store.Tx, spec wire.Spec, cause record.Cause, owner record.Owner) (*record.Job, error)
	Finish(tx *store.Tx, ret *wire.Return)
}

// Driver drives the runs of one leader, inside the writer's loop. A step's end, the next step's start and that step's
// job are therefore one commit.
type Driver struct {
	Store *store.Store
	Jobs  Dispatcher
	// MasterID is the key under which results are reported.
	MasterID string
	// Timeout is the time within which a minion must start the job of a step that states none.
	Timeout time.Duration

	runs, listening map[string]*live
}

type live struct {
	*Machine
	effect record.Cause
}

// Observe starts and resumes runs, and tells them of ended jobs and of events.
func (d *Driver) Observe(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		d.runs, d.listening = map[string]*live{}, map[string]*live{}
		for _, jid := range tx.Runs.Keys() {
			d.adopt(tx, tx.Runs.Get(jid))
		}
	case *record.Run:
		d.adopt(tx, tx.Runs.Get(body.JID))
	case *record.JobEnd:
		if run := d.runs[body.Owner.Run]; run != nil {
			d.jobEnded(tx, run, body.Owner.Step)
		}
	}
	if len(d.listening) == 0 {
		return
	}
	if tag := r.Tag(); tag != "" {
		for _, jid := range slices.Sorted(maps.Keys(d.listening)) {
			run := d.listening[jid]
			d.advance(tx, run, run.Saw(r, tag)...)
		}
	}
}

func (d *Driver) adopt(tx *store.Tx, stored *store.Run) {
	steps := tx.Steps(stored)
	run := &live{NewMachine(stored.Record, steps), stored.Effect}
	d.runs[stored.Record.JID] = run
	for _, step := range steps {
		if step != nil {
			d.watchDeadline(step)
		}
	}
	d.advance(tx, run, run.Arm(-1)...)
}

func (d *Driver) watchDeadline(step *record.Step) {
	if step.Deadline == 0 || step.Result != nil {
		return
	}
	jid, i := step.Run, step.Index
	d.Store.At(step.Deadline+1, func(tx *store.Tx) {
		if run := d.runs[jid]; run != nil {
			if ended := run.Expire(i, tx.Now); ended != nil {
				d.advance(tx, run, ended)
			} else {
				d.watchDeadline(run.steps[i]) // the clock was set back
			}
		}
	})
}

func (d *Driver) jobEnded(tx *store.Tx, run *live, i int) {
	step := run.steps[i]
	if step.Result != nil || slices.ContainsFunc(step.Jobs, func(jid string) bool { return tx.Jobs.Get(jid) != nil }) {
		return
	}
	returns := make([][]*wire.Return, len(step.Jobs))
	for j, jid := range step.Jobs {
		returns[j] = tx.Returns(tx.Job(jid))
	}
	d.advance(tx, run, run.Judge(i, returns, tx.Now))
}

func (d *Driver) store(tx *store.Tx, run *live, steps ...*record.Step) {
	for _, step := range steps {
		tx.Append(run.effect, step)
		run.Apply(step)
	}
}

// advance stores changed steps, starts every step whose turn has come, and ends the run after its last.
func (d *Driver) advance(tx *store.Tx, run *live, changed ...*record.Step) {
	d.store(tx, run, changed...)
	for move, ok := run.Next(tx.Now); ok; move, ok = run.Next(tx.Now) {
		d.start(tx, run, move)
		d.store(tx, run, move.Step)
		d.store(tx, run, run.Arm(move.Step.Index)...)
		d.watchDeadline(move.Step)
	}
	jid := run.run.JID
	if delete(d.listening, jid); run.Done() {
		d.finish(tx, run)
	} else if run.Listening() {
		d.listening[jid] = run
	}
}

func (d *Driver) start(tx *store.Tx, run *live, move Move) {
	step := move.Step
	for _, spec := range move.Jobs {
		spec.TTL = cmp.Or(spec.TTL, d.Timeout)
		var job *record.Job
		err := d.Jobs.Check(spec)
		if err == nil {
			job, err = d.Jobs.Start(tx, spec, run.effect, record.Owner{Run: step.Run, Step: step.Index})
		}
		if err != nil {
			End(step, requisite.Resultf(requisite.Failed, "%v", run.run.Plan[step.Index].Chunk.Origin.Errorf("%w", err)), tx.Now)
			return
		}
		step.Jobs = append(step.Jobs, job.JID)
	}
}

func (d *Driver) finish(tx *store.Tx, run *live) {
	jid := run.run.JID
	report, ok := run.run.Plan.Report(run.order.Results())
	status, code := "succeeded", 0
	if !ok {
		status, code = "failed", 1
	}
	delete(d.runs, jid)
	tx.Append(run.effect, &record.RunEnd{JID: jid, Status: status})
	d.Jobs.Finish(tx, wire.ReturnOf(jid, fn.Outcome{Result: Report(d.MasterID, report, code), Code: code}))
}

// Report wraps a run's results, or the list of reasons why it has none, as Salt does.
func Report(masterID string, results any, code int) *value.Dict {
	return value.NewDict("data", value.NewDict(masterID, results), "outputter", "highstate", "retcode", code)
}
