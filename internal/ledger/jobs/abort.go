package jobs

import (
	"maps"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// AbortGrace is how long a job that was told to stop has to answer.
const AbortGrace = 5 * time.Second

// WhyAborted says why a job is aborted.
func WhyAborted(s *store.State, job *store.Job) string {
	if job.Cancelled {
		return whyReactionCancelled
	}
	if run := s.Runs.Get(job.Record.Owner.Run); run != nil && run.Cancel != nil {
		return whyRunCancelled
	}
	return whyStepStopped // as by a deadline, which the step's comment names
}

// AbortOnMinions ends a cancelled job on minions: it starts nowhere else, and is killed where it runs. The verdict
// of a minion that runs it waits up to AbortGrace for it to stop, so that a lock is not passed on before that.
func (s *Service) AbortOnMinions(tx *store.Tx, job *store.Job) {
	jid, why := job.Record.JID, WhyAborted(tx.State, job)
	for len(job.Queue) > 0 {
		s.GiveUp(tx, job, job.Queue[0], why)
	}
	var reached []string
	for _, minion := range slices.Sorted(maps.Keys(job.Turns)) {
		contact := s.contacts.get(jid, minion)
		if contact.sent {
			reached = append(reached, minion)
		}
		// A minion that came back would be sent a job that still has its turn.
		if !contact.sent || !contact.offered || !s.Connected(tx.State, minion) {
			s.GiveUp(tx, job, minion, why)
		}
	}
	if reached != nil {
		kill := wire.Spec{
			Kind: wire.Local, Call: wire.CallOf("saltutil.kill_job", fn.Call(jid)), User: job.Record.Spec.User,
			Target: value.Box{V: value.Strings(reached)}, TargetType: "list",
		}
		_, _ = s.Start(tx, kill, job.Effect, record.Owner{}) // it fails only if every one of those keys is gone
	}
	s.Store.At(tx.Now+AbortGrace.Microseconds(), func(tx *store.Tx) {
		job := tx.Jobs.Get(jid)
		if job == nil {
			return
		}
		for _, minion := range slices.Sorted(maps.Keys(job.Turns)) {
			s.GiveUp(tx, job, minion, why+", and the minion has not said that it stopped")
		}
	})
}
