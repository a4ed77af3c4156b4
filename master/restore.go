package master

import (
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// pauseRestored pauses the runs of a restored backup and gives up its open jobs. The reactor holds its reactions.
func (t *term) pauseRestored(tx *store.Tx) {
	const why = "it was open in a backup that has been restored"
	handedOver, open := map[string]bool{}, 0
	for _, jid := range tx.Runs.Keys() {
		run := tx.Runs.Get(jid)
		handedOver[run.Job] = true
		if !run.Paused || run.WithMaster {
			tx.Append(run.Effect, &record.Steer{JID: jid, Verb: record.Pause, User: "restore"})
		}
	}
	for _, jid := range tx.Jobs.Keys() {
		job := tx.Jobs.Get(jid)
		if handedOver[jid] {
			continue
		}
		open++
		if job.Record.Spec.Kind != wire.Local {
			t.services.jobs.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was interrupted, and may have run: "+why+"."))
			continue
		}
		for _, minion := range slices.Concat(slices.Sorted(maps.Keys(job.Turns)), job.Queue) {
			jobs.Lose(tx, job, minion, why)
		}
	}
	tx.After(func() { t.services.listeners.Set(tx.State) }) // the checkpoint has them as they were before they were suspended
	paused := tx.Runs.Keys()
	tx.Append(record.Cause{}, &record.Event{Name: "natron/restored", Fields: value.NewDict("paused", value.Strings(paused), "jobs", open)})
	if len(paused) > 0 || open > 0 {
		tx.After(func() {
			t.log.Warn("work that was unfinished in the backup is held; see natron orch list", "paused", len(paused), "lost", open)
		})
	}
}
