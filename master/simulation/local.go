package simulation

import (
	"context"
	"errors"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/localjobs"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/runners"
)

// dispatcher starts and stops the jobs of a test's runs.
type dispatcher struct{ localjobs.Dispatcher }

func (s *Site) dispatcher(m *master) dispatcher {
	d := localjobs.NewDispatcher(s.Declared)
	d.Service = m.Jobs
	return dispatcher{d}
}

// Abort ends a job. One on the master stops at once.
func (d dispatcher) Abort(tx *store.Tx, jid string) {
	if job := tx.Jobs.Get(jid); job.Record.Spec.Kind == wire.Local {
		d.AbortOnMinions(tx, job)
	} else {
		d.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was cancelled."))
	}
}

// startOnMaster does, or stands in for, a job on the master. What is done for real touches nothing but the simulated store.
func (p *player) startOnMaster(tx *store.Tx, job *store.Job) {
	jid, spec, step := job.Record.JID, &job.Record.Spec, p.stepNames(tx.State, job.Record.Owner)
	if spec.Kind == wire.State {
		p.startTask(tx, job.Record, step)
		return
	}
	var stated *statedReturn
	if step != nil && spec.Call.Fun != orchestrate.SSHRunner {
		stated = p.stated(asked{step: step, call: spec.Call, nests: orchestrate.Begins(spec)})
	}
	env := &runners.Env{Master: p.master.Master, JID: jid, User: spec.User, Effect: job.Effect}
	f := p.master.Functions[spec.Kind][spec.Call.Fun]
	switch builtIn := stated == nil && !p.site.Declared.MayBeCustom(spec.Kind, spec.Call.Fun); {
	case spec.Call.Fun == orchestrate.SSHRunner:
		p.work = append(p.work, func(context.Context) { p.finishAfter(p.overSSH(job.Record, step)) })
	case builtIn && f.Is(fn.Atomic) && (strings.HasPrefix(f.Name, "orch.") || f.Name == "event.send"):
		env.Tx = tx
		result, err := f.Call(p.tasks.Context(), env, spec.Call.Arguments())
		p.conclude(jid, result, err, nil)
	case builtIn && (orchestrate.Begins(spec) || isSelfContained(p.site.Host.Env(jid, spec.User), spec.Kind, spec.Call)):
		p.work = append(p.work, func(ctx context.Context) {
			result, err := f.Call(ctx, env, spec.Call.Arguments())
			p.conclude(jid, result, err, nil)
		})
	default:
		p.finishAfter(stated.verdict(jid, "", spec.Call), stated)
	}
}

func (p *player) startTask(tx *store.Tx, job *record.Job, step []string) {
	task := orchestrate.TaskOf(tx.State, job)
	if task == nil {
		return
	}
	var stated *statedReturn
	if name, args := task.Stated(); name != "" {
		stated = p.stated(asked{step: step, call: wire.Call{Fun: name, Kwargs: args}, isState: args != nil})
	}
	p.work = append(p.work, func(ctx context.Context) {
		var result any
		env, err := p.envOf(ctx, task.Run)
		if err == nil {
			result, err = task.DoAsStated(ctx, *env, stated.stateResult())
		}
		p.conclude(job.JID, result, err, stated)
	})
}

// envOf returns the environment of a run's tasks, whose pillar is compiled once.
func (p *player) envOf(ctx context.Context, run *record.Run) (_ *runtime.Env, err error) {
	if p.envs[run.JID] == nil {
		p.envs[run.JID], err = p.master.RunEnv(ctx, run)
	}
	return p.envs[run.JID], err
}

func (p *player) conclude(jid string, result any, err error, stated *statedReturn) {
	if !errors.Is(err, runners.ErrHandedOver) {
		p.finishAfter(wire.ReturnOf(jid, fn.Conclude(result, err)), stated)
	}
}

func (p *player) finishAfter(ret *wire.Return, stated *statedReturn) {
	p.master.Store.Go(func(tx *store.Tx) {
		p.after(tx, stated, func(tx *store.Tx) { p.master.Jobs.Finish(tx, ret) })
	})
}
