package store

import "github.com/natronhq/natron/internal/wire"

// IsAccepted reports whether a minion's key is accepted in the committed state. Every request of a minion asks, so
// it waits for no commit unless that changes the key.
func (s *Store) IsAccepted(minion wire.Caller) (accepted bool) {
	select {
	case <-s.queue.stopped:
		return false
	default:
	}
	if known, _ := s.state.knownKeys.Load(minion.Minion()); known == any(minion) {
		return true
	}
	err := s.View(func(state *State) {
		if accepted = state.CheckMinion(minion) == nil; accepted {
			state.knownKeys.Store(minion.Minion(), minion)
		}
	})
	return err == nil && accepted
}
