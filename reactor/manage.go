package reactor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

// index puts the configured rules that were not deleted, and then the added ones, into force.
func (r *Reactor) index(tx *store.Tx) {
	all := slices.DeleteFunc(slices.Clone(r.Configured), func(rule *rules.Rule) bool { return tx.HiddenRules.Get(rule.Name) != nil })
	added := tx.AddedRules.Keys()
	slices.SortFunc(added, func(a, b string) int { return cmp.Compare(tx.AddedRules.Get(a).Seq, tx.AddedRules.Get(b).Seq) })
	for _, tag := range added {
		all = append(all, rules.NewShort(tag, tx.AddedRules.Get(tag).Files))
	}
	r.engine.Set = rules.NewSet(all)
	r.current.Store(r.engine.Set)
	r.findRunning(tx)
}

// Rules returns the rules in force. It is for use once the leader has begun.
func (r *Reactor) Rules() *rules.Set { return r.current.Load() }

// Status returns a row for each rule in force, and for each former one that still has reactions.
func (r *Reactor) Status(tx *store.Tx) *value.List {
	type load struct {
		waiting, busy int
		lag           int64
	}
	loads := map[string]load{}
	for id, lane := range tx.Lanes.All() {
		l := loads[lane.Rule]
		l.waiting, l.busy = l.waiting+lane.Waiting, l.busy+lane.Busy
		if lane.Waiting > 0 {
			l.lag = max(l.lag, tx.Now-tx.WaitingReaction(id, 0).Time)
		}
		loads[lane.Rule] = l
	}
	rows := value.NewDict()
	add := func(name string, tags, files []string) {
		if row := rows.Dict(name); row != nil { // short rules with one tag share their queue
			earlier := row.Get("react").(*value.List)
			earlier.Items = append(earlier.Items, value.Strings(files).Items...)
			return
		}
		counts, l := cmp.Or(tx.RuleCounts.Get(name), &store.RuleCounts{}), loads[name]
		rows.Set(name, value.NewDict("rule", name, "tags", tags, "react", files, "fired", counts.Fired, "failed", counts.Failed,
			"waiting", l.waiting, "running", l.busy, "lag", float64(l.lag/1000)/1000, "keys", counts.Keys, "decisions", reasonCounts(counts)))
	}
	for _, rule := range r.engine.Set.All() {
		add(rule.Name, rule.Tags, rule.Files)
		if rule.Shadow {
			addShadow(rows.Dict(rule.Name), tx.RuleCounts.Get(rule.Name))
		}
	}
	for _, id := range tx.Lanes.Keys() {
		add(tx.Lanes.Get(id).Rule, nil, nil)
	}
	addPauses(tx.State, rows, func(rule string) { add(rule, nil, nil) })
	list := value.NewList()
	for _, row := range rows.All() {
		list.Items = append(list.Items, row)
	}
	return list
}

// Failures returns a row for each failure of the latest reactions that are neither retried nor dismissed, the earliest first.
func Failures(state *store.State, reactions int) *value.List {
	var rows []any
	for _, failed := range state.FailedReactions.Scan("", true) {
		if !failed.IsOpen() {
			continue
		}
		reactions--
		if reactions < 0 {
			break
		}
		for _, failure := range slices.Backward(failed.Failures) {
			row := failure.Data(nil)
			row.Update(value.NewDict("id", failure.ID, "tag", failed.Reaction.Event.Tag, "seq", failed.Reaction.Event.Seq, "time", stamp(state.Clock.Wall(failed.Time))))
			if item := failed.Reaction.Match.Item; item != nil {
				row.Set("item", int64(item.Number))
			}
			rows = append(rows, row)
		}
	}
	slices.Reverse(rows)
	return value.NewList(rows...)
}

func stamp(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339) }

// Retry repeats the parts of a reaction that failed, and returns the new reaction's id. That is 0 if it was the rule
// that failed, and it does not react now. A failure is retried once; if its retry failed too, that one is retried.
func (r *Reactor) Retry(tx *store.Tx, asked wire.ReactionRetry) (uint64, error) {
	id, request := asked.Reaction, asked.Request
	failed, err := findFailure(tx.State, id)
	if err != nil {
		return 0, err
	}
	for retried := failed.Retried; retried != nil; retried = failed.Retried {
		if retried.Request == request {
			return retried.As, nil
		}
		if asked.Exact {
			return 0, fmt.Errorf("the failed reaction %d %s: %s has retried it", id, wire.Outdated, cmp.Or(retried.User, "somebody"))
		}
		failed = tx.FailedReactions.Get(store.SeqKey(retried.As))
		if failed == nil {
			return 0, fmt.Errorf("the reaction %d has been retried already, and that has not failed", id)
		}
	}
	reaction := failed.Reaction
	if err := checkRetry(tx.State, failed); err != nil {
		return 0, err
	}
	// The trail starts anew, or a reaction that was cut off would be cut off again.
	l := &ruleState{reactor: r, tx: tx, event: &reaction.Event, cause: record.Cause{Seq: reaction.Event.Seq, Root: reaction.Effect.Root}}
	if match := reaction.Match; match.Files != nil {
		match.Files, match.Only, match.Event = nil, nil, l.event
		for _, failure := range failed.Failures {
			match.Only = append(match.Only, failure.ReactionPart)
			if !slices.Contains(match.Files, failure.Source) {
				match.Files = append(match.Files, failure.Source)
			}
		}
		l.reaction = r.react(tx, l.cause, &match)
	} else if rule := r.engine.Set.Named(match.Rule); rule != nil {
		r.engine.Retry(l, rule, reaction.Event.Tag, match.Item)
		l.flush()
		r.arm()
	} else {
		return 0, fmt.Errorf("the rule %q, which could not decide on the event, is gone", match.Rule)
	}
	tx.Append(record.Cause{}, &record.ReactionRetried{Reaction: reaction.ID, As: l.reaction, Request: request, User: asked.User})
	return l.reaction, nil
}

// checkRetry refuses a failure that was dismissed, or whose retry a mute would drop.
func checkRetry(state *store.State, failed *store.FailedReaction) error {
	if failed.Dismissed != nil {
		return fmt.Errorf("the failed reaction %d was dismissed by %s", failed.Reaction.ID, failed.Dismissed.User)
	}
	match := &failed.Reaction.Match
	if pause := state.RulePause(match.Rule, keyOf(match)); pause != nil && pause.Mute {
		return fmt.Errorf("the rule %q is muted by %s; resume it first", pause.Rule, pause.User)
	}
	return nil
}
