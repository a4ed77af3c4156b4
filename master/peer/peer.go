// Package peer starts the jobs that the options peer and peer_run allow minions, and gives them the returns.
package peer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Service is the master's side of publish.publish and publish.runner.
type Service struct {
	permissions Permissions
	store       *store.Store
	jobs        *jobs.Service
	log         *slog.Logger
}

// New returns the service for one term.
func New(jobService *jobs.Service, log *slog.Logger) (*Service, error) {
	permissions, err := Read(jobService.Config)
	return &Service{permissions: permissions, store: jobService.Store, jobs: jobService, log: log}, err
}

// Publish starts a minion's job. As in Salt, the minion is told only that none was started if that is not allowed or
// has no target; the master's log has the reason.
func (s *Service) Publish(_ context.Context, caller wire.Caller, order wire.PeerOrder) (started wire.Started, err error) {
	if !caller.IsMinion() {
		return started, wire.ErrNotAllowed
	}
	r, err := s.permissions.authorize(caller.Minion(), order)
	if err == nil {
		started, err = s.start(caller, order, r)
	}
	if err != nil && !wire.CutShort(err) {
		s.log.Warn("a minion's job was not published", "minion", caller.Minion(), "function", fmt.Sprintf("%.80s", order.Fun), "cause", err)
	}
	if errors.Is(err, errDenied) || errors.Is(err, jobs.ErrNoMatch) {
		return wire.Started{}, nil
	}
	return started, err
}

// start checks the targets and stores the job in one commit, so that no key or grain can change between the two.
func (s *Service) start(caller wire.Caller, order wire.PeerOrder, r request) (wire.Started, error) {
	limits := jobs.Limits(r.within)
	return jobs.Decide(s.jobs, func(tx *store.Tx) (none wire.Started, err error) {
		if err := tx.CheckMinion(caller); err != nil {
			return none, err
		}
		if sent := tx.LastSent(caller.Minion(), order.Number.Epoch); order.Number != (wire.Number{}) && sent.Counter >= order.Number.Counter {
			if job := tx.Job(sent.JID); job != nil {
				return wire.Started{JID: sent.JID, Minions: job.Record.Minions}, nil
			}
			return none, errors.New("the request repeats one whose job is no longer kept")
		}
		if full := s.store.Full(); full != nil {
			return none, full
		}
		if !r.anywhere {
			if within, err := s.jobs.Within(tx.State, r.spec, limits); err != nil {
				return none, err
			} else if !within {
				return none, fmt.Errorf("the target %w by peer", errDenied)
			}
		}
		job, err := s.jobs.Plan(tx, r.spec)
		if err != nil {
			return none, err
		}
		tx.AppendRecord(&record.Record{Sender: caller.Minion(), Number: order.Number, Cause: tx.CauseOf(caller, order.Parent), Body: job})
		return wire.Started{JID: job.JID, Minions: job.Minions}, nil
	}, append(limits, &r.spec)...)
}

// Await returns the next verdicts of a job that the caller has published, and waits for some if there are none yet.
func (s *Service) Await(ctx context.Context, caller wire.Caller, progress wire.Progress) (wire.Verdicts, error) {
	return s.await(ctx, caller, progress, wire.PollTimeout)
}

func (s *Service) await(ctx context.Context, caller wire.Caller, progress wire.Progress, timeout time.Duration) (wire.Verdicts, error) {
	var refusal error
	err := s.store.View(func(state *store.State) {
		if refusal = state.CheckMinion(caller); refusal != nil {
			return
		}
		job := state.Job(progress.JID)
		if job == nil || job.Record.Spec.User != userOf(caller.Minion()) || job.Record.Spec.Options.Str("id") != caller.Minion() {
			refusal = jobs.UnknownJob(progress.JID)
		}
	})
	if err := errors.Join(err, refusal); err != nil {
		return wire.Verdicts{}, err
	}
	next, _, err := s.jobs.Await(ctx, progress, timeout)
	for i := range next.Returns {
		next.Returns[i].Value.V = value.Mask(next.Returns[i].Value.V)
	}
	return next, err
}

// Returns gives the returns that a job of the caller's has so far. Any other job is a jobs.UnknownJob.
func (s *Service) Returns(ctx context.Context, caller wire.Caller, jid string) ([]wire.Return, error) {
	return s.collect(ctx, caller, jid, time.Now())
}

// Run publishes a job, and gives the returns that it has at its end or its timeout. A runner is waited for until the
// context ends, and has one return. There are none if no job was started.
func (s *Service) Run(ctx context.Context, caller wire.Caller, order wire.PeerOrder) ([]wire.Return, error) {
	started, err := s.Publish(ctx, caller, order)
	if err != nil || started.JID == "" {
		return nil, err
	}
	wait := timeoutOf(order)
	if order.Runner {
		wait = 24 * time.Hour
	}
	return s.collect(ctx, caller, started.JID, time.Now().Add(wait))
}

func (s *Service) collect(ctx context.Context, caller wire.Caller, jid string, until time.Time) (all []wire.Return, err error) {
	for {
		next, err := s.await(ctx, caller, wire.Progress{JID: jid, Have: len(all)}, time.Until(until))
		if err != nil {
			return nil, err
		}
		all = append(all, next.Returns...)
		if next.Ended || len(next.Returns) == 0 {
			return slices.DeleteFunc(all, func(r wire.Return) bool { return r.Verdict != wire.Returned && r.Minion != "" }), nil
		}
	}
}
