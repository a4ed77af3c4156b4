package store

import (
	"iter"
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/wire"
)

// LiveJobs is the table of live jobs. Every waiting run has one, so it finds some kinds without a pass over all.
type LiveJobs struct {
	Live[Job]
	onMinions map[string]*Job
	// owned holds jobs' ids by the Run of their Owner.
	owned map[string]map[string]bool
}

func (t *LiveJobs) open(name string, db *boltfile.DB, tx *boltfile.Tx) error {
	t.onMinions, t.owned = map[string]*Job{}, map[string]map[string]bool{}
	err := t.Live.open(name, db, tx)
	for _, job := range t.All() {
		t.index(job)
	}
	return err
}

func (t *LiveJobs) add(job *Job) {
	t.put(job.Record.JID, job)
	t.index(job)
}

func (t *LiveJobs) index(job *Job) {
	jid, owner := job.Record.JID, job.Record.Owner.Run
	if job.Record.Spec.Kind == wire.Local {
		t.onMinions[jid] = job
	}
	if owner == "" {
		return
	}
	if t.owned[owner] == nil {
		t.owned[owner] = map[string]bool{}
	}
	t.owned[owner][jid] = true
}

func (t *LiveJobs) remove(job *Job) {
	jid, owner := job.Record.JID, job.Record.Owner.Run
	t.delete(jid)
	delete(t.onMinions, jid)
	delete(t.owned[owner], jid)
	if len(t.owned[owner]) == 0 {
		delete(t.owned, owner)
	}
}

// OnMinions yields the jobs that run on minions, in no order.
func (t *LiveJobs) OnMinions() iter.Seq2[string, *Job] { return maps.All(t.onMinions) }

// KeysOnMinions returns their ids in order.
func (t *LiveJobs) KeysOnMinions() []string { return slices.Sorted(maps.Keys(t.onMinions)) }

// OwnedBy returns, in order, the ids of the jobs that a run's steps or a job's function have started.
func (t *LiveJobs) OwnedBy(jid string) []string { return slices.Sorted(maps.Keys(t.owned[jid])) }
