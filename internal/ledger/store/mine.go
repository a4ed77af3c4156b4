package store

import "github.com/natronhq/natron/internal/ledger/record"

// MineTables hold what minions share with each other, and their pillars. Rows are by minion id, are never changed in
// place, and last as long as the minion's key is accepted.
type MineTables struct {
	Mines   Live[map[string]record.MineEntry]
	Pillars Live[record.Pillar]
}

func (t *MineTables) tables() map[string]table {
	return map[string]table{"mines": &t.Mines, "pillars": &t.Pillars}
}

// Mine returns a minion's entries by name.
func (t *MineTables) Mine(minion string) map[string]record.MineEntry {
	if row := t.Mines.Get(minion); row != nil {
		return *row
	}
	return nil
}

// AwaitsPillar reports whether a minion was taken over from Salt's master, and no pillar has been compiled for it since.
func (s *State) AwaitsPillar(id string) bool {
	key := s.Keys.Get(id)
	return key != nil && key.Imported && key.State == record.Accepted && s.Pillars.Get(id) == nil
}

func (s *State) foldMine(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Mine:
		s.Mines.put(r.Sender, new(body.Apply(s.Mine(r.Sender))))
	case *record.Pillar:
		s.Pillars.put(r.Sender, body)
		s.indexMinion(r.Sender)
	case *record.Key:
		if body.State != record.Accepted {
			s.Mines.delete(body.ID)
			s.Pillars.delete(body.ID)
		}
	}
}
