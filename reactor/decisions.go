package reactor

import (
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/rules"
)

// explain records why rules do not act, for "event why" and the metrics. Cause is the effect of an event or of a reaction.
func explain(tx *store.Tx, cause record.Cause, decisions ...record.Decision) {
	if len(decisions) > 0 {
		tx.Append(record.Cause{Seq: cause.Seq}, &record.Decided{Decisions: decisions}) // nothing follows from it, so it needs no trail
	}
}

// explainReaction records what has become of a reaction. It fills in the rule, the key and the item.
func explainReaction(tx *store.Tx, reaction *store.Reaction, d record.Decision) {
	d.Rule, d.Key, d.Item = reaction.Match.Rule, keyOf(&reaction.Match), reaction.Match.Item.Ordinal()
	explain(tx, reaction.Effect, d)
}

// explain records a decision about the event of a cause. Those about the event in hand share one record, which flush appends.
func (l *ruleState) explain(cause record.Cause, d record.Decision) {
	if cause.Seq == l.cause.Seq {
		l.decisions = append(l.decisions, d)
	} else {
		explain(l.tx, cause, d)
	}
}

func (l *ruleState) flush() {
	explain(l.tx, l.cause, l.decisions...)
	l.decisions = nil
}

// explainDecision records a decision of the engine that is neither a reaction nor a failure, and what it means for
// the event that its window holds. It is called before the window changes.
func (l *ruleState) explainDecision(cause record.Cause, d *rules.Decision) {
	if d.Displaces != "" {
		held := l.tx.HeldEvents.Get(record.RuleKey(d.Rule, d.Key))
		l.explain(held.Effect, record.Decision{Rule: d.Rule, Key: d.Key, Item: held.Item.Ordinal(), Reason: d.Displaces, By: l.cause.Seq})
	}
	if d.Reason != "" && cause.Seq != 0 {
		l.explain(cause, record.Decision{
			Rule: d.Rule, Key: d.Key, Item: d.Item.Ordinal(), Items: d.Items, Reason: d.Reason, Until: d.Until, Detail: d.Detail,
		})
	}
}

// explainLoop records that no rule is given a failure, since its chain has too many.
func (r *Reactor) explainLoop(tx *store.Tx, failure *record.Record) {
	var decisions []record.Decision
	for _, rule := range r.engine.Set.Match(failure.Tag()) {
		decisions = append(decisions, record.Decision{Rule: rule.Name, Reason: record.ReasonLoop, Detail: "too many failures have led to this one"})
	}
	explain(tx, failure.Effect(), decisions...)
}

// reasonCounts returns how often a rule has had each reason.
func reasonCounts(counts *store.RuleCounts) *value.Dict {
	byReason := value.NewDict()
	for _, reason := range slices.Sorted(maps.Keys(counts.Reasons)) {
		byReason.Set(string(reason), int64(counts.Reasons[reason]))
	}
	return byReason
}
