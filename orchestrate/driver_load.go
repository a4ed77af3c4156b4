package orchestrate

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// resume takes over the live runs of an earlier leader.
func (d *Driver) resume(tx *store.Tx) {
	d.runs = map[string]*liveRun{}
	d.waits = waitIndex{}
	d.locks = map[string]*list.List{}
	var claims []claim
	for _, jid := range tx.Runs.Keys() {
		d.isolate(tx, jid, func() { claims = append(claims, d.load(tx, tx.Runs.Get(jid))...) })
	}
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(a.ticket, b.ticket) })
	for _, c := range claims {
		d.enqueue(tx, c)
	}
	for _, jid := range tx.Runs.Keys() {
		if run := d.runs[jid]; run != nil {
			d.isolate(tx, jid, func() {
				d.interruptSteps(tx, run)
				d.redoPostponed(tx, run)
			})
		}
	}
}

// admit takes up a run that has just begun or been retried.
func (d *Driver) admit(tx *store.Tx, jid string) {
	stored := tx.Runs.Get(jid)
	for _, c := range d.load(tx, stored) {
		d.enqueue(tx, c)
	}
	inheritPause(tx, stored)
}

// load takes up a run where its stored steps leave it, and returns its claims to locks.
func (d *Driver) load(tx *store.Tx, stored *store.Run) (claims []claim) {
	jid, steps := stored.Record.JID, tx.Steps(stored)
	run := &liveRun{
		jid: jid, stored: stored,
		machine: NewMachine(tx.WithPillar(stored.Record), steps, func(i int) []any { return tx.Seen(jid, i) }),
		active:  map[int]*time.Timer{},
	}
	d.runs[jid] = run
	d.wake(run)
	if name := stored.Record.Lock; name != "" && !stored.Record.Test && len(steps) > 0 {
		run.locked = true
		claims = append(claims, claim{run, wholeRun, name, stored.Effect.Seq})
	}
	for i, step := range steps {
		run.resultBytes += resultSize(step)
		d.indexWait(run, i, 0)
		if !isActive(step) {
			continue
		}
		d.track(run, step)
		if step.Lock != "" {
			claims = append(claims, claim{run, i, step.Lock, step.Ticket})
		}
	}
	d.armWaits(tx, run, -1)
	d.watchDeadline(tx, run)
	return claims
}

// isActive reports whether a step, which may be nil, has begun and not ended.
func isActive(step *record.Step) bool { return step != nil && step.Started != 0 && step.Result == nil }
