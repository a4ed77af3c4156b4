package minion

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/minion/runtime"
)

// waitingNote is among a job's notes for as long as it has waited for a slot and not begun. The next process then runs
// it as a new one.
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
	// noted is set if the job has the waitingNote.
	noted bool
}

// admit asks for a job's slot.
func (r *runner) admit(job task) admission {
	if neverWait[job.Call.Fun] {
		return admission{}
	}
	slot := r.slots.Request(nil)
	return admission{slot: slot, noted: !slot.Held()}
}

// record enters a new job in the database.
func (a admission) record(tx *boltfile.Tx, key, job []byte) error {
	if err := tx.Table(runningTable).Put(key, job); err != nil || !a.noted {
		return err
	}
	return putNote(tx, key, waitingNote, []byte{1})
}

// goWhenDue calls f in a goroutine once awaitSlot would return. Until then a job has none, since the collector would have to
// scan the stacks of all that are queued.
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

// awaitSlot returns once a job may begin. No job that had to wait begins after the minion was asked to stop.
func (r *runner) awaitSlot(ctx context.Context, job task, a admission) error {
	if !a.noted && a.slot.Held() {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.stopping, func() { cancel(errStopped) })()
	err := a.slot.Wait(ctx)
	if r.stopping.Err() != nil && !errors.Is(err, runtime.ErrKilled) {
		return errStopped
	}
	if !a.noted {
		return err
	}
	// Whether it begins now or was killed, the next process must not run it.
	return errors.Join(err, r.db.Commit(func(tx *boltfile.Tx) error { return dropNotes(tx, []byte(job.key())) }))
}
