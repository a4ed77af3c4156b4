package reactor

import (
	"cmp"
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// breakerUser is who a rule that has paused itself is said to be paused by.
const breakerUser = "breaker"

// watchBreaker counts a record towards its rule's breaker if it is a failure, and pauses the rule at the limit.
func (r *Reactor) watchBreaker(tx *store.Tx, rec *record.Record, name string) {
	rule := r.engine.Set.Named(name)
	if rule == nil || rule.Breaker.Failures == 0 || tx.RulePause(name, "") != nil || !isFailure(tx, rec) {
		return
	}
	forget, trips := rule.Breaker.Count(cmp.Or(tx.Breakers.Get(name), &store.Breaker{}).Failures, tx.Now)
	if !trips {
		tx.Append(record.Cause{}, &record.BreakerCount{Rule: name, Forget: forget})
		return
	}
	r.beginPause(tx, rec.Effect(), &record.PauseBegin{Rule: name, User: breakerUser, Reason: rule.Breaker.Reason(), Breaker: true})
	tx.After(func() {
		r.Log.Warn("a rule's breaker has paused it; see natron rules resume", "rule", name, "cause", rule.Breaker.Reason())
	})
}

// isFailure reports whether a record is the first failure of a reaction, or the end of a job or run that failed and that
// nobody had cancelled.
func isFailure(tx *store.Tx, rec *record.Record) bool {
	switch body := rec.Body.(type) {
	case *record.ReactionFailed:
		return tx.FailedReactions.Get(store.SeqKey(body.Reaction)).Failures[0] == body
	case *record.JobEnd:
		job := tx.Job(body.JID)
		if run := tx.RunHeads.Get(body.JID); job.Cancelled || run != nil && run.Status == record.Cancelled {
			return false
		}
		return len(body.Missing) > 0 || slices.ContainsFunc(tx.Returns(job), func(ret *wire.Return) bool { return ret.Code != 0 })
	}
	return false
}
