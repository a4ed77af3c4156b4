package reactor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

func scopeOf(id string) Scope {
	rule, key, _ := strings.Cut(id, "\x00")
	return Scope{rule, key}
}

// idsIn returns the keys of a table by record.RuleKey that are in a scope, in order.
func idsIn[T any](table *store.Live[T], scope Scope) (ids []string) {
	if scope.Key != "" {
		if table.Get(scope.id()) != nil {
			ids = append(ids, scope.id())
		}
		return ids
	}
	for id := range table.All() {
		if own := scopeOf(id); scope.covers(own.Rule, own.Key) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func lanesIn(state *store.State, scope Scope) []string { return idsIn(&state.Lanes.Live, scope) }

func pausesIn(state *store.State, scope Scope) (pauses []*store.Pause) {
	for _, id := range idsIn(&state.Pauses, scope) {
		pauses = append(pauses, state.Pauses.Get(id))
	}
	return pauses
}

func pauseOfLane(state *store.State, lane string) *store.Pause {
	if state.Pauses.Len() == 0 {
		return nil
	}
	scope := scopeOf(lane)
	return state.PauseOf(scope.Rule, scope.Key)
}

// lanesByPause gives each lane to the narrowest pause that holds it.
func lanesByPause(state *store.State, lanes []string) map[*store.Pause][]string {
	held := map[*store.Pause][]string{}
	for _, lane := range lanes {
		pause := pauseOfLane(state, lane)
		held[pause] = append(held[pause], lane)
	}
	return held
}

func countWaiting(state *store.State, lanes []string) (count int) {
	for _, id := range lanes {
		count += state.Lanes.Get(id).Waiting
	}
	return count
}

// countHeld returns how many reactions each of the pauses of a scope holds, without those that a narrower one does. The
// console asks every few seconds, so it reads no lane but those of paused keys.
func countHeld(state *store.State, pauses []*store.Pause) map[*store.Pause]int {
	held := make(map[*store.Pause]int, len(pauses))
	for _, pause := range pauses {
		var within int
		var wider *store.Pause
		switch {
		case pause.Key != "":
			if lane := state.Lanes.Get(record.RuleKey(pause.Rule, pause.Key)); lane != nil {
				within = lane.Waiting
			}
			wider = state.PauseOf(pause.Rule, "")
		case pause.Rule != "":
			within, wider = state.Lanes.Waiting(pause.Rule), state.MasterPause()
		default:
			within = state.Lanes.Waiting("")
		}
		held[pause] += within
		held[wider] -= within
	}
	return held
}

// Pauses returns the pauses and mutes in a scope, the master's first.
func Pauses(state *store.State, scope Scope) (views []wire.Pause) {
	if state.Pauses.Len() == 0 {
		return nil
	}
	pauses := pausesIn(state, scope)
	held := countHeld(state, pauses)
	for _, pause := range pauses {
		view := wire.Pause{
			Rule: pause.Rule, Key: pause.Key, State: pause.State(), User: pause.User, Reason: pause.Reason,
			Since: state.Clock.Wall(pause.Time), Reactions: held[pause], Version: pauseVersion(pause),
		}
		if pause.Until != 0 {
			view.Until = pause.Until + state.Clock.Offset()
		}
		if pause.Rule == "" {
			view.Schedules, view.Actions = state.HeldSchedules.Len(), state.HeldActions()
			for _, run := range state.Runs.All() {
				if run.WithMaster {
					view.Runs++
				}
			}
		}
		views = append(views, view)
	}
	return views
}

func pauseVersion(pause *store.Pause) string {
	if pause == nil {
		return wire.NoPause
	}
	return strconv.FormatUint(pause.Effect.Seq, 10)
}

// CheckPauseVersion refuses a version other than that of the scope's own pause. "" stands for any.
func CheckPauseVersion(state *store.State, scope Scope, version string) error {
	pause := state.Pauses.Get(scope.id())
	switch {
	case version == "" || version == pauseVersion(pause):
		return nil
	case pause == nil:
		return fmt.Errorf("%s %s: it has been resumed", scope, wire.Outdated)
	}
	return fmt.Errorf("%s %s: %s has %s it", scope, wire.Outdated, pause.User, pause.State())
}

// describe words the pause that a scope has.
func describe(state *store.State, scope Scope) string { return Pauses(state, scope)[0].String() }

// remaining says what still holds reactions of a scope whose own pause has ended.
func remaining(state *store.State, scope Scope) string {
	if pause := state.PauseOf(scope.Rule, scope.Key); pause != nil {
		return fmt.Sprintf(" %s is still %s by %s.", Scope{pause.Rule, pause.Key}, pause.State(), pause.User)
	}
	if count := state.Pauses.Len(); scope.Rule == "" && count > 0 {
		return fmt.Sprintf(" Pauses and mutes of rules that go on: %d; see natron status.", count)
	}
	return ""
}

func droppedText(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(" Dropped reactions: %d.", count)
}

// addPauses gives each row of Status its state and its pauses. Add makes a row for a rule that has none.
func addPauses(state *store.State, rows *value.Dict, add func(rule string)) {
	byRule := map[string][]wire.Pause{}
	for _, pause := range Pauses(state, Scope{}) {
		if byRule[pause.Rule] = append(byRule[pause.Rule], pause); pause.Rule != "" {
			add(pause.Rule)
		}
	}
	for _, entry := range rows.Entries() {
		row := entry.Value.(*value.Dict)
		rule, now := row.Str("rule"), "active"
		if pause := state.PauseOf(rule, ""); pause != nil {
			now = pause.State()
		} else if len(byRule[rule]) > 0 {
			now = "partial"
		}
		row.Set("state", now)
		row.Set("pauses", wire.PauseDocuments(slices.Concat(byRule[""], byRule[rule])))
	}
}

// Queue returns a row for each of the earliest reactions that wait in a scope, up to a limit.
func Queue(state *store.State, scope Scope, limit int) *value.List {
	lanes := lanesIn(state, scope)
	if shared := record.RuleKey(scope.Rule, ""); scope.Key != "" && state.Lanes.Get(shared) != nil {
		lanes = append(lanes, shared)
	}
	var found []*store.Reaction
	keepEarliest := func() {
		slices.SortFunc(found, func(a, b *store.Reaction) int { return cmp.Compare(a.ID, b.ID) })
		found = found[:min(len(found), limit)]
	}
	for _, id := range lanes {
		for i, taken := 0, 0; i < state.Lanes.Get(id).Waiting && taken < limit; i++ {
			if reaction := state.WaitingReaction(id, i); scope.covers(scope.Rule, keyOf(&reaction.Match)) {
				found, taken = append(found, reaction), taken+1
			}
		}
		if len(found)/2 > limit {
			keepEarliest()
		}
	}
	keepEarliest()
	rows := value.NewList()
	for _, reaction := range found {
		match, waitsFor := &reaction.Match, "turn"
		if state.PauseOf(match.Rule, match.Key) != nil {
			waitsFor = "resume"
		}
		row := value.NewDict("reaction", reaction.ID, "time", stamp(state.Clock.Wall(reaction.Time)), "rule", match.Rule,
			"key", keyOf(match), "tag", reaction.Event.Tag, "seq", reaction.Event.Seq, "waits_for", waitsFor)
		if match.Item != nil {
			row.Set("item", int64(match.Item.Number))
		}
		rows.Items = append(rows.Items, row)
	}
	return rows
}
