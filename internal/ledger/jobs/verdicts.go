package jobs

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Answer returns the record of a verdict, for the caller to append at once. It returns nil if the job was not sent to
// that minion, or already has its verdict. Only "lost" gives way to a later one.
func Answer(tx *store.Tx, ret *wire.Return) *record.Record {
	job := tx.Job(ret.JID)
	if job == nil {
		return nil
	}
	if job.Turns[ret.Minion] == nil {
		if earlier := tx.Return(ret.JID, ret.Minion); earlier == nil || earlier.Verdict != wire.Lost {
			return nil
		}
	}
	return returnRecord(job, ret)
}

func returnRecord(job *store.Job, ret *wire.Return) *record.Record {
	spec := &job.Record.Spec
	body := &record.Return{Return: *ret, Where: spec.Kind, Call: spec.Call, User: spec.User}
	if metadata, ok := spec.Options.Lookup("metadata"); ok {
		body.Extra = value.NewDict("metadata", metadata)
	}
	return &record.Record{Cause: job.Effect, Body: body}
}

// Finish gives a job on the master its verdict, unless it has one. A result that cannot be stored fails the job.
// The references stand for parts of that result.
func (*Service) Finish(tx *store.Tx, ret *wire.Return, references ...record.Reference) {
	r := Answer(tx, ret)
	if r == nil {
		return
	}
	r.Body.(*record.Return).References = references
	if err := tx.TryAppend(r.Cause, r.Body); err != nil {
		tx.AppendRecord(Answer(tx, wire.NoReturn(ret.JID, ret.Verdict, err.Error())))
	}
}

// The reasons for which a job is taken from targets that are still to have it. Stored verdicts have them, so they never change.
const (
	whyHalted            = "an earlier minion of the batch failed"
	whyReactionCancelled = "its reaction was cancelled"
	whyRunCancelled      = "its run was cancelled"
	whyStepStopped       = "its step was stopped"
)

func neverStarted(why string) string { return "The job never started: " + why + "." }

// NotReached reports whether a verdict is "expired" because the job was stopped first, and not because the time was up.
func NotReached(ret *wire.Return) bool {
	text, _ := value.String(ret.Value.V)
	return ret.Verdict == wire.Expired && slices.ContainsFunc([]string{whyHalted, whyReactionCancelled, whyRunCancelled, whyStepStopped},
		func(why string) bool { return strings.HasSuffix(text, neverStarted(why)) })
}

// GiveUp ends a job for a target that has no verdict: as expired if it cannot have the job, and else as lost.
func (s *Service) GiveUp(tx *store.Tx, job *store.Job, minion, why string) {
	if s.Sent(job, minion) {
		Lose(tx, job, minion, why)
	} else {
		judge(tx, job, minion, wire.Expired, neverStarted(why))
	}
}

// Lose ends a job as lost for a target that has no verdict.
func Lose(tx *store.Tx, job *store.Job, minion, why string) {
	judge(tx, job, minion, wire.Lost, "The job is lost, and may have run: "+why+".")
}

func judge(tx *store.Tx, job *store.Job, minion string, verdict wire.Verdict, why string) {
	ret := wire.Unanswered(job.Record.JID, verdict, why)
	ret.Minion = minion
	tx.AppendRecord(returnRecord(job, ret))
}

// Observe sends new jobs, and ends those whose targets have all answered.
func (s *Service) Observe(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		s.resume(tx)
	case *record.Job:
		if job := tx.Jobs.Get(body.JID); job != nil && body.Spec.Kind == wire.Local {
			s.listOpen(job)
			s.review(tx, body.JID)
		}
	case *record.JobHold:
		s.review(tx, body.JID)
	case *record.Return:
		s.open.remove(body.Return.Minion, body.Return.JID)
		s.answered(tx, body.Return.JID)
		s.endKilled(tx, body)
	case *record.JobEnd:
		delete(s.contacts, body.JID)
		delete(s.rejoined, body.JID)
		delete(s.halted, body.JID)
	case *record.Key:
		if body.State == record.Accepted && wire.IsSaltKey(body.Public) {
			s.becameSalt(tx, body.ID)
		}
		if body.State == record.Accepted || body.State == record.Pending {
			return
		}
		for job := range s.open.of(tx.State, body.ID, "") {
			if job.Turns[body.ID] != nil || slices.Contains(job.Queue, body.ID) {
				s.GiveUp(tx, job, body.ID, "the minion's key was "+string(body.State))
			}
		}
	}
}

func (s *Service) answered(tx *store.Tx, jid string) {
	job := tx.Jobs.Get(jid)
	if job == nil {
		return
	}
	tx.After(func() { s.wake(jid) })
	if job.Halted && !s.halted[jid] {
		s.halt(tx, job)
	}
	if !job.Done() {
		s.reviewNewTurns(tx, job)
		return
	}
	tx.Append(job.Effect, &record.JobEnd{JID: jid, Where: job.Record.Spec.Kind, Owner: job.Record.Owner, Missing: maps.Clone(job.Missing)})
	s.forgetReview(jid)
}

// halt ends a job for the targets whose turn has not begun. It gives no turn afterwards, so once is enough.
func (s *Service) halt(tx *store.Tx, job *store.Job) {
	for _, minion := range job.NotBegun(tx.Now) {
		s.GiveUp(tx, job, minion, whyHalted)
	}
	if s.halted == nil {
		s.halted = map[string]bool{}
	}
	s.halted[job.Record.JID] = true
}

// Notice is Observe for a follower, which only tells those who await a job.
func (s *Service) Notice(r *record.Record) {
	if answer, ok := r.Body.(*record.Return); ok {
		s.wake(answer.Return.JID)
	}
}

func (s *Service) wake(jid string) {
	s.waitersMu.Lock()
	defer s.waitersMu.Unlock()
	if waiter := s.waiters[jid]; waiter != nil {
		close(waiter)
		delete(s.waiters, jid)
	}
}

func (s *Service) waiter(jid string) <-chan struct{} {
	s.waitersMu.Lock()
	defer s.waitersMu.Unlock()
	if s.waiters == nil {
		s.waiters = map[string]chan struct{}{}
	}
	if s.waiters[jid] == nil {
		s.waiters[jid] = make(chan struct{})
	}
	return s.waiters[jid]
}

// UnknownJob is the error for a job id that the master does not have.
type UnknownJob string

func (u UnknownJob) Error() string { return fmt.Sprintf("there is no job %q", string(u)) }

func (UnknownJob) Unwrap() error { return fs.ErrNotExist }

// Await returns a job's verdicts beyond those that the caller has, as soon as there are any. It returns none if
// the timeout passes first. Secrets are not masked.
func (s *Service) Await(ctx context.Context, progress wire.Progress, timeout time.Duration) (next wire.Verdicts, job *record.Job, err error) {
	const page, pageBytes = 500, 1 << 20
	for {
		var changed <-chan struct{}
		var damage error
		err := s.Store.View(func(state *store.State) {
			found := state.Job(progress.JID)
			if found == nil {
				damage = state.JobDamage(progress.JID)
				return
			}
			job = found.Record
			for i, size := max(progress.Have, 0), 0; i < len(found.Answered) && len(next.Returns) < page && size < pageBytes; i++ {
				ret := state.Return(job.JID, found.Answered[i])
				next.Returns = append(next.Returns, *ret)
				size = size + wire.Size(ret.Value.V)
			}
			next.Ended = progress.Have+len(next.Returns) >= len(job.Minions)
			if !next.Ended {
				changed = s.waiter(job.JID)
			}
		})
		if err == nil && job == nil {
			err = cmp.Or(damage, error(UnknownJob(progress.JID)))
		}
		if err != nil || next.Ended || len(next.Returns) > 0 {
			return next, job, err
		}
		select {
		case <-changed:
		case <-time.After(timeout):
			return next, job, nil
		case <-ctx.Done():
			return next, job, ctx.Err()
		}
	}
}

// Run starts a job from outside the writer's loop, and returns all of its verdicts.
func (s *Service) Run(ctx context.Context, spec wire.Spec, cause record.Cause) ([]wire.Return, error) {
	var job *record.Job
	err := s.Store.Do(func(tx *store.Tx) (err error) {
		job, err = s.Start(tx, spec, cause, record.Owner{})
		return err
	})
	var all []wire.Return
	for next := (wire.Verdicts{}); err == nil && !next.Ended; {
		next, _, err = s.Await(ctx, wire.Progress{JID: job.JID, Have: len(all)}, time.Hour)
		all = append(all, next.Returns...)
	}
	return all, err
}
