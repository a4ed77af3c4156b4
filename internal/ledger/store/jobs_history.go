package store

import (
	"iter"
	"maps"

	"github.com/natronhq/natron/internal/wire"
)

// JobHistory is the jobs that are kept, live or ended, and their verdicts. Reading it does not keep the writer waiting.
// What is committed meanwhile may or may not show.
type JobHistory struct {
	Clock   ClockHistory
	jobs    Archive[Job]
	returns returnTable
}

// ReadJobs calls f with the history. The writer waits only while pointers to the live jobs, and to the rows since the
// last checkpoint, are copied.
func (s *Store) ReadJobs(f func(*JobHistory)) (err error) {
	var history JobHistory
	err = s.View(func(state *State) {
		history = JobHistory{Clock: state.Clock, jobs: state.EndedJobs.detached(), returns: returnTable{state.returns.detached()}}
		for jid, job := range state.Jobs.All() {
			history.jobs.dirty[jid] = &Job{
				Record: job.Record, Time: job.Time, Effect: job.Effect, Answered: job.Answered, Waiting: job.Waiting, Cancelled: job.Cancelled,
			}
		}
	})
	if err != nil {
		return err
	}
	defer catchUnreadable(&err)
	f(&history)
	// A file that was closed meanwhile has read as empty.
	_, err = s.db.Size()
	return err
}

// detached returns a copy that may be read while the fold goes on. Nothing changes the rows that are being saved.
func (t *Archive[T]) detached() Archive[T] {
	return Archive[T]{name: t.name, db: t.db, dirty: maps.Clone(t.dirty), saving: t.saving}
}

// Job returns a job, or nil. A live one lacks its Progress, Missing, Sent and counts.
func (h *JobHistory) Job(jid string) *Job { return h.jobs.Get(jid) }

// Before yields the jobs whose ids precede a text, or all for "", the latest first.
func (h *JobHistory) Before(jid string) iter.Seq2[string, *Job] {
	return h.jobs.ScanAfter("", jid, true)
}

// Return returns one target's verdict, or nil.
func (h *JobHistory) Return(jid, minion string) *wire.Return {
	return h.returns.verdict(jid, minion)
}
