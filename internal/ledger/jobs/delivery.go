package jobs

import (
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// reconnectTime is what minions get to find a new leader before their jobs can be lost.
	reconnectTime = 30 * time.Second
	// catchUpJobs is the most jobs in one reply to a minion that asks what it missed.
	catchUpJobs = 1000
	// never is the time of a review that is not needed.
	never = math.MaxInt64
)

// lastReview is what the last review of a job has left.
type lastReview struct {
	// queue is the job's queue as it was then.
	queue []string
	next  int64
	// timer is nil if next is never.
	timer *time.Timer
}

// resume takes over the jobs of an earlier leader, which may have sent Natron's minions any whose turn has begun.
func (s *Service) resume(tx *store.Tx) {
	s.leading.Store(true)
	for _, jid := range tx.Jobs.KeysOnMinions() {
		job := tx.Jobs.Get(jid)
		for minion, turn := range job.Turns {
			sent := turn.From <= tx.Now
			if forSalt(tx, job, minion) {
				sent = job.Sent[minion]
			}
			*s.contactFor(job, minion) = contact{sent: sent, heard: tx.Now + reconnectTime.Microseconds()}
		}
		s.listOpen(job)
		s.review(tx, jid)
	}
}

// review does what is due for each target of a job, and sets the job's timer for what comes next.
func (s *Service) review(tx *store.Tx, jid string) {
	job := tx.Jobs.Get(jid)
	if job == nil {
		return
	}
	s.reviewTurns(tx, job, maps.All(job.Turns), never)
}

// reviewNewTurns is review for the targets that have left a batch's queue since the last.
func (s *Service) reviewNewTurns(tx *store.Tx, job *store.Job) {
	last := s.reviews[job.Record.JID]
	// Turns are given from the front of the queue. A target that ended further back only makes this part longer.
	front := last.queue[:max(0, len(last.queue)-len(job.Queue))]
	if len(front) == 0 {
		return
	}
	s.reviewTurns(tx, job, func(yield func(string, *batch.Turn) bool) {
		for _, minion := range front {
			if turn := job.Turns[minion]; turn != nil && !yield(minion, turn) {
				return
			}
		}
	}, last.next)
}

// reviewTurns is review for some targets. Next is when the others are due.
func (s *Service) reviewTurns(tx *store.Tx, job *store.Job, turns iter.Seq2[string, *batch.Turn], next int64) {
	silence, queue := s.Config.GatherJobTimeout.Microseconds(), job.Queue
	var overdue, unsent []string
	servesSalt := tx.SaltIdentity() != nil
	for minion, turn := range turns {
		contact := s.contactFor(job, minion)
		ask := max(turn.Deadline, contact.heard+silence/2)
		switch {
		case tx.Now < turn.From:
			next = min(next, turn.From)
		case servesSalt && forSalt(tx, job, minion):
			due, send := s.reviewSalt(tx, job, minion)
			if send {
				unsent = append(unsent, minion)
			}
			if due == 0 {
				overdue = append(overdue, minion)
			} else {
				next = min(next, due)
			}
		case tx.Now < turn.Deadline:
			if !contact.offered {
				if tx.Empty() { // a turn that a timer began is fenced too, so that the next leader knows it has
					tx.Append(record.Cause{}, &record.Tick{})
				}
				s.offer(tx, minion, offer{job.Record, turn, contact})
			}
			next = min(next, turn.Deadline)
		case !contact.sent, contact.asked >= ask && tx.Now >= contact.asked+silence:
			overdue = append(overdue, minion)
		case tx.Now < ask:
			next = min(next, ask)
		default:
			if contact.asked < ask {
				contact.asked = tx.Now
				s.offer(tx, minion, offer{job.Record, turn, contact})
			}
			next = min(next, contact.asked+silence)
		}
	}
	if unsent != nil {
		s.sendOnce(tx, job, unsent)
	}
	slices.Sort(overdue)
	for _, minion := range overdue {
		why := "the minion was not connected"
		if s.Sent(job, minion) {
			why = "the minion stopped answering"
		}
		s.GiveUp(tx, job, minion, why)
	}
	s.schedule(job.Record.JID, next, queue)
}

// schedule notes a review, and sets the time of the next.
func (s *Service) schedule(jid string, next int64, queue []string) {
	last := s.reviews[jid]
	if last.next != next {
		s.forgetReview(jid)
		last = lastReview{next: next}
		if next != never {
			last.timer = s.Store.At(next, func(tx *store.Tx) {
				s.forgetReview(jid)
				s.review(tx, jid)
			})
		}
	}
	if s.reviews == nil {
		s.reviews = map[string]lastReview{}
	}
	last.queue = queue
	s.reviews[jid] = last
}

func (s *Service) forgetReview(jid string) {
	if timer := s.reviews[jid].timer; timer != nil {
		timer.Stop()
	}
	delete(s.reviews, jid)
}

// Sync takes a minion's heartbeat, and returns the jobs that it missed if it asks for them.
func (s *Service) Sync(tx *store.Tx, minion string, pulse wire.Pulse) wire.Backlog {
	for _, jid := range pulse.Running {
		if job := tx.Jobs.Get(jid); job != nil && job.Turns[minion] != nil {
			s.contactFor(job, minion).heard = tx.Now
		}
	}
	backlog := wire.Backlog{Now: tx.Now}
	if !pulse.CatchUp {
		return backlog
	}
	for job := range s.open.of(tx.State, minion, pulse.After) {
		turn := job.Turns[minion]
		if turn == nil {
			continue
		}
		missed := offer{job.Record, turn, s.contactFor(job, minion)}
		if job.Sent[minion] { // the machine had a Salt minion then
			missed = question(job, missed.contact)
		} else if !missed.contact.offered && !missed.contact.sent {
			continue
		}
		if len(backlog.Jobs) == catchUpJobs {
			backlog.More = true
			break
		}
		missed.contact.sent = true
		backlog.Jobs = append(backlog.Jobs, missed.message(tx.Now))
	}
	return backlog
}

// Waiting reports whether some job's deadline lay ahead at the time of the last record.
func Waiting(tx *store.Tx) bool {
	for _, job := range tx.Jobs.OnMinions() {
		for _, turn := range job.Turns {
			if turn.Deadline > tx.Time {
				return true
			}
		}
	}
	return false
}
