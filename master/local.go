package master

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/runners"
)

// dispatcher is what the reactor and runs start jobs through.
type dispatcher struct {
	*jobs.Service
	master *runners.Master
}

func (m *master) dispatcher() dispatcher { return dispatcher{m.Jobs, m.Master} }

// Check refuses a call of a master's function that does not bind, and event text in a minion's command line. A
// minion may have functions of its own, so anything else about its jobs is for it to judge.
func (d dispatcher) Check(spec wire.Spec) error {
	args := spec.Call.Arguments()
	if spec.Kind != wire.Local {
		if d.master.MayBeCustom(spec.Kind, spec.Call.Fun) {
			return nil
		}
		f, err := d.master.Functions[spec.Kind].Find(spec.Call.Fun)
		if err != nil {
			return err
		}
		return f.Check(args)
	}
	if f := d.master.Host.Functions[spec.Call.Fun]; f != nil {
		if err := f.Check(args); errors.Is(err, fn.ErrUnquoted) {
			return err
		}
	}
	return nil
}

// Params returns the parameters of a built-in function, and nil for any other.
func (d dispatcher) Params(kind wire.Kind, name string) []fn.Param {
	if f := d.master.Host.Functions[name]; f != nil && kind == wire.Local {
		return f.Params()
	} else if f := d.master.Functions[kind][name]; f != nil {
		return f.Params()
	}
	return nil
}

// Binder returns what binds arguments to a built-in function. What may be a custom one takes any.
func (d dispatcher) Binder(kind wire.Kind, name string) (func(fn.Args) error, error) {
	if kind == wire.Local && d.master.Host.Python.Claims("modules", name) || kind != wire.Local && d.master.MayBeCustom(kind, name) {
		return func(fn.Args) error { return nil }, nil
	}
	if kind == wire.Local {
		f, err := d.master.Host.Functions.Find(name)
		return f.Check, err
	}
	f, err := d.master.Functions[kind].Find(name)
	return f.Check, err
}

// localJobs runs the jobs that run on the master. Its fields belong to the writer's loop.
type localJobs struct {
	dispatcher
	// ctx ends when the master stops leading.
	ctx context.Context
	// running holds what stops each job that has a goroutine.
	running map[string]context.CancelFunc
	// pillars holds, by run, the environment of its states, so that pillar is not compiled for each.
	pillars map[string]*runEnv
	slots   localSlots
}

type runEnv struct {
	mu  sync.Mutex
	env *modules.Env
}

// observe starts jobs, and deals with those that an earlier leader left.
func (l *localJobs) observe(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Job:
		if job := tx.Jobs.Get(body.JID); job != nil && body.Spec.Kind != wire.Local && len(job.Turns) > 0 {
			l.start(tx, job, l.slots.place(tx, job, r.Cause.Seq))
		}
	case *record.JobEnd:
		l.stop(tx, body.JID)
		delete(l.running, body.JID)
		if body.Where != wire.Local {
			l.slots.forget(tx.Job(body.JID))
		}
	case *record.RunEnd:
		delete(l.pillars, body.JID)
	case *record.Lead:
		l.resume(tx)
	}
}

func (l *localJobs) resume(tx *store.Tx) {
	handedOver := map[string]bool{}
	for _, run := range tx.Runs.All() {
		handedOver[run.Job] = true
	}
	for _, jid := range tx.Jobs.Keys() {
		switch job := tx.Jobs.Get(jid); {
		case job.Record.Spec.Kind == wire.Local:
		case handedOver[jid]:
			l.slots.place(tx, job, 0)
		case job.Waiting || l.repeatable(tx, job.Record):
			l.start(tx, job, l.slots.place(tx, job, 0))
		default:
			l.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was interrupted: the master stopped while it ran, and its effect is unknown."))
		}
	}
}

func (l *localJobs) repeatable(tx *store.Tx, job *record.Job) bool {
	if job.Spec.Kind == wire.State {
		chore := orchestrate.ChoreOf(tx.State, job)
		return chore != nil && chore.Repeatable(l.master.Host)
	}
	f := l.master.Functions[job.Spec.Kind][job.Spec.Call.Fun]
	return f != nil && f.Is(fn.Repeatable) && !l.master.MayBeCustom(job.Spec.Kind, job.Spec.Call.Fun)
}

// stop cancels a job's goroutine and the jobs that it started, and reports whether it has one.
func (l *localJobs) stop(tx *store.Tx, jid string) bool {
	cancel := l.running[jid]
	if cancel == nil {
		return false
	}
	cancel()
	var inner []string
	for id, job := range tx.Jobs.All() {
		if job.Record.Owner == orchestrate.Within(jid) {
			inner = append(inner, id)
		}
	}
	slices.Sort(inner)
	for _, id := range inner {
		orchestrate.Abort(tx, l, id, tx.Job(jid).Record.Spec.User)
	}
	return true
}

func (l *localJobs) start(tx *store.Tx, job *store.Job, place *jobPlace) {
	jid, spec := job.Record.JID, &job.Record.Spec
	env := &runners.Env{Master: l.master, JID: jid, User: spec.User, Effect: job.Effect}
	work := func(ctx context.Context) (any, error) {
		return env.Call(ctx, spec.Kind, spec.Call.Fun, spec.Call.Arguments())
	}
	if spec.Kind == wire.State {
		if chore := orchestrate.ChoreOf(tx.State, job.Record); chore != nil {
			work = l.choreWork(jid, chore)
		}
	} else if f := l.master.Functions[spec.Kind][spec.Call.Fun]; f != nil && f.Is(fn.Atomic) && !l.master.MayBeCustom(spec.Kind, spec.Call.Fun) {
		env.Tx = tx
		if result, err := work(l.ctx); !errors.Is(err, runners.ErrHandedOver) {
			l.Finish(tx, localVerdict(jid, result, err))
		}
		return
	}
	if place.pool == l.slots.reactions || !l.onlyReads(spec) {
		place.own = place.pool.Request(place.outer)
	}
	if !place.own.Held() && !tx.Inherited(job) {
		tx.Append(record.Cause{}, &record.JobWait{JID: jid, Waiting: true})
	}
	ctx, cancel := context.WithCancel(l.ctx)
	l.running[jid] = cancel
	slot, waiting := place.own, job.Waiting
	tx.After(func() {
		go func() {
			defer cancel()
			verdict := l.run(ctx, jid, slot, waiting, work)
			if l.ctx.Err() != nil { // the next leader judges what the stop cut off
				return
			}
			l.Store.Go(func(tx *store.Tx) {
				if delete(l.running, jid); verdict != nil {
					l.Finish(tx, verdict)
				}
			})
		}()
	})
}

func (l *localJobs) onlyReads(spec *wire.Spec) bool {
	f := l.master.Functions[spec.Kind][spec.Call.Fun]
	return f != nil && f.Is(fn.ReadOnly) && !l.master.MayBeCustom(spec.Kind, spec.Call.Fun)
}

// run does a job's work once it has its slot. It returns the verdict, or nil if the job was handed over.
func (l *localJobs) run(ctx context.Context, jid string, slot *slots.Slot, waiting bool, work func(context.Context) (any, error)) (verdict *wire.Return) {
	defer slot.Release()
	if err := l.awaitSlot(ctx, jid, slot, waiting); err != nil && waiting {
		return wire.NoReturn(jid, wire.Expired, "The job never started: it was cancelled while it waited for a slot.")
	} else if err != nil {
		return localVerdict(jid, nil, err)
	}
	crash := panics.Contain(func() {
		if result, err := work(slot.Context(ctx)); !errors.Is(err, runners.ErrHandedOver) {
			verdict = localVerdict(jid, result, err)
			verdict.Value.V = l.master.Host.Secrets.Mark(verdict.Value.V)
		}
	})
	if crash != nil {
		return localVerdict(jid, nil, crash)
	}
	return verdict
}

func localVerdict(jid string, result any, err error) *wire.Return {
	outcome := fn.Conclude(result, err)
	if err := value.Storable(outcome.Result); err != nil {
		outcome = fn.Conclude(nil, err)
	}
	return wire.ReturnOf(jid, outcome)
}

func (l *localJobs) choreWork(jid string, chore *orchestrate.Chore) func(context.Context) (any, error) {
	shared := l.pillars[chore.Run.JID]
	if shared == nil {
		shared = &runEnv{}
		l.pillars[chore.Run.JID] = shared
	}
	load := func(ctx context.Context) (_ *modules.Env, err error) {
		shared.mu.Lock()
		defer shared.mu.Unlock()
		if shared.env == nil {
			shared.env, err = l.master.RunEnv(ctx, chore.Run)
		}
		return shared.env, err
	}
	return func(ctx context.Context) (any, error) {
		common, err := load(ctx)
		if err != nil {
			return nil, err
		}
		env := *common
		env.JID = jid
		return chore.Do(ctx, env)
	}
}
