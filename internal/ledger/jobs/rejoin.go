package jobs

import (
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// Rejoin is for a job that is being repeated under a new leader. It returns the first matching job that the job's
// function had started under an earlier leader, or nil. It returns no job twice.
func (s *Service) Rejoin(tx *store.Tx, parent string, matches func(*record.Job) bool) *record.Job {
	for _, jid := range tx.InheritedInnerJobs(parent) {
		if s.rejoined[parent][jid] {
			continue
		}
		job := tx.Job(jid)
		if job == nil || !matches(job.Record) {
			continue
		}
		if s.rejoined == nil {
			s.rejoined = map[string]map[string]bool{}
		}
		if s.rejoined[parent] == nil {
			s.rejoined[parent] = map[string]bool{}
		}
		s.rejoined[parent][jid] = true
		return job.Record
	}
	return nil
}
