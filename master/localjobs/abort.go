package localjobs

import (
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// Abort ends a job of a cancelled run. Its verdict waits, for a short time, until it has really stopped, so that a
// lock is not passed on before that.
func (s *Service) Abort(tx *store.Tx, jid string) {
	job := tx.Jobs.Get(jid)
	if job.Record.Spec.Kind == wire.Local {
		s.AbortOnMinions(tx, job)
		return
	}
	s.master.Cloud.Withdraw(tx, jid)
	if !s.stop(tx, jid) {
		s.Finish(tx, wire.NoReturn(jid, wire.Expired, "The job never started: "+jobs.WhyAborted(tx.State, job)+"."))
	}
	s.Store.At(tx.Now+jobs.AbortGrace.Microseconds(), func(tx *store.Tx) {
		if tx.Jobs.Get(jid) != nil {
			s.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was cancelled and has not stopped; its effect is unknown."))
		}
	})
}

// abortCancelled aborts again the jobs that a rule cancelled under an earlier leader, and that have not ended.
func (s *Service) abortCancelled(tx *store.Tx) {
	for _, jid := range tx.Jobs.Keys() {
		if job := tx.Jobs.Get(jid); job != nil && job.Cancelled {
			orchestrate.Abort(tx, s, jid, reactions.User)
		}
	}
}
