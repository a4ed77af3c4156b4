package reactor

import (
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// toResolve returns the jobs that must be resolved outside the writer's loop.
func (r *Reactor) toResolve(actions []Action) (specs []*wire.Spec) {
	for i := range actions {
		if a := &actions[i]; a.Err == nil && r.Jobs.NeedsResolve(&a.Spec) {
			specs = append(specs, &a.Spec)
		}
	}
	return specs
}

// propose hands a rendered reaction to the writer's loop. One whose jobs may have to be resolved again is waited
// for, so that the rule's next reaction cannot pass it.
func (r *Reactor) propose(done task, actions []Action) {
	specs := r.toResolve(actions)
	if specs == nil {
		r.Store.Go(func(tx *store.Tx) { r.finish(tx, done, actions) })
		return
	}
	_ = r.Jobs.Commit(func(tx *store.Tx) error { // if the leader stops, the next one repeats the reaction
		r.finish(tx, done, actions)
		return nil
	}, specs...)
}
