package jobs

import (
	"cmp"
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
)

// offer is a job to be pushed to one minion after the commit.
type offer struct {
	job     *record.Job
	turn    *batch.Turn
	contact *contact
}

// message returns the job as a minion is sent it. Past its deadline that is only a question about it.
func (o offer) message(now int64) wire.Job {
	remaining := time.Duration(o.turn.Deadline-now) * time.Microsecond
	if remaining <= 0 {
		return wire.Job{JID: o.job.JID}
	}
	spec := &o.job.Spec
	return wire.Job{
		JID: o.job.JID, Call: spec.Call, Target: spec.Target, TargetType: spec.TargetType, User: spec.User,
		Options: spec.Options, Remaining: remaining,
	}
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
		s.review(tx, jid)
	}
}

// review does what is due for each target of a job, and sets the job's timer for what comes next.
func (s *Service) review(tx *store.Tx, jid string) {
	job := tx.Jobs.Get(jid)
	if job == nil {
		return
	}
	silence := s.Config.GatherJobTimeout.Microseconds()
	next := int64(math.MaxInt64)
	var overdue, unsent []string
	servesSalt := tx.SaltIdentity() != nil
	for minion, turn := range job.Turns {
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
	if next < math.MaxInt64 {
		s.schedule(jid, next)
	}
}

// schedule sets the time of a job's next review. 0 means never.
func (s *Service) schedule(jid string, when int64) {
	if timer := s.timers[jid]; timer != nil {
		timer.Stop()
		delete(s.timers, jid)
	}
	if s.timers == nil {
		s.timers = map[string]*time.Timer{}
	}
	if when != 0 {
		s.timers[jid] = s.Store.At(when, func(tx *store.Tx) { s.review(tx, jid) })
	}
}

// offer has a job pushed after the commit. A minion gets all of a frame's jobs in one message.
func (s *Service) offer(tx *store.Tx, minion string, o offer) {
	if s.offers == nil {
		s.offers = map[string][]offer{}
		tx.After(func() { s.push(tx.State) })
	}
	o.contact.offered = true
	s.offers[minion] = append(s.offers[minion], o)
	// Whether the job is sent is settled now: a verdict later in this frame relies on it.
	o.contact.sent = o.contact.sent || s.Connected(tx.State, minion)
}

func (s *Service) push(state *store.State) {
	now := max(s.Store.Now(), state.Time)
	for minion, offers := range s.offers {
		backlog := wire.Backlog{Now: now}
		for _, o := range offers {
			if o.contact.sent {
				backlog.Jobs = append(backlog.Jobs, o.message(now))
			}
		}
		if key := state.Accepted(minion); key != "" && backlog.Jobs != nil {
			_ = s.Link.Push(wire.Minion{ID: minion, Key: key}, &backlog) // the job's review asks again
		}
	}
	s.offers = nil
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
	var missed []offer
	for jid, job := range tx.Jobs.OnMinions() {
		turn := job.Turns[minion]
		if turn == nil || jid <= pulse.After {
			continue
		}
		if contact := s.contactFor(job, minion); job.Sent[minion] { // the machine had a Salt minion then
			missed = append(missed, question(job, contact))
		} else if contact.offered || contact.sent {
			missed = append(missed, offer{job.Record, turn, contact})
		}
	}
	slices.SortFunc(missed, func(a, b offer) int { return cmp.Compare(a.job.JID, b.job.JID) })
	backlog.More = len(missed) > catchUpJobs
	for _, o := range missed[:min(len(missed), catchUpJobs)] {
		o.contact.sent = true
		backlog.Jobs = append(backlog.Jobs, o.message(tx.Now))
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
