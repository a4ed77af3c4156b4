package minion

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/minion/runtime"
)

// waitingNote is among a job's notes for as long as it has waited for a slot and not begun. The next process then runs
// it as a new one. A job that changes nothing needs none: it is started again anyway, and its place in the order does not matter.
const waitingNote = "waiting for a slot"

// neverWait are the functions by which a full minion is inspected and relieved.
var neverWait = map[string]bool{
	"test.ping": true, "saltutil.running": true, "saltutil.is_running": true, "saltutil.find_job": true,
	"saltutil.signal_job": true, "saltutil.term_job": true, "saltutil.kill_job": true,
	"saltutil.term_all_jobs": true, "saltutil.kill_all_jobs": true,
}

// admission is a job's slot, or its place in the queue for one.
type admission struct {
	slot *slots.Slot
	// queued is set if there was no free slot, and noted if the job has the waitingNote.
	queued, noted bool
}

// admit asks for a job's slot.
func (r *runner) admit(job task) admission {
	if neverWait[job.Call.Fun] {
		return admission{}
	}
	slot := r.slots.Request(nil)
	queued := !slot.Held()
	return admission{slot: slot, queued: queued, noted: queued && !r.has(job, fn.ReadOnly)}
}

// record enters a new job in the database.
func (a admission) record(tx *boltfile.Tx, key, job []byte) error {
	if err := tx.Table(runningTable).Put(key, job); err != nil || !a.noted {
		return err
	}
	return putNote(tx, key, waitingNote, []byte{1})
}

// goWhenDue calls f in a goroutine once a job has its slot or is cancelled, or the minion stops. Until then a job has none,
// since the collector would have to scan the stacks of all that are queued.
func (r *runner) goWhenDue(ctx context.Context, a admission, f func()) {
	if a.slot.Held() {
		r.all.Go(f)
		return
	}
	r.all.Add(1)
	due, wake := context.WithCancel(ctx)
	unwatch := context.AfterFunc(r.stopping, wake)
	context.AfterFunc(due, func() {
		defer r.all.Done()
		unwatch()
		f()
	})
	a.slot.Notify(wake)
}

// mayBegin returns nil if a job that is due may begin. No job that had to wait begins after the minion was asked to stop.
func (r *runner) mayBegin(ctx context.Context, job task, a admission) error {
	if !a.queued && !a.noted {
		return nil
	}
	err := context.Cause(ctx) // goWhenDue has waited for that, the slot or the stop
	if r.stopping.Err() != nil && !errors.Is(err, runtime.ErrKilled) {
		return errStopped
	}
	if !a.noted {
		return err
	}
	// Whether it begins now or was killed, the next process must not run it.
	return errors.Join(err, r.db.Commit(func(tx *boltfile.Tx) error { return dropNotes(tx, []byte(job.key())) }))
}
