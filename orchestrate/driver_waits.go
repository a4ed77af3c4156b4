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
		stored := tx.Append(run.stored.Effect, step)
		run.since[step.Index] = stored.Seq
		run.machine.Apply(step)
	}
}

// deliverToWaits shows an event to the waits that were listening before it.
func (d *Driver) deliverToWaits(tx *store.Tx, r *record.Record) {
	tag := r.Tag()
	if tag == "" {
		return
	}
	var matches []*record.Seen
	for _, run := range d.listening {
		for _, seen := range run.machine.Match(r, tag) {
			if r.Seq > run.since[seen.Index] {
				matches = append(matches, seen)
			}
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
	if move, ok := run.machine.Satisfied(seen.Index, tx.Now); ok {
		d.commit(tx, run, move)
		d.wake(run)
	}
}
