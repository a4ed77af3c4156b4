package store

import (
	"iter"

	"github.com/natronhq/natron/internal/tree/target"
)

// targetIndex is what targets need to know of the accepted minions. It is derived from their keys, grains and pillars, and
// is not stored.
type targetIndex struct {
	fleet target.Fleet
	// awaitingPillar holds the minions of which State.AwaitsPillar is true.
	awaitingPillar map[string]bool
}

// Describe returns what targets can ask about a minion.
func (s *State) Describe(id string) target.Minion {
	minion := target.Minion{ID: id}
	if known := s.Minions.Get(id); known != nil {
		minion.Grains = known.Grains
	}
	if last := s.Pillars.Get(id); last != nil {
		minion.Pillar = last.Pillar
	}
	return minion
}

// Candidates yields the accepted minions that a target may select, in order.
func (s *State) Candidates(t target.Target) iter.Seq[target.Minion] {
	return s.targets.fleet.Candidates(t)
}

// AwaitingPillar returns one of the minions of which AwaitsPillar is true, or "".
func (s *State) AwaitingPillar() string {
	for id := range s.targets.awaitingPillar {
		return id
	}
	return ""
}

// indexMinions follows the loading of the tables.
func (s *State) indexMinions() {
	s.targets.awaitingPillar = map[string]bool{}
	for id := range s.Keys.All() {
		s.indexMinion(id)
	}
}

// indexMinion follows each change of a minion's key, grains or pillar.
func (s *State) indexMinion(id string) {
	if s.Accepted(id) != "" {
		s.targets.fleet.Put(s.Describe(id))
	} else {
		s.targets.fleet.Remove(id)
	}
	if s.AwaitsPillar(id) {
		s.targets.awaitingPillar[id] = true
	} else {
		delete(s.targets.awaitingPillar, id)
	}
}
