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

// Scope is one key of a rule, a whole rule if it has no key, or the whole master if it has no rule either.
type Scope struct{ Rule, Key string }

func (s Scope) id() string { return record.RuleKey(s.Rule, s.Key) }

func (s Scope) String() string { return wire.PauseSubject(s.Rule, s.Key) }

// covers reports whether a rule and key are in the scope.
func (s Scope) covers(rule, key string) bool {
	return s.Rule == "" || s.Rule == rule && (s.Key == "" || s.Key == key)
}

// Request is who changes a pause, and as part of what.
type Request struct {
	Scope
	User  string
	Cause record.Cause
}

// Outcome is what a request did.
type Outcome struct {
	Changed bool
	// Dropped counts reactions.
	Dropped int
	Comment string
}

// CheckScope refuses a rule that is not in force and has left nothing behind, and a key of a rule that has none.
func CheckScope(state *store.State, set *rules.Set, scope Scope) error {
	rule := set.Named(scope.Rule)
	if scope.Rule == "" || rule != nil && (scope.Key == "" || rule.HasKey()) {
		return nil
	}
	if len(pausesIn(state, scope)) > 0 || len(lanesIn(state, scope)) > 0 {
		return nil
	}
	switch {
	case rule != nil:
		return fmt.Errorf("the rule %q has no key", scope.Rule)
	case state.RuleCounts.Get(scope.Rule) == nil && len(lanesIn(state, Scope{Rule: scope.Rule})) == 0:
		return fmt.Errorf("there is no rule %s; natron rules list shows their names", value.Show(scope.Rule))
	}
	return nil
}

// Pause pauses or mutes a scope, for a time unless that is 0. No reaction in it is dispatched from here on.
func (r *Reactor) Pause(tx *store.Tx, asked Request, mute bool, reason string, length time.Duration) (Outcome, error) {
	if err := CheckScope(tx.State, r.engine.Set, asked.Scope); err != nil {
		return Outcome{}, err
	}
	begin := &record.PauseBegin{Rule: asked.Rule, Key: asked.Key, Mute: mute, User: asked.User, Reason: reason}
	if length > 0 {
		begin.Until = tx.Now + length.Microseconds()
	}
	old := tx.Pauses.Get(asked.id())
	changed := old == nil || old.Mute != mute || old.Until != begin.Until || reason != "" && reason != old.Reason
	if !changed {
		return Outcome{Comment: "Nothing has changed. " + describe(tx.State, asked.Scope)}, nil
	}
	r.beginPause(tx, asked.Cause, begin)
	return Outcome{Changed: true, Dropped: begin.Dropped, Comment: describe(tx.State, asked.Scope) + droppedText(begin.Dropped)}, nil
}

func (r *Reactor) beginPause(tx *store.Tx, cause record.Cause, begin *record.PauseBegin) {
	scope := Scope{begin.Rule, begin.Key}
	r.takeBack(tx, scope)
	var muted []string
	if begin.Mute {
		muted = slices.DeleteFunc(lanesIn(tx.State, scope), func(lane string) bool {
			return lane != scope.id() && tx.Pauses.Get(lane) != nil // a key's own pause comes first
		})
		begin.Dropped = countWaiting(tx.State, muted)
	}
	tx.Append(cause, begin)
	pause := tx.Pauses.Get(scope.id())
	r.withdrawAll(tx, muted, pauseDecision(pause))
	r.armPause(pause)
}

// Resume ends the master's pause, or every pause and mute of a rule, or that of one key. With drop, what those held is dropped.
func (r *Reactor) Resume(tx *store.Tx, asked Request, drop bool) (Outcome, error) {
	if err := CheckScope(tx.State, r.engine.Set, asked.Scope); err != nil {
		return Outcome{}, err
	}
	var ending []*store.Pause
	if asked.Rule != "" {
		ending = pausesIn(tx.State, asked.Scope)
	} else if pause := tx.MasterPause(); pause != nil {
		ending = append(ending, pause)
	}
	if len(ending) == 0 && asked.Key != "" && tx.RulePause(asked.Rule, "") != nil {
		return Outcome{}, fmt.Errorf("the whole rule %q is %s; resume it without a key", asked.Rule, tx.RulePause(asked.Rule, "").State())
	}
	if len(ending) == 0 {
		return Outcome{Comment: "Nothing has changed. " + asked.String() + " has no pause of its own." + remaining(tx.State, asked.Scope)}, nil
	}
	lanes, held := lanesIn(tx.State, asked.Scope), map[*store.Pause][]string{}
	if drop {
		held = lanesByPause(tx.State, lanes)
	}
	outcome := Outcome{Changed: true}
	for _, pause := range ending {
		end := &record.PauseEnd{Rule: pause.Rule, Key: pause.Key, User: asked.User, Drop: drop, Dropped: countWaiting(tx.State, held[pause])}
		r.withdrawAll(tx, held[pause], record.Decision{Reason: record.ReasonDropped, User: asked.User, Detail: "it was held by a pause"})
		r.endPause(tx, asked.Cause, end)
		outcome.Dropped += end.Dropped
	}
	r.advanceAll(tx, lanes)
	outcome.Comment = asked.String() + " is resumed." + droppedText(outcome.Dropped) + remaining(tx.State, asked.Scope)
	return outcome, nil
}

// endPause also drops what a key's own pause has kept from a mute of its rule.
func (r *Reactor) endPause(tx *store.Tx, cause record.Cause, end *record.PauseEnd) {
	scope := Scope{end.Rule, end.Key}
	if whole := tx.RulePause(end.Rule, ""); end.Key != "" && whole != nil && whole.Mute {
		lanes := lanesIn(tx.State, scope)
		end.Dropped += countWaiting(tx.State, lanes)
		r.withdrawAll(tx, lanes, pauseDecision(whole))
	}
	tx.Append(cause, end)
	r.stopPauseTimer(scope)
}

// Drop drops the reactions of a rule or key that wait, whether or not it is paused.
func (r *Reactor) Drop(tx *store.Tx, asked Request) (Outcome, error) {
	if err := CheckScope(tx.State, r.engine.Set, asked.Scope); err != nil {
		return Outcome{}, err
	}
	r.takeBack(tx, asked.Scope)
	lanes := lanesIn(tx.State, asked.Scope)
	count := countWaiting(tx.State, lanes)
	if count == 0 {
		return Outcome{Comment: "Nothing has changed. No reaction waits."}, nil
	}
	r.withdrawAll(tx, lanes, record.Decision{Reason: record.ReasonDropped, User: asked.User})
	fields := value.NewDict("user", asked.User, "rule", asked.Rule, "key", asked.Key, "dropped", count)
	tx.Append(asked.Cause, &record.Event{Name: "natron/rules/dropped", Fields: fields})
	return Outcome{Changed: true, Dropped: count, Comment: droppedText(count)[1:]}, nil
}

// takeBack takes the reactions of a scope from the workers. Those of a key are given a lane of their own, so that they
// hold up no other.
func (r *Reactor) takeBack(tx *store.Tx, scope Scope) {
	for rule, q := range r.queues {
		if scope.Rule == "" || scope.Rule == rule {
			q.recall(func(reaction *store.Reaction) bool { return scope.covers(rule, keyOf(&reaction.Match)) })
		}
	}
	if shared := tx.Lanes.Get(record.RuleKey(scope.Rule, "")); scope.Key != "" && shared != nil && shared.Waiting > 0 {
		tx.Append(record.Cause{}, &record.LaneSplit{Rule: scope.Rule, Key: scope.Key})
	}
}

func keyOf(match *record.Match) string { return cmp.Or(match.Key, match.KeyValue) }

func (r *Reactor) advanceAll(tx *store.Tx, lanes []string) {
	for _, lane := range lanes {
		r.advance(tx, lane)
	}
}

// resumePauses is for a new leader.
func (r *Reactor) resumePauses(tx *store.Tx) {
	r.pauseTimers = map[Scope]*time.Timer{}
	for _, id := range tx.Pauses.Keys() {
		if pause := tx.Pauses.Get(id); pause.Until != 0 && pause.Until <= tx.Now {
			r.expirePause(tx, pause)
		} else {
			r.armPause(pause)
		}
	}
}

// armPause has a pause ended at its time, if it has one.
func (r *Reactor) armPause(pause *store.Pause) {
	scope := Scope{pause.Rule, pause.Key}
	r.stopPauseTimer(scope)
	if pause.Until == 0 {
		return
	}
	r.pauseTimers[scope] = r.Store.At(pause.Until, func(tx *store.Tx) {
		switch {
		case tx.Pauses.Get(scope.id()) != pause:
		case tx.Now < pause.Until:
			r.armPause(pause)
		default:
			r.expirePause(tx, pause)
		}
	})
}

func (r *Reactor) stopPauseTimer(scope Scope) {
	if timer := r.pauseTimers[scope]; timer != nil {
		timer.Stop()
		delete(r.pauseTimers, scope)
	}
}

func (r *Reactor) expirePause(tx *store.Tx, pause *store.Pause) {
	r.endPause(tx, pause.Effect, &record.PauseEnd{Rule: pause.Rule, Key: pause.Key, User: pause.User, Expired: true})
	r.advanceAll(tx, lanesIn(tx.State, Scope{pause.Rule, pause.Key}))
}

// muted reports whether a mute drops the reaction that a rule has decided on, and records that.
func (l *ruleState) muted(cause record.Cause, d *rules.Decision) bool {
	pause := l.tx.RulePause(d.Rule, d.Key)
	if pause == nil || !pause.Mute {
		return false
	}
	why := pauseDecision(pause)
	why.Rule, why.Key, why.Item = d.Rule, d.Key, d.Item.Ordinal()
	l.explain(cause, why)
	if d.Change != nil {
		d.Change.Fired = 0 // there was no reaction for a throttle to count from
	}
	return true
}

// chooseLane puts a reaction in its key's own lane while that key is paused, and until what was held has left it.
func chooseLane(tx *store.Tx, match *record.Match) {
	if match.Key != "" || match.KeyValue == "" {
		return
	}
	id := record.RuleKey(match.Rule, match.KeyValue)
	if lane := tx.Lanes.Get(id); tx.Pauses.Get(id) != nil || lane != nil && lane.Waiting > 0 {
		match.Key = match.KeyValue
	}
}

// held reports whether a pause holds a reaction that has just been queued, and records that.
func held(tx *store.Tx, queued *record.Record, match *record.Match) bool {
	pause := tx.PauseOf(match.Rule, match.Key)
	if pause != nil {
		explainReaction(tx, &store.Reaction{Match: *match, Effect: queued.Effect()}, pauseDecision(pause))
	}
	return pause != nil
}

func pauseDecision(pause *store.Pause) record.Decision {
	d := record.Decision{Reason: record.ReasonPaused, User: pause.User, Until: pause.Until, Detail: pause.Reason}
	if pause.Mute {
		d.Reason = record.ReasonMuted
	}
	return d
}
