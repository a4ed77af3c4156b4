package jobs

import (
	"time"

	"github.com/natronhq/natron/internal/ledger/store"
)

// heardTime is a little more than the time between the heartbeats of a minion that is running a job.
const heardTime = 3 * time.Second

// contact is what the leader knows of one target of a job without its being in the log.
type contact struct {
	// offered is set once the leader has tried to push the job, and sent if the minion may have it.
	offered, sent bool
	// heard is when the minion last reported the job as running, and asked when it was last asked to.
	heard, asked int64
}

// jobContacts are the contacts of one job. The first is kept apart, so that a job with one target needs no map.
type jobContacts struct {
	firstMinion string
	first       contact
	others      map[string]*contact
}

func (j *jobContacts) find(minion string) *contact {
	if minion == j.firstMinion {
		return &j.first
	}
	return j.others[minion]
}

// contacts holds the contacts of live jobs, by job id.
type contacts map[string]*jobContacts

// get returns a copy of a contact, which is zero if there is none.
func (c contacts) get(jid, minion string) contact {
	if ofJob := c[jid]; ofJob != nil {
		if found := ofJob.find(minion); found != nil {
			return *found
		}
	}
	return contact{}
}

// contactFor returns a contact to change, and adds it if there is none.
func (s *Service) contactFor(job *store.Job, minion string) *contact {
	jid := job.Record.JID
	if s.contacts == nil {
		s.contacts = contacts{}
	}
	ofJob := s.contacts[jid]
	if ofJob == nil {
		ofJob = &jobContacts{firstMinion: minion}
		s.contacts[jid] = ofJob
	}
	found := ofJob.find(minion)
	if found == nil {
		if ofJob.others == nil {
			ofJob.others = make(map[string]*contact, len(job.Turns))
		}
		found = &contact{}
		ofJob.others[minion] = found
	}
	return found
}

// Sent reports whether a minion that has no verdict yet may have the job. The caller is in the writer's loop or in a View.
func (s *Service) Sent(job *store.Job, minion string) bool {
	return job.Turns[minion] != nil && s.contacts.get(job.Record.JID, minion).sent
}

// Owes reports whether a job may be waiting for a return that a minion has not got through yet: one that was sent to it
// and that it has not just reported as running.
func (s *Service) Owes(state *store.State, minion string, now int64) bool {
	lately := now - heardTime.Microseconds()
	for job := range s.open.of(state, minion, "") {
		if s.Sent(job, minion) && s.contacts.get(job.Record.JID, minion).heard < lately {
			return true
		}
	}
	return false
}
