package thorium

import (
	"errors"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// releaseBatch is the most held jobs that are started in one commit.
const releaseBatch = 100

// start starts a job, or keeps it while the master is paused and behind the jobs that are kept already.
func (e *Engine) start(tx *store.Tx, spec wire.Spec, cause record.Cause) error {
	if tx.MasterPause() != nil || tx.HeldActions() > 0 {
		return tx.TryAppend(cause, &record.ThoriumHeld{Spec: spec})
	}
	return e.dispatch(tx, spec, cause)
}

func (e *Engine) dispatch(tx *store.Tx, spec wire.Spec, cause record.Cause) error {
	return tx.Try(func() error { // the pass is in the frame, so it must not be repeated
		_, err := e.Jobs.Start(tx, spec, cause, record.Owner{})
		return err
	})
}

// release starts the jobs that a pause has held, in order, unless there is one again.
func (e *Engine) release() error {
	for {
		var held []*store.HeldAction
		var specs []*wire.Spec
		var count int
		err := e.Store.View(func(state *store.State) {
			if count = state.HeldActions(); state.MasterPause() != nil {
				return
			}
			for i := range min(count, releaseBatch) {
				action := *state.HeldAction(i)
				held, specs = append(held, &action), append(specs, &action.Spec)
			}
		})
		if err != nil || held == nil {
			return err
		}
		err = e.Jobs.Commit(func(tx *store.Tx) error {
			if tx.MasterPause() != nil || tx.HeldActions() != count { // only this goroutine adds any
				return errStale
			}
			for _, action := range held {
				tx.Append(record.Cause{}, &record.ThoriumReleased{})
				if err := e.dispatch(tx, action.Spec, action.Cause); err != nil {
					tx.After(func() {
						e.Log.Error("Thorium cannot start a job that was held", "function", action.Spec.Call.Fun, "cause", err)
					})
				}
			}
			return nil
		}, specs...)
		if err != nil && !errors.Is(err, errStale) {
			return err
		}
	}
}
