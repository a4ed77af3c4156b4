package jobs

import (
	"slices"
	"time"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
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

func sameMessage(a, b offer) bool { return a.job == b.job && a.turn.Deadline == b.turn.Deadline }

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

// audience is the minions that get the same message.
type audience struct {
	offers  []offer
	minions []wire.Minion
}

func (s *Service) push(state *store.State) {
	now := max(s.Store.Now(), state.Time)
	for _, a := range s.audiences(state) {
		backlog := wire.Backlog{Now: now, Jobs: make([]wire.Job, len(a.offers))}
		for i, o := range a.offers {
			backlog.Jobs[i] = o.message(now)
		}
		_ = s.Link.Push(a.minions, &backlog) // the job's review asks again
	}
	s.offers = nil
}

// audiences groups the minions that have offers. Each is compared only with the last that had the same first and last job.
func (s *Service) audiences(state *store.State) (all []*audience) {
	byEnds := map[[2]*record.Job]*audience{}
	for minion, offers := range s.offers {
		offers = slices.DeleteFunc(offers, func(o offer) bool { return !o.contact.sent })
		key := state.Accepted(minion)
		if key == "" || len(offers) == 0 {
			continue
		}
		ends := [2]*record.Job{offers[0].job, offers[len(offers)-1].job}
		a := byEnds[ends]
		if a == nil || !slices.EqualFunc(a.offers, offers, sameMessage) {
			a = &audience{offers: offers}
			byEnds[ends] = a
			all = append(all, a)
		}
		a.minions = append(a.minions, wire.Minion{ID: minion, Key: key})
	}
	return all
}
