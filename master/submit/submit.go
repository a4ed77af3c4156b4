// Package submit starts jobs and waits for their verdicts.
package submit

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

// Service starts jobs for callers. It calls catchUp to have this member fold all that the leader has committed.
type Service struct {
	store     *store.Store
	jobs      *jobs.Service
	functions *runners.Master
	catchUp   func(context.Context) error
}

// New returns the service for one term.
func New(st *store.Store, jobService *jobs.Service, functions *runners.Master, catchUp func(context.Context) error) *Service {
	return &Service{store: st, jobs: jobService, functions: functions, catchUp: catchUp}
}

// Submit starts an operator's job. A request that is repeated gets the job that it started before.
func (s *Service) Submit(_ context.Context, caller wire.Caller, order wire.Order) (wire.Started, error) {
	if !caller.IsOperator() {
		return wire.Started{}, wire.ErrNotAllowed
	}
	return jobs.Decide(s.jobs, func(tx *store.Tx) (wire.Started, error) {
		if sent := tx.LastSent("", order.Number.Epoch); sent.Counter >= order.Number.Counter {
			if job := tx.Job(sent.JID); job != nil {
				return wire.Started{JID: sent.JID, Minions: job.Record.Minions, Unknown: job.Record.Unknown}, nil
			}
			return wire.Started{}, errors.New("the request repeats one whose job is no longer kept")
		}
		job, err := s.jobs.Plan(tx, order.Spec)
		if errors.Is(err, jobs.ErrNoMatch) {
			return wire.Started{}, nil
		} else if err != nil {
			return wire.Started{}, err
		}
		tx.AppendRecord(&record.Record{Number: order.Number, Cause: tx.CauseOf(caller, order.Parent), Body: job})
		return wire.Started{JID: job.JID, Minions: job.Minions, Unknown: job.Unknown}, nil
	}, &order.Spec)
}

// Preview returns the minions that a job would go to.
func (s *Service) Preview(_ context.Context, spec wire.Spec) (minions []string, err error) {
	s.jobs.Resolve(&spec)
	stopped := s.store.View(func(state *store.State) { minions, err = s.jobs.Targets(state, spec) })
	return minions, errors.Join(stopped, err)
}

// Await returns a job's next verdicts, and waits for some if there are none yet.
func (s *Service) Await(ctx context.Context, progress wire.Progress) (wire.Verdicts, error) {
	next, job, err := s.jobs.Await(ctx, progress, wire.PollTimeout)
	if errors.Is(err, jobs.UnknownJob(progress.JID)) { // it may have been started through another member
		if err = s.catchUp(ctx); err == nil {
			next, job, err = s.jobs.Await(ctx, progress, wire.PollTimeout)
		}
	}
	if err == nil && !s.reveals(&job.Spec) {
		for i := range next.Returns {
			next.Returns[i].Value.V = value.Mask(next.Returns[i].Value.V)
		}
	}
	return next, err
}

// reveals reports whether a job's caller asked for pillar.
func (s *Service) reveals(spec *wire.Spec) bool {
	if spec.Kind == wire.Local {
		f := s.functions.Host.Functions[spec.Call.Fun]
		return f != nil && f.Is(fn.Reveals)
	}
	f := s.functions.Functions[spec.Kind][spec.Call.Fun]
	return f != nil && f.Is(fn.Reveals)
}
