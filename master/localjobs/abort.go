package localjobs

import (
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Abort ends a job of a cancelled run. Its verdict waits, for a short time, until it has really stopped, so that a
// lock is not passed on before that.
func (s *Service) Abort(tx *store.Tx, jid string) {
	job := tx.Jobs.Get(jid)
	if job.Record.Spec.Kind == wire.Local {
		s.AbortOnMinions(tx, job)
		return
	}
	if !s.stop(tx, jid) {
		s.Finish(tx, wire.NoReturn(jid, wire.Expired, "The job never started: its run was cancelled."))
	}
	s.Store.At(tx.Now+jobs.AbortGrace.Microseconds(), func(tx *store.Tx) {
		if tx.Jobs.Get(jid) != nil {
			s.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was cancelled and has not stopped; its effect is unknown."))
		}
	})
}
