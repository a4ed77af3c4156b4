package reactor

import (
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// withRegexp returns the jobs whose targets must be resolved outside the writer's loop.
func (r *Reactor) withRegexp(actions []Action) (specs []*wire.Spec) {
	for i := range actions {
		if a := &actions[i]; a.Err == nil && r.Jobs.HasRegexp(&a.Spec) {
			specs = append(specs, &a.Spec)
		}
	}
	return specs
}

// propose hands a rendered reaction to the writer's loop. One whose targets may have to be resolved again is waited
// for, so that the rule's next reaction cannot pass it.
func (r *Reactor) propose(done task, actions []Action) {
	specs := r.withRegexp(actions)
	if specs == nil {
		r.Store.Go(func(tx *store.Tx) { r.finish(tx, done, actions) })
		return
	}
	_ = r.Jobs.Commit(func(tx *store.Tx) error { // if the leader stops, the next one repeats the reaction
		r.finish(tx, done, actions)
		return nil
	}, specs...)
}
