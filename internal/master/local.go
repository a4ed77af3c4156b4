package master

import (
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/jobs"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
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

// observeLocal runs the jobs that run on the master, and deals with those that an earlier leader left.
func (m *master) observeLocal(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Job:
		if job := tx.Jobs.Get(body.JID); job != nil && body.Spec.Kind != wire.Local {
			m.runLocal(tx, job)
		}
	case *record.Lead:
		for _, jid := range tx.Jobs.Keys() {
			job := tx.Jobs.Get(jid)
			spec := &job.Record.Spec
			if spec.Kind == wire.Local || tx.Runs.Get(jid) != nil {
				continue
			}
			if f := m.Functions[spec.Kind][spec.Call.Fun]; f != nil && f.Is(fn.Repeatable) {
				m.runLocal(tx, job)
			} else {
				m.Jobs.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was interrupted: the master stopped while it ran, and its effect is unknown."))
			}
		}
	}
}

func (m *master) runLocal(tx *store.Tx, job *store.Job) {
	spec := &job.Record.Spec
	env := &runners.Env{Master: m.Master, JID: job.Record.JID, User: spec.User, Effect: job.Effect}
	run := func() *wire.Return {
		result, err := env.Call(m.ctx, spec.Kind, spec.Call.Fun, spec.Call.Arguments())
		if errors.Is(err, runners.ErrHandedOver) || err != nil && env.Tx == nil && m.ctx.Err() != nil {
			return nil
		}
		outcome := fn.Conclude(result, err)
		if err := value.Storable(outcome.Result); err != nil {
			outcome = fn.Conclude(nil, err)
		}
		return wire.ReturnOf(env.JID, outcome)
	}
	if f := m.Functions[spec.Kind][spec.Call.Fun]; f != nil && f.Is(fn.Atomic) {
		env.Tx = tx
		m.Jobs.Finish(tx, run())
		return
	}
	tx.After(func() {
		go func() {
			if ret := run(); ret != nil {
				m.Store.Go(func(tx *store.Tx) { m.Jobs.Finish(tx, ret) })
			}
		}()
	})
}
