package jobs

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// reconnectTime is what minions get to find a new leader before their jobs can be lost.
	reconnectTime = 30 * time.Second
	// heardTime is a little more than the time between the heartbeats of a minion that is running a job.
	heardTime = 3 * time.Second
	// catchUpJobs is the most jobs in one reply to a minion that asks what it missed.
	catchUpJobs = 1000
)

// offer is a job to be pushed to one minion after the commit.
type offer struct {
	job  *record.Job
	turn *store.Turn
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

// resume takes over the jobs of an earlier leader, which may have sent any whose turn has begun.
func (s *Service) resume(tx *store.Tx) {
	for _, jid := range tx.Jobs.Keys() {
		if job := tx.Jobs.Get(jid); job.Record.Spec.Kind == wire.Local {
			for _, turn := range job.Turns {
				turn.Contact = store.Contact{Sent: turn.From <= tx.Now, Heard: tx.Now + reconnectTime.Microseconds()}
			}
			s.review(tx, jid)
		}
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
	var overdue []string
	for minion, turn := range job.Turns {
		contact := &turn.Contact
		ask := max(turn.Deadline, contact.Heard+silence/2)
		switch {
		case tx.Now < turn.From:
			next = min(next, turn.From)
		case tx.Now < turn.Deadline:
			if !contact.Offered {
				if tx.Empty() { // a turn that a timer began is fenced too, so that the next leader knows it has
					tx.Append(record.Cause{}, &record.Tick{})
				}
				s.offer(tx, minion, offer{job.Record, turn})
			}
			next = min(next, turn.Deadline)
		case !contact.Sent, contact.Asked >= ask && tx.Now >= contact.Asked+silence:
			overdue = append(overdue, minion)
		case tx.Now < ask:
			next = min(next, ask)
		default:
			if contact.Asked < ask {
				contact.Asked = tx.Now
				s.offer(tx, minion, offer{job.Record, turn})
			}
			next = min(next, contact.Asked+silence)
		}
	}
	slices.Sort(overdue)
	for _, minion := range overdue {
		why := "the minion was not connected"
		if job.Turns[minion].Contact.Sent {
			why = "the minion stopped answering"
		}
		GiveUp(tx, job, minion, why)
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
	o.turn.Contact.Offered = true
	s.offers[minion] = append(s.offers[minion], o)
	// Whether the job is sent is settled now: a verdict later in this frame relies on it.
	o.turn.Contact.Sent = o.turn.Contact.Sent || s.Connected(tx.State, minion)
}

func (s *Service) push(state *store.State) {
	now := max(s.Store.Now(), state.Time)
	for minion, offers := range s.offers {
		backlog := wire.Backlog{Now: now}
		for _, o := range offers {
			if o.turn.Contact.Sent {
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
			job.Turns[minion].Contact.Heard = tx.Now
		}
	}
	backlog := wire.Backlog{Now: tx.Now}
	if !pulse.CatchUp {
		return backlog
	}
	var missed []offer
	for jid, job := range tx.Jobs.All() {
		if turn := job.Turns[minion]; turn != nil && jid > pulse.After && (turn.Contact.Offered || turn.Contact.Sent) {
			missed = append(missed, offer{job.Record, turn})
		}
	}
	slices.SortFunc(missed, func(a, b offer) int { return cmp.Compare(a.job.JID, b.job.JID) })
	backlog.More = len(missed) > catchUpJobs
	for _, o := range missed[:min(len(missed), catchUpJobs)] {
		o.turn.Contact.Sent = true
		backlog.Jobs = append(backlog.Jobs, o.message(tx.Now))
	}
	return backlog
}

// Waiting reports whether some job's deadline lay ahead at the time of the last record.
func Waiting(tx *store.Tx) bool {
	for _, job := range tx.Jobs.All() {
		for _, turn := range job.Turns {
			if turn.Deadline > tx.Time {
				return true
			}
		}
	}
	return false
}

// Owes reports whether a job may be waiting for a return that a minion has not got through yet: one that was sent to it
// and that it has not just reported as running.
func Owes(state *store.State, minion string, now int64) bool {
	lately := now - heardTime.Microseconds()
	for _, job := range state.Jobs.All() {
		if turn := job.Turns[minion]; turn != nil && turn.Contact.Sent && turn.Contact.Heard < lately {
			return true
		}
	}
	return false
}
