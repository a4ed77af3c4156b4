package reactor

import (
	"context"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// laneEnd is the end of a lane from which a reaction is withdrawn.
type laneEnd bool

const fromFront, fromBack laneEnd = false, true

// withdrawAll ends all that waits in some lanes.
func (r *Reactor) withdrawAll(tx *store.Tx, lanes []string, why record.Decision) {
	for _, id := range lanes {
		for range tx.Lanes.Get(id).Waiting {
			r.withdraw(tx, id, fromFront, why)
		}
	}
}

// withdraw ends a waiting reaction without a job, even one that the rule's worker has, and records why.
func (r *Reactor) withdraw(tx *store.Tx, id string, end laneEnd, why record.Decision) {
	var before int
	if end == fromBack {
		before = tx.Lanes.Get(id).Waiting - 1
	}
	reaction := tx.WaitingReaction(id, before)
	match := &reaction.Match
	tx.Append(record.Cause{}, &record.Withdrawn{Reaction: reaction.ID, Rule: match.Rule, Key: match.Key, Last: end == fromBack})
	explainReaction(tx, reaction, why)
	q := r.queueOf(match.Rule)
	if handed, ok := q.tasks[reaction.ID]; ok {
		handed.recalled.Store(true)
		q.forget(handed)
		if handed.interrupt != nil {
			handed.interrupt()
		}
	}
}

// render renders the task's reaction, unless that has been taken back, and stops short if it is interrupted.
func (t task) render(ctx context.Context, tree *Tree) []Action {
	if t.recalled.Load() {
		return nil
	}
	if t.interrupted != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(t.interrupted, cancel)()
	}
	return tree.Render(store.WithCause(ctx, t.cause), &t.Match, &t.Event)
}
