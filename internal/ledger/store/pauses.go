package store

import (
	"cmp"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// PauseTables hold what is paused or muted, and what waits for that to end. Reactions wait in their lanes.
type PauseTables struct {
	// Pauses are by record.RuleKey. The master's own has neither rule nor key.
	Pauses Live[Pause]
	// Breakers are by the rule's name.
	Breakers Live[Breaker]
	// HeldSchedules has the scheduled jobs that came due during a pause, by name.
	HeldSchedules Live[struct{}]
	// heldActions has Thorium's held jobs, by the SeqKey of a number from the range in heldRange.
	heldActions Archive[HeldAction]
	heldRange   Live[heldRange]
}

func (t *PauseTables) tables() map[string]table {
	return map[string]table{
		"pauses": &t.Pauses, "rules.breakers": &t.Breakers, "schedule.held": &t.HeldSchedules,
		"thorium.held": &t.heldActions, "thorium.held.range": &t.heldRange,
	}
}

// Pause is a pause or a mute that is in force. It is never changed.
type Pause struct {
	record.PauseBegin
	Time int64 `cbor:"100,keyasint"`
	// Effect is the cause of what follows from it.
	Effect record.Cause `cbor:"101,keyasint"`
}

// Breaker holds the times of a rule's latest failures, in order.
type Breaker struct {
	Failures []int64 `cbor:"1,keyasint"`
}

// HeldAction is a job of Thorium's that has not been started.
type HeldAction struct {
	Spec  wire.Spec    `cbor:"1,keyasint"`
	Cause record.Cause `cbor:"2,keyasint"`
}

type heldRange struct {
	First uint64 `cbor:"1,keyasint,omitempty"`
	End   uint64 `cbor:"2,keyasint,omitempty"`
}

// MasterPause returns the pause of the whole master, or nil.
func (t *PauseTables) MasterPause() *Pause { return t.Pauses.Get("\x00") }

// RulePause returns the pause or mute of a key, or else that of its whole rule, or nil.
func (t *PauseTables) RulePause(rule, key string) *Pause {
	if t.Pauses.Len() == 0 {
		return nil
	}
	return cmp.Or(t.Pauses.Get(record.RuleKey(rule, key)), t.Pauses.Get(record.RuleKey(rule, "")))
}

// PauseOf returns what keeps the reactions of a rule and key from being dispatched, or nil.
func (t *PauseTables) PauseOf(rule, key string) *Pause {
	return cmp.Or(t.RulePause(rule, key), t.MasterPause())
}

func (t *PauseTables) held() heldRange {
	if held := t.heldRange.Get(thoriumKey); held != nil {
		return *held
	}
	return heldRange{}
}

// HeldActions returns the number of Thorium's held jobs.
func (t *PauseTables) HeldActions() int { return int(t.held().End - t.held().First) }

// HeldAction returns the held job that has so many others before it.
func (t *PauseTables) HeldAction(before int) *HeldAction {
	return t.heldActions.Get(SeqKey(t.held().First + uint64(before)))
}

func (s *State) foldPauses(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.PauseBegin:
		s.Pauses.put(record.RuleKey(body.Rule, body.Key), &Pause{PauseBegin: *body, Time: r.Time, Effect: r.Effect()})
		if body.Rule == "" {
			s.pauseRuns(body.User, r.Time)
		}
	case *record.PauseEnd:
		s.foldPauseEnd(body, r.Time)
	case *record.LaneSplit:
		s.splitLane(body.Rule, body.Key)
	case *record.BreakerCount:
		kept := cmp.Or(s.Breakers.Get(body.Rule), &Breaker{}).Failures[body.Forget:]
		s.Breakers.put(body.Rule, &Breaker{Failures: append(kept, r.Time)})
	case *record.ScheduleTurn:
		s.HeldSchedules.set(body.Name, &struct{}{}, body.Held)
	case *record.ThoriumHeld:
		held := s.held()
		s.heldActions.put(SeqKey(held.End), &HeldAction{Spec: body.Spec, Cause: r.Cause})
		held.End++
		s.heldRange.put(thoriumKey, &held)
	case *record.ThoriumReleased:
		s.removeHeldActions(1)
	case *record.ThoriumPass:
		if body.Cursor == 0 {
			s.removeHeldActions(s.HeldActions())
		}
	}
}

func (s *State) foldPauseEnd(end *record.PauseEnd, now int64) {
	s.Pauses.delete(record.RuleKey(end.Rule, end.Key))
	if end.Rule != "" {
		if end.Key == "" {
			s.Breakers.delete(end.Rule)
		}
		return
	}
	s.resumeRuns(end.User, now)
	if end.Drop {
		s.removeHeldActions(s.HeldActions())
		for name := range s.HeldSchedules.All() {
			s.HeldSchedules.delete(name)
		}
	}
}

func (s *State) pauseRuns(user string, now int64) {
	for jid, run := range s.Runs.All() {
		if !run.Paused {
			run.Paused, run.WithMaster = true, true
			run.History = withCommand(run.History, RunCommand{Verb: record.Pause, User: user, Time: now, WithMaster: true})
			s.Runs.put(jid, run)
		}
	}
}

func (s *State) resumeRuns(user string, now int64) {
	for jid, run := range s.Runs.All() {
		if run.WithMaster {
			run.Paused, run.WithMaster = false, false
			run.History = withCommand(run.History, RunCommand{Verb: record.Resume, User: user, Time: now, WithMaster: true})
			s.Runs.put(jid, run)
		}
	}
}

func (s *State) removeHeldActions(count int) {
	held := s.held()
	for range count {
		s.heldActions.delete(SeqKey(held.First))
		held.First++
	}
	s.heldRange.set(thoriumKey, &held, held.First < held.End)
}

// splitLane keeps the order of the reactions that move, and of those that stay.
func (s *State) splitLane(rule, key string) {
	sharedID, ownID := record.RuleKey(rule, ""), record.RuleKey(rule, key)
	shared, own := s.Lanes.Get(sharedID), cmp.Or(s.Lanes.Get(ownID), &Lane{Rule: rule})
	kept := 0
	for i := range shared.Waiting {
		reaction := *s.WaitingReaction(sharedID, i)
		if reaction.Match.KeyValue == key {
			reaction.Match.Key = key
			s.waiting.put(waitingKey(ownID, own.First+own.Waiting), &reaction)
			own.Waiting++
			continue
		}
		if kept < i {
			s.waiting.put(waitingKey(sharedID, shared.First+kept), &reaction)
		}
		kept++
	}
	for i := kept; i < shared.Waiting; i++ {
		s.waiting.delete(waitingKey(sharedID, shared.First+i))
	}
	shared.Waiting = kept
	s.putLane(sharedID, shared)
	s.putLane(ownID, own)
}
