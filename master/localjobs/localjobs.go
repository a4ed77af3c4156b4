// Package localjobs runs the jobs that run on the master: runners, wheel functions and the states of orchestrations.
package localjobs

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/stack"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/runners"
)

// Service runs the jobs that run on the master. Its fields belong to the writer's loop.
type Service struct {
	Dispatcher
	tasks *tasks.Group
	// running holds what stops each job that has a goroutine.
	running map[string]context.CancelFunc
	// pillars holds, by run, the environment of its states, so that pillar is not compiled for each.
	pillars map[string]*runEnv
	slots   localSlots
	// held has the jobs that wait for the end of a pause, and have no goroutine.
	held map[string]bool
	// paused is set while any pause exists. It alone is read outside the writer's loop.
	paused atomic.Bool
}

// New returns the service for one term.
func New(master *runners.Master, group *tasks.Group) *Service {
	return &Service{
		Dispatcher: NewDispatcher(master), tasks: group, slots: newLocalSlots(master.Config),
		running: map[string]context.CancelFunc{}, pillars: map[string]*runEnv{}, held: map[string]bool{},
	}
}

type runEnv struct {
	mu  sync.Mutex
	env *runtime.Env
}

// Observe starts jobs, and deals with those that an earlier leader left.
func (s *Service) Observe(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Job:
		if job := tx.Jobs.Get(body.JID); job != nil && body.Spec.Kind != wire.Local && len(job.Turns) > 0 {
			s.start(tx, job, s.slots.place(tx, job, r.Cause.Seq))
		}
	case *record.JobEnd:
		s.stop(tx, body.JID)
		delete(s.running, body.JID)
		delete(s.held, body.JID)
		if body.Where != wire.Local {
			s.slots.forget(tx.Job(body.JID))
		}
	case *record.JobCancel:
		orchestrate.Abort(tx, s, body.JID, reactions.User)
	case *record.PauseBegin:
		s.paused.Store(true)
		if body.Mute {
			cancelMuted(tx)
		}
	case *record.PauseEnd:
		s.paused.Store(tx.Pauses.Len() > 0)
		s.pauseEnded(tx, body)
	case *record.RunEnd:
		delete(s.pillars, body.JID)
	case *record.Lead:
		s.paused.Store(tx.Pauses.Len() > 0)
		s.resume(tx)
		s.abortCancelled(tx)
	}
}

func (s *Service) resume(tx *store.Tx) {
	handedOver := map[string]bool{}
	for _, run := range tx.Runs.All() {
		handedOver[run.Job] = true
	}
	for _, jid := range tx.Jobs.Keys() {
		switch job := tx.Jobs.Get(jid); {
		case job.Record.Spec.Kind == wire.Local:
		case handedOver[jid]:
			s.slots.place(tx, job, 0)
		case job.Waiting || s.repeatable(tx, job.Record):
			s.start(tx, job, s.slots.place(tx, job, 0))
		default:
			s.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was interrupted: the master stopped while it ran, and its effect is unknown."))
		}
	}
}

func (s *Service) repeatable(tx *store.Tx, job *record.Job) bool {
	if job.Spec.Kind == wire.State {
		step := orchestrate.TaskOf(tx.State, job)
		return step != nil && step.Repeatable(s.master.Host)
	}
	f := s.master.BuiltIn(job.Spec.Kind, job.Spec.Call.Fun)
	return f != nil && (f.Is(fn.Repeatable) || runners.IsRepeatableCall(job.Spec.Call))
}

// stop cancels a job's goroutine and the jobs that it started, and reports whether it has one.
func (s *Service) stop(tx *store.Tx, jid string) bool {
	cancel := s.running[jid]
	if cancel == nil {
		return false
	}
	cancel()
	for _, id := range tx.Jobs.OwnedBy(jid) {
		if job := tx.Jobs.Get(id); job != nil && job.Record.Owner == orchestrate.Within(jid) {
			orchestrate.Abort(tx, s, id, tx.Job(jid).Record.Spec.User)
		}
	}
	return true
}

func (s *Service) start(tx *store.Tx, job *store.Job, place *jobPlace) {
	jid, spec := job.Record.JID, &job.Record.Spec
	env := &runners.Env{Master: s.master, JID: jid, User: spec.User, Job: job.Record, Effect: job.Effect}
	work := func(ctx context.Context) (any, error) {
		return env.Call(ctx, spec.Kind, spec.Call.Fun, spec.Call.Arguments())
	}
	if spec.Kind == wire.State {
		if step := orchestrate.TaskOf(tx.State, job.Record); step != nil {
			work = s.stepWork(jid, step)
		}
	} else if f := s.master.BuiltIn(spec.Kind, spec.Call.Fun); f != nil && f.Is(fn.Atomic) {
		env.Tx = tx
		if result, err := work(s.tasks.Context()); !errors.Is(err, runners.ErrHandedOver) {
			s.Finish(tx, localVerdict(jid, result, err))
		}
		return
	}
	if place.pool == s.slots.reactions || !s.onlyReads(spec) {
		place.own = place.pool.Request(place.outer)
	}
	if !place.own.Held() && !tx.Inherited(job) {
		tx.Append(record.Cause{}, &record.JobWait{JID: jid, Waiting: true})
	}
	ctx, cancel := context.WithCancel(s.tasks.Context())
	s.running[jid] = cancel
	turn := turn{jid: jid, slot: place.own, waiting: job.Waiting, rendersRun: orchestrate.Begins(spec) && s.repeatable(tx, job.Record)}
	tx.After(func() {
		env.Committed = time.Now()
		s.tasks.Go("local job", func() {
			defer cancel()
			verdict, held := s.run(ctx, turn, work)
			if s.tasks.Context().Err() != nil { // the next leader decides on the jobs that were interrupted
				return
			}
			s.Store.Go(func(tx *store.Tx) {
				delete(s.running, jid)
				if held {
					s.startUnlessHeld(tx, jid)
				} else if verdict != nil {
					s.Finish(tx, verdict)
				}
			})
		})
	})
}

func (s *Service) onlyReads(spec *wire.Spec) bool {
	f := s.master.BuiltIn(spec.Kind, spec.Call.Fun)
	return f != nil && f.Is(fn.ReadOnly)
}

// run does a job's work once it has its slot. It returns the verdict, or nil if the job was handed over or is held.
func (s *Service) run(ctx context.Context, turn turn, work func(context.Context) (any, error)) (verdict *wire.Return, held bool) {
	jid, slot := turn.jid, turn.slot
	defer slot.Release()
	if err := s.awaitSlot(ctx, turn); errors.Is(err, errHeld) {
		return nil, true
	} else if err != nil && turn.waiting {
		return wire.NoReturn(jid, wire.Expired, "The job never started: it was cancelled while it waited for a slot."), false
	} else if err != nil {
		return localVerdict(jid, nil, err), false
	}
	stack.Grow()
	crash := panics.Contain(func() {
		if result, err := work(slot.Context(ctx)); !errors.Is(err, runners.ErrHandedOver) {
			verdict = localVerdict(jid, result, err)
			verdict.Value.V = s.master.Host.Secrets.Mark(verdict.Value.V)
		}
	})
	if crash != nil {
		return localVerdict(jid, nil, crash), false
	}
	return verdict, false
}

func localVerdict(jid string, result any, err error) *wire.Return {
	outcome := fn.Conclude(result, err)
	if err := value.Storable(outcome.Result); err != nil {
		outcome = fn.Conclude(nil, err)
	}
	return wire.ReturnOf(jid, outcome)
}

func (s *Service) stepWork(jid string, step *orchestrate.Task) func(context.Context) (any, error) {
	shared := s.pillars[step.Run.JID]
	if shared == nil {
		shared = &runEnv{}
		s.pillars[step.Run.JID] = shared
	}
	load := func(ctx context.Context) (_ *runtime.Env, err error) {
		shared.mu.Lock()
		defer shared.mu.Unlock()
		if shared.env == nil {
			shared.env, err = s.master.RunEnv(ctx, step.Run)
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
		return step.Do(ctx, env)
	}
}

// ReloadPillar has a run's pillar compiled again after a step that asks for that.
func (s *Service) ReloadPillar(tx *store.Tx, r *record.Record) {
	if step, ok := r.Body.(*record.Step); ok && step.Result != nil && !step.Result.Failed() {
		if run := tx.Runs.Get(step.Run); run != nil && value.Truth(run.Record.Plan[step.PlanIndex()].Chunk.Args.Get("reload_pillar")) {
			delete(s.pillars, step.Run)
		}
	}
}
