package jobs

import (
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Salt's minions keep no record of the jobs that they have started, and so the master does: a job is pushed to such a minion
// once, after the commit of a record.JobSent.

const (
	// saltRetryTime is the longest pause of a Salt minion before it connects again, or sends a return again.
	saltRetryTime = 11 * time.Second
	// saltReconnectTime also lets it answer the probe on its new connection.
	saltReconnectTime = saltRetryTime + 4*time.Second
)

// forSalt reports whether a job goes to a target as to a Salt minion. That stays so if the target changes its kind afterwards.
func forSalt(tx *store.Tx, job *store.Job, minion string) bool {
	return job.Sent[minion] || wire.IsSaltKey(tx.Accepted(minion))
}

// saltDeadline returns until when a job may be sent to a Salt minion. A run's step waits for one to find a new leader.
func saltDeadline(tx *store.Tx, job *store.Job, turn *batch.Turn) int64 {
	if job.Record.Owner.Run == "" {
		return turn.Deadline
	}
	return max(turn.Deadline, tx.Led+saltReconnectTime.Microseconds())
}

// reviewSalt does what is due for a Salt minion whose turn has begun, and returns when to look again, or 0 if its time is up.
// If it is to be sent the job now, the caller must do that.
func (s *Service) reviewSalt(tx *store.Tx, job *store.Job, minion string) (next int64, send bool) {
	turn, contact := job.Turns[minion], s.contactFor(job, minion)
	contact.offered = true
	if !contact.sent {
		if deadline := saltDeadline(tx, job, turn); tx.Now < deadline {
			return deadline, s.Connected(tx.State, minion)
		}
		return 0, false
	}
	silence := s.Config.GatherJobTimeout.Microseconds()
	ask := max(turn.Deadline, contact.heard+silence/2)
	if tx.Now < ask {
		return ask, false
	}
	if contact.asked < ask {
		contact.asked = tx.Now
	}
	giveUp := contact.asked + silence + saltRetryTime.Microseconds()
	if tx.Now >= giveUp {
		return 0, false
	}
	// It is asked twice, since a job that has only just arrived is not listed yet.
	s.offer(tx, minion, question(job, contact))
	if again := contact.asked + silence; tx.Now < again {
		return again, false
	}
	return giveUp, false
}

// question returns an offer whose deadline has passed, which only asks about the job.
func question(job *store.Job, contact *contact) offer {
	return offer{job.Record, &batch.Turn{}, contact}
}

// sendOnce records that a job is sent to some of Salt's minions, and has it pushed after the commit.
func (s *Service) sendOnce(tx *store.Tx, job *store.Job, minions []string) {
	slices.Sort(minions)
	tx.Append(job.Effect, &record.JobSent{JID: job.Record.JID, Minions: minions})
	// Once that is on record, a deadline that passes during the commit must not hold the job back.
	turn := &batch.Turn{Deadline: tx.Now + time.Hour.Microseconds()}
	for _, minion := range minions {
		contact := s.contactFor(job, minion)
		contact.sent = true
		s.offer(tx, minion, offer{job.Record, turn, contact})
	}
}

// Appeared sends a Salt minion that has connected the jobs which wait for it. It does nothing unless this master leads.
func (s *Service) Appeared(minion wire.Minion) {
	s.aboutMinion(minion, func(tx *store.Tx) {
		if !s.Link.Connected(minion) {
			return
		}
		for job := range s.open.of(tx.State, minion.ID, "") {
			turn := job.Turns[minion.ID]
			if turn != nil && !s.Sent(job, minion.ID) && turn.From <= tx.Now && tx.Now < saltDeadline(tx, job, turn) {
				s.sendOnce(tx, job, []string{minion.ID})
			}
		}
	})
}

// Running takes a Salt minion's word that it runs some jobs, in place of a heartbeat.
func (s *Service) Running(minion wire.Minion, jids []string) {
	s.aboutMinion(minion, func(tx *store.Tx) { s.Sync(tx, minion.ID, wire.Pulse{Running: jids}) })
}

// Unsendable ends a job that cannot be put in the form that a Salt minion reads.
func (s *Service) Unsendable(minion wire.Minion, jid string, cause error) {
	s.aboutMinion(minion, func(tx *store.Tx) {
		if job := tx.Jobs.Get(jid); job != nil && job.Turns[minion.ID] != nil {
			judge(tx, job, minion.ID, wire.Expired, "The job never started: "+cause.Error()+".")
		}
	})
}

// aboutMinion proposes work if this master leads, and runs it if the minion's key is still the accepted one.
func (s *Service) aboutMinion(minion wire.Minion, f func(*store.Tx)) {
	if !s.leading.Load() {
		return
	}
	s.Store.Go(func(tx *store.Tx) {
		if tx.Accepted(minion.ID) == minion.Key {
			f(tx)
		}
	})
}

// becameSalt keeps a Salt minion from being sent what Natron's minion of the same id may have started.
func (s *Service) becameSalt(tx *store.Tx, minion string) {
	for job := range s.open.of(tx.State, minion, "") {
		if s.Sent(job, minion) && !job.Sent[minion] {
			tx.Append(job.Effect, &record.JobSent{JID: job.Record.JID, Minions: []string{minion}})
		}
	}
}

// endKilled ends the jobs that a Salt minion says it has killed, since those never return.
func (s *Service) endKilled(tx *store.Tx, answer *record.Return) {
	var prefix string
	switch answer.Call.Fun {
	case "saltutil.kill_job", "saltutil.kill_all_jobs":
		prefix = "Signal 9 sent to job "
	case "saltutil.term_job", "saltutil.term_all_jobs":
		prefix = "Signal 15 sent to job "
	default:
		return
	}
	minion := answer.Return.Minion
	reports, isList := value.Items(answer.Return.Value.V)
	if !isList {
		reports = []any{answer.Return.Value.V}
	}
	for _, report := range reports {
		rest, killed := strings.CutPrefix(value.Str(report), prefix)
		jid, _, _ := strings.Cut(rest, " ")
		if job := tx.Jobs.Get(jid); killed && job != nil && job.Sent[minion] {
			Lose(tx, job, minion, "it was killed")
		}
	}
}
