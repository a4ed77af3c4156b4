package reactor

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

const (
	// rowsPerView bounds the stored failures that a search reads while the writer waits.
	rowsPerView = 200
	// mostCauses bounds the parts of one failed reaction that a row has.
	mostCauses = 20
)

// FailureSearch collects a page of open failures, in steps.
type FailureSearch struct {
	// Before moves down as the search goes on.
	wire.RuleSearch
	Rows []any
	// Done is set once the page is full and a further failure is known, or Exhausted is.
	Done, Exhausted bool
}

// Step reads some further failures. InForce are the rules in force.
func (s *FailureSearch) Step(state *store.State, inForce *rules.Set) {
	var after string
	if s.Before != 0 {
		after = store.SeqKey(s.Before)
	}
	read := 0
	for _, failed := range state.FailedReactions.ScanAfter("", after, true) {
		if failed.IsOpen() && s.matches(failed) {
			if len(s.Rows) == s.Limit {
				s.Done = true
				return
			}
			s.Rows = append(s.Rows, failureRow(state, failed, inForce))
		}
		s.Before = failed.Reaction.ID
		read++
		if read == rowsPerView {
			return
		}
	}
	s.Done, s.Exhausted = true, true
}

func (s *FailureSearch) matches(failed *store.FailedReaction) bool {
	if s.Rule != "" && failed.Reaction.Match.Rule != s.Rule {
		return false
	}
	wanted := strings.ToLower(s.Text)
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), wanted) }
	return has(failed.Reaction.Match.Rule) || has(failed.Reaction.Event.Tag) ||
		slices.ContainsFunc(failed.Failures, func(f *record.ReactionFailed) bool { return has(f.File) || has(f.Message) })
}

func failureRow(state *store.State, failed *store.FailedReaction, inForce *rules.Set) *value.Dict {
	reaction := failed.Reaction
	return value.NewDict("reaction", reaction.ID, "rule", reaction.Match.Rule, "in_force", inForce.Named(reaction.Match.Rule) != nil,
		"tag", reaction.Event.Tag, "seq", reaction.Event.Seq, "item", reaction.Match.Item.Ordinal(),
		"time", stamp(state.Clock.Wall(failed.Time)), "parts", len(failed.Failures), "causes", causeRows(failed))
}

func causeRows(failed *store.FailedReaction) (rows []any) {
	for _, failure := range failed.Failures[:min(len(failed.Failures), mostCauses)] {
		rows = append(rows, value.NewDict("file", failure.File, "line", failure.Line, "cause", failure.Message))
	}
	return rows
}

func findFailure(state *store.State, id uint64) (*store.FailedReaction, error) {
	failed := state.FailedReactions.Get(store.SeqKey(id))
	if failed == nil {
		return nil, cmp.Or(state.ReactionDamage(id), fmt.Errorf("there is no failed reaction %d", id))
	}
	return failed, nil
}

// Dismiss closes failed reactions without a retry, and returns how many of them were open. If one is unknown, it closes none.
func Dismiss(tx *store.Tx, ids []uint64, user string, cause record.Cause) (int, error) {
	var open []uint64
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		failed, err := findFailure(tx.State, id)
		if err != nil {
			return 0, err
		}
		if failed.IsOpen() {
			open = append(open, id)
		}
	}
	for _, id := range open {
		tx.AppendBy(user, cause, &record.ReactionDismissed{Reaction: id, User: user})
	}
	return len(open), nil
}

// RetryOutcome says how the retry of a failed reaction stands: "waiting", "held" by a pause, "failed", or "ended"
// without a failure.
func RetryOutcome(state *store.State, id uint64) (*value.Dict, error) {
	failed, err := findFailure(state, id)
	if err != nil {
		return nil, err
	}
	if failed.Retried == nil {
		return nil, fmt.Errorf("the reaction %d has not been retried", id)
	}
	retry := failed.Retried.As
	outcome := value.NewDict("retry", retry, "status", "ended", "causes", value.NewList())
	if again := state.FailedReactions.Get(store.SeqKey(retry)); again != nil {
		outcome.Update(value.NewDict("status", "failed", "causes", causeRows(again)))
	} else if lane, waits := laneOf(state, failed.Reaction.Match.Rule, retry); waits && pauseOfLane(state, lane) != nil {
		outcome.Set("status", "held")
	} else if waits {
		outcome.Set("status", "waiting")
	}
	return outcome, nil
}

// laneOf returns the lane in which a reaction of a rule waits.
func laneOf(state *store.State, rule string, id uint64) (lane string, waits bool) {
	for _, lane := range lanesIn(state, Scope{Rule: rule}) {
		if _, found := sort.Find(state.Lanes.Get(lane).Waiting, func(i int) int { return cmp.Compare(id, state.WaitingReaction(lane, i).ID) }); found {
			return lane, true
		}
	}
	return "", false
}
