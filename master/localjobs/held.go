package localjobs

import (
	"errors"
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor/thorium"
)

// errHeld ends the goroutine of a job that has waited for its slot until a pause began. The job goes on waiting without either.
var errHeld = errors.New("a pause holds the job")

// automatic reports whether a reaction, the schedule or Thorium has started a job.
func automatic(job *record.Job) bool {
	return job.Owner.Reaction != 0 || job.Owner.Run == "" && (job.Spec.User == wire.ScheduleUser || job.Spec.User == thorium.User)
}

// pauseOf returns what keeps a live job from beginning, or nil. The job may be nil.
func pauseOf(tx *store.Tx, job *store.Job) *store.Pause {
	if job == nil || !automatic(job.Record) {
		return nil
	}
	return tx.PauseOf(job.Record.Owner.Rule, job.Record.Owner.Key)
}

// startUnlessHeld is for a job that a pause has taken from the queue for slots.
func (s *Service) startUnlessHeld(tx *store.Tx, jid string) {
	delete(s.held, jid)
	switch job := tx.Jobs.Get(jid); {
	case job == nil:
	case job.Cancelled:
		s.Abort(tx, jid)
	case pauseOf(tx, job) != nil:
		s.held[jid] = true
	default:
		s.start(tx, job, s.slots.placeOf(job))
	}
}

// pauseEnded starts or drops the jobs that a pause has held.
func (s *Service) pauseEnded(tx *store.Tx, end *record.PauseEnd) {
	if end.Drop {
		cancelWaiting(tx, func(owner record.Owner) bool {
			if end.Rule == "" {
				return tx.PauseOf(owner.Rule, owner.Key) == nil
			}
			return owner.Rule == end.Rule && (end.Key == "" || owner.Key == end.Key)
		})
	}
	if end.Key != "" { // the key's pause may have kept them from a mute of the rule
		cancelMuted(tx)
	}
	for _, jid := range slices.Sorted(maps.Keys(s.held)) {
		if job := tx.Jobs.Get(jid); job == nil || !job.Cancelled {
			s.startUnlessHeld(tx, jid)
		}
	}
}

// cancelMuted cancels the jobs of muted rules that have not begun.
func cancelMuted(tx *store.Tx) {
	cancelWaiting(tx, func(owner record.Owner) bool {
		pause := tx.PauseOf(owner.Rule, owner.Key)
		return pause != nil && pause.Mute
	})
}

// cancelWaiting cancels some of the automatic jobs that wait for a slot.
func cancelWaiting(tx *store.Tx, which func(record.Owner) bool) {
	for _, jid := range tx.Jobs.Keys() {
		if job := tx.Jobs.Get(jid); job.Waiting && !job.Cancelled && automatic(job.Record) && which(job.Record.Owner) {
			tx.Append(job.Effect, &record.JobCancel{JID: jid})
		}
	}
}
