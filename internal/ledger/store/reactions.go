package store

import (
	"fmt"
	"strconv"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// ReactionTables hold what rules remember, and their reactions. Whatever holds an event is on disk, so that a rule
// that lags behind a flood takes no memory.
type ReactionTables struct {
	// Lanes and Windows are by record.RuleKey, as are the events that windows hold.
	Lanes      LaneTable
	Windows    Live[record.WindowState]
	HeldEvents EventArchive[HeldEvent, *HeldEvent]
	waiting    EventArchive[Reaction, *Reaction]
	itemEvents itemEvents
	// BusyReactions and FailedReactions are by the SeqKey of the reaction.
	BusyReactions   Live[BusyReaction]
	FailedReactions EventArchive[FailedReaction, *FailedReaction]
	recurrences     Archive[recurrences]
	// These are by the rule's name.
	RuleCounts              Live[RuleCounts]
	AddedRules, HiddenRules Live[ChangedRule]
}

func (t *ReactionTables) tables() map[string]table {
	return map[string]table{
		"reactions.lanes": &t.Lanes, "reactions.waiting": &t.waiting.rows, "reactions.busy": &t.BusyReactions,
		"reactions.failed": &t.FailedReactions.rows, "reactions.recurrences": &t.recurrences,
		"rules.windows": &t.Windows, "rules.held": &t.HeldEvents.rows, "rules.counts": &t.RuleCounts,
		"rules.added": &t.AddedRules, "rules.hidden": &t.HiddenRules,
		"rules.items.events": &t.itemEvents.events, "rules.items.uses": &t.itemEvents.uses,
	}
}

// Reaction is a reaction that has been decided on. It is never changed.
type Reaction struct {
	ID uint64 `cbor:"1,keyasint"`
	// Match has no event of its own.
	Match record.Match `cbor:"2,keyasint"`
	Time  int64        `cbor:"3,keyasint"`
	Event wire.Logged  `cbor:"4,keyasint"`
	// Effect is the cause of what the reaction dispatches.
	Effect record.Cause `cbor:"5,keyasint"`
}

// Lane is the reactions of one rule, or of one key of a rule with a limit. They are dispatched in order.
type Lane struct {
	Rule string `cbor:"1,keyasint"`
	// First is the number under which the first of the waiting reactions is kept.
	First   int `cbor:"2,keyasint,omitempty"`
	Waiting int `cbor:"3,keyasint,omitempty"`
	// Busy counts the reactions whose jobs have not ended. It is kept only under a Limit.
	Busy  int `cbor:"4,keyasint,omitempty"`
	Limit int `cbor:"5,keyasint,omitempty"`
	// counted is what the table's sums have of Waiting.
	counted int
}

// BusyReaction is a reaction that counts against its lane's limit.
type BusyReaction struct {
	Lane string `cbor:"1,keyasint"`
	Jobs int    `cbor:"2,keyasint"`
}

// FailedReaction is a reaction with the parts of it that failed.
type FailedReaction struct {
	Reaction  *Reaction                 `cbor:"1,keyasint"`
	Time      int64                     `cbor:"2,keyasint"`
	Failures  []*record.ReactionFailed  `cbor:"3,keyasint"`
	Retried   *record.ReactionRetried   `cbor:"4,keyasint,omitempty"`
	Dismissed *record.ReactionDismissed `cbor:"5,keyasint,omitempty"`
}

// IsOpen reports whether the failure is neither retried nor dismissed.
func (f *FailedReaction) IsOpen() bool { return f.Retried == nil && f.Dismissed == nil }

// HeldEvent is an event to which a rule may react later.
type HeldEvent struct {
	Event  wire.Logged  `cbor:"1,keyasint"`
	Effect record.Cause `cbor:"2,keyasint"`
	Item   *record.Item `cbor:"20,keyasint,omitempty"`
}

// RuleCounts says what a rule has done.
type RuleCounts struct {
	// Fired counts the reactions decided on, and Failed those with a failure. Last is the time of the latest.
	Fired  int   `cbor:"1,keyasint,omitempty"`
	Failed int   `cbor:"2,keyasint,omitempty"`
	Last   int64 `cbor:"3,keyasint,omitempty"`
	// Keys is the number of its windows.
	Keys int `cbor:"4,keyasint,omitempty"`
	// Reasons counts its other decisions. Shadowed is the last job that it would have dispatched.
	Reasons  map[record.Reason]int `cbor:"20,keyasint,omitempty"`
	Shadowed string                `cbor:"21,keyasint,omitempty"`
}

// ChangedRule is a rule that was added or deleted while a master ran.
type ChangedRule struct {
	Seq   uint64   `cbor:"1,keyasint"`
	Files []string `cbor:"2,keyasint,omitempty"`
}

type recurrences struct {
	Count int   `cbor:"1,keyasint"`
	Last  int64 `cbor:"2,keyasint"`
}

// SeqKey returns a seq as a key that sorts as it does.
func SeqKey(seq uint64) string { return fmt.Sprintf("%016x", seq) }

func waitingKey(lane string, number int) string {
	digits := strconv.Itoa(number)
	return lane + "\x00" + string(rune('a'+len(digits))) + digits // the length comes first, so that keys rise
}

// WaitingReaction returns the reaction of a lane that has so many others before it.
func (t *ReactionTables) WaitingReaction(lane string, before int) *Reaction {
	return t.waiting.Get(waitingKey(lane, t.Lanes.Get(lane).First+before))
}

// Recurrences returns how many jobs that stem from one root event were dispatched by a reaction that caused itself.
func (t *ReactionTables) Recurrences(root uint64) int {
	if row := t.recurrences.Get(SeqKey(root)); row != nil {
		return row.Count
	}
	return 0
}

func (s *State) foldReactions(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Match:
		s.foldMatch(r, body)
	case *record.Reacted:
		id := record.RuleKey(body.Rule, body.Key)
		lane := s.Lanes.Get(id)
		s.waiting.delete(waitingKey(id, lane.First))
		lane.First++
		lane.Waiting--
		if body.Jobs > 0 {
			lane.Busy++
			s.BusyReactions.put(SeqKey(body.Reaction), &BusyReaction{Lane: id, Jobs: body.Jobs})
		}
		s.putLane(id, lane)
	case *record.Withdrawn:
		s.foldWithdrawn(body)
	case *record.Job:
		if body.Owner.Run == "" && r.Cause.Recurs() {
			s.recurrences.put(SeqKey(r.Cause.Root), &recurrences{Count: s.Recurrences(r.Cause.Root) + 1, Last: r.Time})
		}
	case *record.JobEnd:
		if body.Owner.Reaction != 0 && s.BusyReactions.Len() > 0 {
			s.releaseLane(SeqKey(body.Owner.Reaction))
		}
	case *record.ReactionFailed:
		s.foldReactionFailed(r, body)
	case *record.ReactionRetried:
		s.changeFailure(body.Reaction, func(failed *FailedReaction) { failed.Retried = body })
	case *record.ReactionDismissed:
		s.changeFailure(body.Reaction, func(failed *FailedReaction) { failed.Dismissed = body })
	case *record.Decided:
		s.foldDecided(r, body)
	case *record.Window:
		s.foldWindow(r, body)
	case *record.RuleChange:
		switch changed := (&ChangedRule{Seq: r.Seq, Files: body.Files}); {
		case body.Files != nil:
			s.AddedRules.put(body.Name, changed)
		case s.AddedRules.Get(body.Name) != nil:
			s.AddedRules.delete(body.Name)
		default:
			s.HiddenRules.put(body.Name, changed)
		}
	case *record.Lead:
		s.resumeRules(r.Time)
	case *record.Expire:
		s.expireReactions(body.Before)
	}
}

func (s *State) changeFailure(reaction uint64, change func(*FailedReaction)) {
	failed := *s.FailedReactions.Get(SeqKey(reaction))
	change(&failed)
	s.FailedReactions.put(SeqKey(reaction), &failed)
}

// ruleCounts returns a rule's row, for the caller to change.
func (s *State) ruleCounts(rule string) *RuleCounts {
	counts := s.RuleCounts.Get(rule)
	if counts == nil {
		counts = &RuleCounts{}
	}
	s.RuleCounts.put(rule, counts)
	return counts
}

func (s *State) putLane(id string, lane *Lane) {
	s.Lanes.count(lane)
	if lane.Waiting == 0 && lane.Busy == 0 {
		s.Lanes.delete(id)
	} else {
		s.Lanes.put(id, lane)
	}
}

func (s *State) foldMatch(r *record.Record, match *record.Match) {
	reaction := &Reaction{ID: r.Seq, Match: *match, Time: r.Time, Event: s.causingEvent(r, match.Event, match.Item), Effect: r.Effect()}
	reaction.Match.Event = nil
	id := record.RuleKey(match.Rule, match.Key)
	lane := s.Lanes.Get(id)
	if lane == nil {
		lane = &Lane{Rule: match.Rule}
	}
	s.waiting.put(waitingKey(id, lane.First+lane.Waiting), reaction)
	lane.Waiting++
	lane.Limit = match.Limit
	s.putLane(id, lane)
	counts := s.ruleCounts(match.Rule)
	counts.Fired, counts.Last = counts.Fired+1, r.Time
}

func (s *State) foldWithdrawn(body *record.Withdrawn) {
	id := record.RuleKey(body.Rule, body.Key)
	lane := s.Lanes.Get(id)
	lane.Waiting--
	if body.Last {
		s.waiting.delete(waitingKey(id, lane.First+lane.Waiting))
	} else {
		s.waiting.delete(waitingKey(id, lane.First))
		lane.First++
	}
	s.putLane(id, lane)
}

func (s *State) releaseLane(reaction string) {
	busy := s.BusyReactions.Get(reaction)
	if busy == nil {
		return
	}
	busy.Jobs--
	if busy.Jobs > 0 {
		s.BusyReactions.put(reaction, busy)
		return
	}
	s.BusyReactions.delete(reaction)
	lane := s.Lanes.Get(busy.Lane)
	lane.Busy--
	s.putLane(busy.Lane, lane)
}

func (s *State) foldReactionFailed(r *record.Record, failure *record.ReactionFailed) {
	failed := FailedReaction{Time: r.Time}
	if earlier := s.FailedReactions.Get(SeqKey(failure.Reaction)); earlier != nil {
		failed = *earlier
	} else {
		counts := s.ruleCounts(failure.Rule)
		counts.Failed, counts.Last = counts.Failed+1, r.Time
	}
	if failure.Reaction == r.Seq {
		event := s.causingEvent(r, failure.Event, failure.Item)
		failed.Reaction = &Reaction{ID: r.Seq, Match: record.Match{Rule: failure.Rule, Item: failure.Item}, Time: r.Time, Event: event, Effect: r.Cause}
	} else if failed.Reaction == nil {
		failed.Reaction = s.WaitingReaction(record.RuleKey(failure.Rule, failure.Key), 0)
	}
	failed.Failures = append(failed.Failures, failure)
	s.FailedReactions.put(SeqKey(failure.Reaction), &failed)
}

func (s *State) foldWindow(r *record.Record, change *record.Window) {
	id := record.RuleKey(change.Rule, change.Key)
	old := s.Windows.Get(id)
	if old != nil {
		s.ruleCounts(change.Rule).Keys--
		s.Windows.delete(id)
	}
	if state := change.Apply(old, r.Time); state != nil {
		s.ruleCounts(change.Rule).Keys++
		s.Windows.put(id, state)
	}
	if change.Hold {
		s.HeldEvents.put(id, &HeldEvent{Event: s.causingEvent(r, change.Event, change.Item), Effect: r.Cause, Item: change.Item})
	} else if change.Due == 0 && old != nil && old.Due != 0 {
		s.releaseHeld(id)
	}
}

func (s *State) resumeRules(now int64) {
	for name := range s.HiddenRules.All() {
		s.HiddenRules.delete(name)
	}
	for id, window := range s.Windows.All() {
		if window.Due != 0 && window.Due < now+window.Grace {
			later := *window
			later.Due = now + window.Grace
			s.Windows.put(id, &later)
		}
	}
}

func (s *State) expireReactions(before int64) {
	for key, failed := range s.FailedReactions.rows.Scan("", false) {
		if failed.Reaction.Time >= before {
			break
		}
		if failed.Time < before {
			s.FailedReactions.delete(key)
		}
	}
	for key, row := range s.recurrences.Scan("", false) {
		if row.Last < before {
			s.recurrences.delete(key)
		}
	}
	for name, counts := range s.RuleCounts.All() {
		if counts.Last < before && counts.Keys == 0 {
			s.RuleCounts.delete(name)
		}
	}
}
