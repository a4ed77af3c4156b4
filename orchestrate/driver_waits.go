package orchestrate

import (
	"cmp"
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// armWaits stores the waits that begin to listen with step i.
func (d *Driver) armWaits(tx *store.Tx, run *liveRun, i int) {
	for _, step := range run.machine.Arm(i) {
		tx.Append(run.stored.Effect, step)
		run.machine.Apply(step)
		d.indexWait(run, step.Index, tx.Seq)
	}
}

// indexWait brings the index up to date with a step that the machine has just taken. A wait that was not listening before
// sees the records after a seq.
func (d *Driver) indexWait(run *liveRun, i int, since uint64) {
	if earlier := run.waits[i]; earlier != nil {
		since = earlier.since
		d.waits.remove(earlier)
		delete(run.waits, i)
	}
	l := run.machine.waits[i]
	if l == nil {
		return
	}
	if run.waits == nil {
		run.waits = map[int]*indexedWait{}
	}
	run.waits[i] = &indexedWait{run: run, step: i, since: since, tag: l.Tag, field: l.Field, wanted: l.wanted}
	d.waits.add(run.waits[i], l.seen)
}

// deliverToWaits shows an event to the waits that were listening before it.
func (d *Driver) deliverToWaits(tx *store.Tx, r *record.Record) {
	tag := r.Tag()
	if tag == "" {
		return
	}
	var matches []*record.Seen
	for wait, ids := range d.waits.find(r, tag) {
		if seen := wait.run.machine.Match(wait.step, tag, ids); seen != nil && r.Seq > wait.since {
			matches = append(matches, seen)
		}
	}
	slices.SortFunc(matches, func(a, b *record.Seen) int { return cmp.Or(cmp.Compare(a.Run, b.Run), a.Index-b.Index) })
	for _, seen := range matches {
		if run := d.runs[seen.Run]; run != nil {
			d.isolate(tx, seen.Run, func() { d.storeSeen(tx, run, seen) })
		}
	}
}

func (d *Driver) storeSeen(tx *store.Tx, run *liveRun, seen *record.Seen) {
	tx.Append(run.stored.Effect, seen)
	run.machine.See(seen.Index, seen.IDs.Items)
	d.waits.removeIDs(run.waits[seen.Index], seen.IDs.Items)
	if move, ok := run.machine.Satisfied(seen.Index, tx.Now); ok {
		d.commit(tx, run, move)
		d.wake(run)
	}
}
